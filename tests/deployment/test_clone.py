"""A new user's way, on a fresh Debian 12 with only git, make and a C compiler."""

import json
import re
import shutil
import time

import pytest

from tests.deployment.machines import Container, shell
from tests.server.wire import wait_until
from tests.support.cli import ROOT

pytestmark = pytest.mark.full

# Nothing of the caller's environment, whose variables would change the build.
BARE = ["env", "--ignore-environment", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root"]


@pytest.fixture
def root(fresh_root, tmp_path):
    """It has the last commit in /srv, and trusts the authorities that this machine has added."""
    root = tmp_path / "root"
    shell(f"cp -a {fresh_root} {root} && git clone --bare --no-local {ROOT} {root}/srv/nnservd.git")
    added = "usr/local/share/ca-certificates"
    shutil.copytree(f"/{added}", root / added, dirs_exist_ok=True)
    tools = "apt-get update && apt-get --yes --no-install-recommends install git make gcc"
    shell(tools, inside=inside(root))
    yield root
    shutil.rmtree(root)


def inside(root):
    return ["unshare", "--pid", "--fork", f"--root={root}", "--mount-proc", *BARE]


def test_a_clone_labels_a_photo_and_what_it_installs_serves_without_it(root):
    (command,) = re.findall(r"^make deps example-photo\b", (ROOT / "README.md").read_text(), re.M)
    start = time.monotonic()
    script = f"git clone file:///srv/nnservd.git /root/clone && cd /root/clone && {command}"
    printed = shell(script, inside=inside(root))
    print(f"From the clone to the labels: {time.monotonic() - start:.0f} s")
    assert "cat" in json.loads(printed.splitlines()[-1])["top"][0][0]["label"]

    shell("make -C /root/clone install && rm -r /root/clone", inside=inside(root))
    serve = 'ip link set lo up && exec "$@" nnservd serve --models /var/lib/nnservd/models'
    unshare = ["unshare", "--net", "sh", "-c", serve, "-"]
    machine = Container([*unshare, *inside(root)], "nnservd")
    try:
        wait_until(lambda: machine.curl("http://127.0.0.1:8000/v2", status=None))
        assert machine.read_digit() == 7
        assert machine.read_picture() == "7"
    finally:
        shell(f"kill {machine.pid}")
        assert machine.process.wait() == 0
