import os
import shutil

import pytest

from tests.deployment.machines import shell


@pytest.fixture(scope="session")
def as_root():
    if os.geteuid() != 0:
        pytest.skip("only root can make a fresh machine")


@pytest.fixture(scope="session")
def fresh_root(as_root, tmp_path_factory):
    """The least that Debian 12 installs. Tests change only their own copies of it."""
    root = tmp_path_factory.mktemp("fresh")
    root.chmod(0o755)
    shell(f"debootstrap --variant=minbase bookworm {root} && chroot {root} apt-get clean")
    yield root
    shutil.rmtree(root)
