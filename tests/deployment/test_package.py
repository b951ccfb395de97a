"""`make deb`, on a fresh Debian 12 that runs a real systemd."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from tests.deployment.machines import Container, shell
from tests.server.wire import wait_until
from tests.support.cli import NNSERVD, ROOT
from tests.support.credentials import write_certificate, write_keys

pytestmark = pytest.mark.full

APT_GET = "DEBIAN_FRONTEND=noninteractive apt-get --yes --no-install-recommends"
SETTINGS = "/etc/nnservd/nnservd.ini"
MODELS = "/var/lib/nnservd/models"


class Machine(Container):
    def __init__(self, root):
        self.root = root
        options = ["--quiet", "--boot", "--private-network", "--register=no", "--console=passive"]
        # Without a systemd outside, there is none to ask for a scope.
        options += [] if Path("/run/systemd/system").exists() else ["--keep-unit"]
        super().__init__(["systemd-nspawn", f"--directory={root}", *options], "systemd")
        state = "systemctl is-system-running --wait"
        wait_until(lambda: self.run(state, status=None) in ("running", "degraded"))

    def run(self, script, status=0):
        return shell(script, inside=self.enter("--all"), status=status)

    def service(self, field):
        return self.run(f"systemctl show --value --property={field} nnservd.service")

    def restart_with(self, *lines):
        folder = self.root / "etc/systemd/system/nnservd.service.d"
        folder.mkdir()
        (folder / "override.conf").write_text("\n".join(["[Service]", *lines, ""]))
        self.run("systemctl daemon-reload && systemctl restart nnservd")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """A folder with old.deb and new.deb, which differ in their version."""
    folder = tmp_path_factory.mktemp("packages")
    build = NNSERVD.parent
    for name, version in (("old", "0~old"), ("new", "0~recent")):
        built = f"--old-file={NNSERVD} --old-file={build}/libnnservd.a --what-if=make/man-page"
        shell(f"MAKEFLAGS= make -C {ROOT} deb BUILD={build} {built} DEB_VERSION={version}")
        shell(f"mv {build}/nnservd_{version}_*.deb {folder}/{name}.deb")
    return folder


@pytest.fixture(scope="module")
def prepared_root(fresh_root, packages, tmp_path_factory):
    """With an init, and with what the package depends on downloaded, but not installed."""
    root = tmp_path_factory.mktemp("prepared") / "root"
    shell(f"cp -a {fresh_root} {root} && cp {packages}/*.deb {root}/srv")
    inside = ["chroot", root]
    shell(f"{APT_GET} update && {APT_GET} install systemd-sysv", inside=inside)
    shell(f"{APT_GET} install --download-only /srv/old.deb", inside=inside)
    yield root
    shutil.rmtree(root)


@pytest.fixture
def machine(prepared_root, tmp_path):
    shell(f"cp -a {prepared_root} {tmp_path}/root")
    booted = Machine(tmp_path / "root")
    try:
        booted.run(f"{APT_GET} install /srv/old.deb")
        yield booted
    finally:
        print(booted.run("journalctl --unit=nnservd", status=None))
        booted.process.terminate()
        booted.process.wait()
        shutil.rmtree(booted.root)


def test_lintian_has_no_warning(packages):
    shell(f"lintian --fail-on error,warning {packages}/old.deb")


def test_it_installs_serves_upgrades_and_purges(machine):
    assert machine.read_digit() == 7
    assert machine.read_picture() == "7"
    assert machine.service("UnitFileState") == "enabled"
    assert machine.service("StatusText") == "2 of 2 models ready"
    assert "NNSERVD" in machine.run("zcat /usr/share/man/man1/nnservd.1.gz")
    machine.run("systemd-analyze security --threshold=20 nnservd.service")
    first = machine.service("MainPID")
    status = machine.run(f"cat /proc/{first}/status")
    assert "Seccomp:\t2" in status
    assert f"Uid:\t{machine.run('id -u nnservd')}\t" in status

    machine.run(f"echo 'listen = 127.0.0.1:8001' >>{SETTINGS}")
    machine.run(f"cp -rL {MODELS}/digits {MODELS}/mine && rm {MODELS}/digit*")
    machine.run(f"{APT_GET} install /srv/new.deb")
    assert machine.service("MainPID") not in (first, "0")
    assert machine.read_digit(model="mine", url="http://127.0.0.1:8001") == 7
    assert machine.run(f"ls {MODELS}") == "mine"

    machine.run(f"{APT_GET} remove nnservd && test -f {SETTINGS}")
    assert machine.service("ActiveState") == "inactive"
    machine.run(f"{APT_GET} purge nnservd")
    left = machine.run("find /etc /usr /var/lib -path '*nnservd*' ! -type d ! -name 'digits.pd*'")
    assert set(left.split()) == {f"{MODELS}/mine/seven.json", f"{MODELS}/mine/batch.json"}


def test_purging_an_unused_installation_leaves_nothing(machine):
    machine.run("systemctl stop nnservd && systemctl enable --now nnservd.socket")
    machine.run(f"{APT_GET} purge nnservd")
    assert machine.run("find /etc /usr /var/lib -name '*nnservd*'") == ""
    machine.curl("http://127.0.0.1:8000", status=7)


def test_the_confined_service_reads_its_secrets_and_reloads_them(machine):
    folder = machine.root / "srv"

    def renew(name):
        made = write_certificate(folder)
        made.chain.rename(folder / "cert.pem")
        made.key.rename(folder / "key.pem")
        write_keys(folder / "keys", {"admin": name * 8})
        machine.run("install -m 640 -g nnservd /srv/keys /srv/*.pem /etc/nnservd/")
        return ["--cacert", folder / "cert.pem", "--oauth2-bearer", name * 8]

    url = "https://127.0.0.1:8000"
    old = renew("first")
    machine.run(f"sed -i -E 's/^#((keys|tls-cert|tls-key) =)/\\1/' {SETTINGS}")
    # With no error number, any call that the filter denies kills the process.
    machine.restart_with("SystemCallErrorNumber=", "Environment=NNSERVD_WATCH=true")
    assert machine.read_digit(*old, url=url) == 7
    pid = machine.service("MainPID")

    new = renew("second")
    machine.run(f"cp -rL {MODELS}/digits {MODELS}/more && systemctl reload nnservd")
    wait_until(lambda: machine.service("StatusText") == "3 of 3 models ready")
    assert machine.read_digit(*new, model="more", url=url) == 7
    assert "error" in json.loads(machine.curl(*new[:2], *old[2:], f"{url}/v2/models/more"))

    # What else makes system calls of its own: watching, profiling, compressing and /metrics.
    machine.run(f"cp -rL {MODELS}/digits {MODELS}/watched")
    wait_until(lambda: "inputs" in machine.curl(*new, f"{url}/v2/models/watched"))
    machine.curl(*new, "--fail", "--compressed", "-d", "", f"{url}/v2/models/more/profile")
    assert "process_open_fds" in machine.curl(*new, f"{url}/metrics")
    assert machine.run(f"nnservd health --config {SETTINGS}") == "ready"
    assert (machine.service("MainPID"), machine.service("SubState")) == (pid, "running")

    machine.run("systemctl stop nnservd")
    assert machine.service("Result") == "success"


def test_the_watchdog_replaces_a_stuck_server(machine):
    machine.restart_with("WatchdogSec=5s", "WatchdogSignal=SIGKILL")
    fed = machine.service("WatchdogTimestampMonotonic")
    wait_until(lambda: int(machine.service("WatchdogTimestampMonotonic")) > int(fed) + 6_000_000)
    assert machine.service("NRestarts") == "0"

    machine.run(f"kill -STOP {machine.service('MainPID')}")
    wait_until(lambda: machine.service("NRestarts") == "1")
    wait_until(lambda: machine.service("SubState") == "running")
    assert machine.read_digit() == 7


def test_with_the_socket_no_request_fails_across_restarts_and_an_upgrade(machine):
    machine.run("systemctl stop nnservd && systemctl enable --now nnservd.socket")
    assert machine.read_digit() == 7
    done, digits = Event(), []

    def ask():
        while not done.is_set():
            digits.append(machine.read_digit())

    with ThreadPoolExecutor() as threads:
        clients = [threads.submit(ask) for _ in range(3)]
        try:
            for step in [*2 * ["systemctl restart nnservd"], f"{APT_GET} install /srv/new.deb"]:
                before = machine.service("MainPID")
                machine.run(step)
                assert machine.service("MainPID") != before
        finally:
            done.set()
        for client in clients:
            client.result()
    assert set(digits) == {7}
