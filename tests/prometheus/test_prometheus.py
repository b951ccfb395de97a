"""The files in config/, with a real Prometheus that scrapes a server under load."""

import json
import math
import re
import subprocess
import threading
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest

from tests.server import models
from tests.server.wire import wait_until
from tests.support.cli import DEMO, ROOT
from tests.support.client import Client
from tests.support.credentials import KEYS, write_certificate, write_keys
from tests.support.daemon import Daemon

CONFIG = ROOT / "config"
DASHBOARD = json.loads((CONFIG / "grafana.json").read_text())
TARGETS = {
    f"{panel['title']} {target['refId']}": target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel["targets"]
}
ALERTS = re.findall(r"- alert: (\w+)", (CONFIG / "alerts.yml").read_text())
GRAFANA_VARIABLES = {"instance": ".*", "model": ".*", "__rate_interval": "1m", "__range": "1h"}


class Prometheus(Client):
    def api(self, route, **query):
        return self.get(f"/api/v1/{route}?{urlencode(query)}").expect(200).json()["data"]

    def values(self, query):
        """Without NaN, which is the ratio of an idle model, and which no panel draws."""
        values = [float(row["value"][1]) for row in self.api("query", query=query)["result"]]
        return [value for value in values if math.isfinite(value)]

    def alerts(self):
        groups = self.api("rules")["groups"]
        return {rule["name"]: rule for group in groups for rule in group["rules"]}


@contextmanager
def scraping(daemon, folder):
    """Prometheus with our configuration, its lines for keys and TLS, and a quicker pace."""
    config = (CONFIG / "prometheus.yml").read_text().replace("127.0.0.1:8000", daemon.address)
    config = re.sub(r"#(?=\w)", "", config)
    (folder / "inspect.key").write_text(KEYS["inspect"])
    (folder / "prometheus.yml").write_text(config.replace("15s", "250ms"))
    (folder / "alerts.yml").symlink_to(CONFIG / "alerts.yml")
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    log = folder / "log"
    with log.open("w") as stderr:
        process = subprocess.Popen(
            [*command, "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=stderr
        )
    try:
        wait_until(lambda: process.poll() is not None or "ready to receive" in log.read_text())
        address = re.search(r'"Listening on" address=127.0.0.1:(\d+)', log.read_text())
        assert process.poll() is None and address, log.read_text()
        yield Prometheus("127.0.0.1", int(address[1]))
    finally:
        process.kill()
        process.wait()


@contextmanager
def load_on(daemon):
    """Three good requests for each bad one."""
    stop = threading.Event()
    good = (DEMO / "batch.json").read_bytes()
    key = {"Authorization": f"Bearer {KEYS['infer']}"}

    def send():
        while not stop.wait(0.02):
            for body in (good, good, good, "{"):
                daemon.post("/v2/models/digits/infer", body, key)

    client = threading.Thread(target=send)
    client.start()
    try:
        yield
    finally:
        stop.set()
        client.join()


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    broken = models.corrupt(folder / "broken")
    certificate = write_certificate(folder)
    secured = ("--keys", write_keys(folder / "keys"), *certificate.flags)
    with (
        Daemon(DEMO, broken, *secured, tls=certificate.trust()) as daemon,
        scraping(daemon, folder) as server,
        load_on(daemon),
    ):
        wait_until(lambda: server.values("count_over_time(up[1m]) > 5"))
        yield server


def as_grafana_sends(query):
    return re.sub(r"\$(\w+)", lambda variable: GRAFANA_VARIABLES[variable[1]], query)


@pytest.mark.parametrize("target", TARGETS)
def test_each_query_of_the_dashboard_returns_data(prometheus, target):
    # At this pace a busy machine misses a scrape now and then, which leaves a gap.
    wait_until(lambda: prometheus.values(as_grafana_sends(TARGETS[target])))


def test_the_dashboards_menus_offer_the_instance_and_its_models(prometheus):
    offered = {}
    for menu in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", menu["query"]).groups()
        match = {"match[]": as_grafana_sends(series)}
        offered[menu["name"]] = prometheus.api(f"label/{label}/values", **match)
    (target,) = prometheus.api("targets")["activeTargets"]
    assert offered == {"instance": [target["labels"]["instance"]], "model": ["broken", "digits"]}


@pytest.mark.parametrize("alert", ALERTS)
def test_each_alert_has_data_to_compare_with_its_threshold(prometheus, alert):
    rule = prometheus.alerts()[alert]
    assert rule["health"] == "ok"
    # `bool` keeps the series that are on the good side of the threshold.
    query, thresholds = re.subn(r"([<>]|==) ([\d.e+]+)$", r"\1 bool \2", rule["query"])
    assert thresholds == 1
    wait_until(lambda: prometheus.values(query))


def test_what_is_wrong_raises_alerts(prometheus):
    def raised():
        rules = prometheus.alerts().items()
        return {
            (name, one["labels"].get("model")) for name, rule in rules for one in rule["alerts"]
        }

    expected = {
        ("NnservdModelNotReady", "broken"),
        ("NnservdBadRequests", "digits"),
        ("NnservdCertificateExpiring", None),
    }
    wait_until(lambda: raised() == expected)


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts_test.yml"])
def test_promtool_passes(command):
    subprocess.run(["promtool", *command.split()], cwd=CONFIG, check=True)


def test_promtool_sees_each_alert_fire():
    tests = (CONFIG / "alerts_test.yml").read_text()
    assert re.findall(r"- alertname: (\w+)\n.*\n +exp_alerts:", tests) == ALERTS
