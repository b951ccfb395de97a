"""compose.yaml and the files that it mounts, seen as each container would see them."""

import json
import subprocess
from pathlib import PurePosixPath

import pytest
import yaml

from tests.support.cli import ROOT

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def mounted(service):
    """The text of each of our files, by its path in the container."""
    volumes = [each.split(":") for each in SERVICES[service]["volumes"] if each.startswith("./")]
    return {PurePosixPath(path): (ROOT / source).read_text() for source, path, _ in volumes}


def address_of(service):
    (port,) = SERVICES[service]["ports"]
    return f"{service}:{port.rpartition(':')[2]}"


def test_prometheus_scrapes_the_server_and_finds_the_alerts(tmp_path):
    for path, text in mounted("prometheus").items():
        (tmp_path / path.relative_to("/etc/prometheus")).write_text(text)
    subprocess.run(["promtool", "check", "config", "prometheus.yml"], cwd=tmp_path, check=True)

    alone = (ROOT / "config/prometheus.yml").read_text()
    expected = yaml.safe_load(alone.replace("127.0.0.1:8000", address_of("nnservd")))
    assert yaml.safe_load((tmp_path / "prometheus.yml").read_text()) == expected


def test_grafana_finds_prometheus_and_the_dashboard():
    files = mounted("grafana")

    def provisioned(kind):
        folder = PurePosixPath("/etc/grafana/provisioning", kind)
        (text,) = (text for path, text in files.items() if path.parent == folder)
        return yaml.safe_load(text)

    (source,) = provisioned("datasources")["datasources"]
    assert source["url"] == f"http://{address_of('prometheus')}"
    (provider,) = provisioned("dashboards")["providers"]
    home = SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert home.startswith(provider["options"]["path"] + "/")
    assert json.loads(files[PurePosixPath(home)])["uid"] == "nnservd"


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service["ports"]]
    assert [port.partition(":")[0] for port in ports] == 3 * ["127.0.0.1"]


@pytest.mark.full
def test_compose_accepts_the_file_and_no_misspelling_of_it():
    def check(text):
        command = ["docker-compose", "--file", "-", "config", "--quiet"]
        return subprocess.run(command, input=text, text=True, cwd=ROOT).returncode

    text = (ROOT / "compose.yaml").read_text()
    assert check(text) == 0
    assert check(text.replace("read_only", "readonly")) != 0
