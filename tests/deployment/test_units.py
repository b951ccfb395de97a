"""The units, as `systemd-analyze` reads them."""

import re
import subprocess

from tests.support.cli import NNSERVD, ROOT

SERVICE = ROOT / "systemd/nnservd.service"


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def exposure(unit):
    report = analyze("security", "--offline=true", unit).stdout
    return float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1])


def test_the_service_is_rated_2_or_better(tmp_path):
    assert exposure(SERVICE) <= 2.0

    bare = tmp_path / SERVICE.name
    bare.write_text(SERVICE.read_text().partition("DynamicUser=")[0])
    assert exposure(bare) > 9


def test_systemd_understands_every_line(tmp_path):
    for unit in (SERVICE, SERVICE.with_suffix(".socket")):
        text = unit.read_text().replace("/usr/local/bin/nnservd", str(NNSERVD))
        (tmp_path / unit.name).write_text(text)
    result = analyze("verify", "--man=no", "--recursive-errors=no", *tmp_path.iterdir())
    assert result.returncode == 0 and "nnservd" not in result.stderr, result.stderr
