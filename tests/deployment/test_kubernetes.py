"""config/kubernetes, against Kubernetes' own schemas and against the server."""

import copy
import json
import subprocess

import kubernetes_validate
import pytest
import yaml

from tests.server.wire import metrics
from tests.support.cli import DEMO, ROOT, run

FOLDER = ROOT / "config/kubernetes"
RELEASES = kubernetes_validate.utils.all_versions()


def read(name):
    return yaml.safe_load((FOLDER / name).read_text())


OBJECTS = {each["kind"]: each for each in map(read, read("kustomization.yml")["resources"])}
POD = OBJECTS["Deployment"]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]
VARIABLES = {each["name"]: each["value"] for each in CONTAINER["env"]}


def validate(described, release=RELEASES[-1]):
    kubernetes_validate.validate(described, release, strict=True)


@pytest.mark.parametrize(
    "kind", ["Deployment", "Service", "PodDisruptionBudget", "HorizontalPodAutoscaler"]
)
@pytest.mark.parametrize("release", [RELEASES[0], RELEASES[-1]])
def test_each_object_fits_its_schema(kind, release):
    validate(OBJECTS[kind], release)


@pytest.mark.parametrize(("field", "value"), [("periodSecs", 2), ("periodSeconds", "two")])
def test_the_schemas_reject_a_wrong_field(field, value):
    wrong = copy.deepcopy(OBJECTS["Deployment"])
    wrong["spec"]["template"]["spec"]["containers"][0]["readinessProbe"][field] = value
    with pytest.raises(kubernetes_validate.ValidationError, match=r"periodSecs|'two'"):
        validate(wrong)


def test_the_objects_refer_to_each_other():
    deployment, service = OBJECTS["Deployment"], OBJECTS["Service"]["spec"]
    labels = POD["metadata"]["labels"]
    assert deployment["spec"]["selector"]["matchLabels"] == labels == service["selector"]
    assert OBJECTS["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    scaled = OBJECTS["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]
    assert scaled["name"] == deployment["metadata"]["name"]
    (port,) = CONTAINER["ports"]
    assert service["ports"][0]["targetPort"] == port["name"]
    assert f"NNSERVD_LISTEN=0.0.0.0:{port['containerPort']}" in (ROOT / "Dockerfile").read_text()


def test_the_server_takes_the_settings_and_passes_the_probes(serve):
    def probe(kind):
        return daemon.get(CONTAINER[f"{kind}Probe"]["httpGet"]["path"]).status

    _, *arguments = (DEMO.parent if word == "/models" else word for word in CONTAINER["args"])
    flags = run("serve", "--help").stdout
    for name in VARIABLES:
        assert f"--{name.removeprefix('NNSERVD_').lower().replace('_', '-')} " in flags
    # Its value would only make the end of this test slow.
    daemon = serve(*arguments, env=VARIABLES | {"NNSERVD_DRAIN_SECONDS": ""})
    assert json.loads(daemon.log.splitlines()[0])
    assert [probe("startup"), probe("readiness"), probe("liveness")] == [200, 200, 200]


def test_the_adapters_rule_gives_the_autoscaler_each_pods_queue(serve, tmp_path):
    name = OBJECTS["HorizontalPodAutoscaler"]["spec"]["metrics"][0]["pods"]["metric"]["name"]
    assert f'{name}{{model="digits",version="1"}}' in metrics(serve(DEMO))
    (rule,) = read("prometheus-adapter.yml")["rules"]["custom"]
    assert rule["seriesQuery"].startswith(name + "{")

    query = rule["metricsQuery"]
    filled = {"Series": name, "LabelMatchers": 'namespace="n",pod=~"a|b"', "GroupBy": "pod"}
    for field, text in filled.items():
        query = query.replace(f"<<.{field}>>", text)
    depths = {("a", "x"): "0 8 0 8", ("a", "y"): "1 1 1 1", ("b", "x"): "0 0 0 0"}
    case = {
        "interval": "15s",
        "input_series": [
            {"series": f'{name}{{namespace="n",pod="{pod}",model="{model}"}}', "values": values}
            for (pod, model), values in depths.items()
        ],
        "promql_expr_test": [
            {
                "expr": query,
                "eval_time": "45s",
                "exp_samples": [
                    {"labels": '{pod="a"}', "value": 5},
                    {"labels": '{pod="b"}', "value": 0},
                ],
            }
        ],
    }
    suite = {"evaluation_interval": "15s", "tests": [case]}
    (tmp_path / "rule.yml").write_text(yaml.safe_dump(suite))
    subprocess.run(["promtool", "test", "rules", tmp_path / "rule.yml"], check=True)
