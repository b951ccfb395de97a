"""The Dockerfile, built by buildah on a fresh Debian 12, and run as its configuration says."""

import json
import os
import shlex
import shutil
import signal
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.deployment.machines import Container, shell
from tests.server.wire import wait_until
from tests.support.cli import DEMO, PATIENCE_SECONDS, ROOT
from tests.support.credentials import write_certificate

pytestmark = pytest.mark.full


@dataclass
class Image:
    buildah: str
    root: Path
    config: dict

    def command(self, words, variables):
        chroot = [shutil.which("chroot"), f"--userspec={self.config['User']}", self.root]
        return shlex.join(map(str, ["env", "-i", *self.config["Env"], *variables, *chroot, *words]))

    @contextmanager
    def run(self, *arguments, models=None, variables=()):
        """As `docker run --read-only` would; and at the end as `docker stop`."""
        words = [*self.config["Entrypoint"], *(arguments or self.config["Cmd"])]
        steps = [
            "ip link set lo up",
            f"mount --bind -o ro {self.root} {self.root}",
            f"mount -t proc proc {self.root}/proc",
            f"mount --bind -o ro {models} {self.root}/models" if models else ":",
            f"exec {self.command(words, variables)}",
        ]
        unshare = ["unshare", "--mount", "--net", "--pid", "--fork"]
        container = Container([*unshare, "sh", "-ec", "\n".join(steps)], "nnservd")
        kind, *check = self.config["Healthcheck"]["Test"]
        assert kind == "CMD"
        inside = container.enter("--mount", "--net", "--pid")
        script = self.command(check, variables) + " >/dev/null; echo passed"
        container.is_healthy = lambda: shell(script, inside=inside, status=None) == "passed"
        try:
            yield container
        finally:
            os.kill(container.pid, signal.SIGTERM)
            assert container.process.wait(PATIENCE_SECONDS) == 0


def share_ccache(buildah, base):
    """Lets the caller's ccache, if any, serve the build. Returns the flags for that."""
    if "CCACHE_DIR" not in os.environ:
        return ""
    install = "apt-get update && apt-get install --yes --no-install-recommends ccache gcc"
    shell(f"{buildah} run --isolation=chroot {base} sh -c '{install} && update-ccache-symlinks'")
    names = [name for name in os.environ if name.startswith("CCACHE_") or name == "WERROR"]
    variables = "".join(f" --env {name}=${name}" for name in names)
    shell(f"{buildah} config {variables} --env PATH=/usr/lib/ccache:/usr/sbin:/usr/bin {base}")
    return '--volume "$CCACHE_DIR:$CCACHE_DIR" --build-arg "CFLAGS=${CFLAGS:--O2 -g}"'


@pytest.fixture(scope="module")
def image(fresh_root, tmp_path_factory):
    store = tmp_path_factory.mktemp("images")
    buildah = f"buildah --root={store}/root --runroot={store}/run --storage-driver=vfs"
    base = shell(f"{buildah} from scratch")
    shell(f"{buildah} add {base} {fresh_root} /")
    flags = share_ccache(buildah, base)
    shell(f"{buildah} commit --rm {base} fresh")
    flags += " --format=docker --isolation=chroot --pull-never --build-arg BASE=localhost/fresh"
    shell(f"{buildah} build {flags} --tag nnservd {ROOT}")

    described = json.loads(shell(f"{buildah} inspect --type=image nnservd"))
    root = Path(shell(f"{buildah} mount $({buildah} from --pull-never --name=box nnservd)"))
    (root / "proc").mkdir(exist_ok=True)
    yield Image(buildah, root, described["Docker"]["config"])
    shutil.rmtree(store)


@pytest.fixture
def models(tmp_path):
    tmp_path.chmod(0o755)
    return tmp_path


def test_it_is_under_80_mb_and_holds_one_program(image):
    size = int(shell(f"du --summarize --block-size=1 {image.root}").split()[0])
    print(f"{size / 1e6:.1f} MB")
    assert size < 80e6
    assert [file.name for file in image.root.glob("**/bin/*")] == ["nnservd"]


def test_each_library_has_its_licence(image):
    holders = {file.parent.name for file in image.root.glob("usr/share/doc/*/copyright")}
    assert {"libc6", "libgnutls30", "libopenblas0-pthread", "libnanopb-dev"} <= holders
    assert holders == {file.name for file in image.root.glob("var/lib/dpkg/status.d/*")}
    assert (image.root / "usr/share/common-licenses/LGPL-2.1").exists()
    assert (image.root / "usr/local/share/doc/nnservd/LICENSE").exists()


def test_buildah_runs_it(image):
    summary = "nnservd summary /models/digits"
    assert "conv2d" in shell(f"{image.buildah} run --isolation=chroot box {summary}")


def test_it_serves_the_demo_on_every_address_and_not_as_root(image):
    with image.run() as container:
        wait_until(container.is_healthy)
        assert container.read_digit(url="http://127.0.0.2:8000") == 7
        assert container.read_picture() == "7"
        assert "Uid:\t65532\t" in Path(f"/proc/{container.pid}/status").read_text()


def test_it_serves_mounted_models_instead_whatever_their_names(image, models):
    shutil.copytree(DEMO, models / "数字")
    with image.run(models=models) as container:
        wait_until(container.is_healthy)
        assert container.read_digit(model=quote("数字")) == 7
        index = json.loads(container.curl("-d", "", "http://127.0.0.1:8000/v2/repository/index"))
        assert [entry["name"] for entry in index] == ["数字"]


def test_it_is_unhealthy_while_no_model_is_ready(image, models):
    (models / "broken.onnx").write_text("no model")
    with image.run(models=models) as container:
        wait_until(lambda: container.curl("http://127.0.0.1:8000/v2", status=None))
        assert not container.is_healthy()


@pytest.mark.parametrize("by", ["flags", "variables"])
def test_the_health_check_follows_tls_and_the_address(image, models, by):
    shutil.copytree(DEMO, models / "digits")
    certificate = write_certificate(models, ".a")
    shutil.chown(certificate.key, 65532)
    settings = {"listen": "0.0.0.0:8443", "tls-cert": "/models/.a.crt", "tls-key": "/models/.a.key"}
    flags = [f"--{name}={text}" for name, text in settings.items() if by == "flags"]
    variables = [
        f"NNSERVD_{name.upper().replace('-', '_')}={text}"
        for name, text in settings.items()
        if by == "variables"
    ]
    with image.run(*image.config["Cmd"], *flags, models=models, variables=variables) as container:
        wait_until(container.is_healthy)
        assert (
            container.read_digit("--cacert", certificate.chain, url="https://127.0.0.1:8443") == 7
        )
