"""The commands that the README and the docs show, run by a shell as they are written.

Only addresses, absolute paths and optional arguments change. Servers take a free loopback port.
"""

import json
import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest

from tests.examples.test_links import PAGES
from tests.onnx.texts import parse
from tests.server import models, stateful
from tests.support.cli import DEMO, IMAGE_DEMO, NNSERVD, PATIENCE_SECONDS, ROOT, environment
from tests.support.credentials import KEYS, write_certificate, write_keys
from tests.support.daemon import Daemon

# Programs that need root or minutes, and the suites that try them.
ELSEWHERE = {
    "sudo": "tests/deployment/test_package.py",
    "docker": "tests/deployment/test_image.py",
    "prometheus": "tests/prometheus",
    "perf_analyzer": "tests/perf_analyzer",
    "cc": "tests/examples/test_install.py",
    "./classify": "tests/examples/test_install.py",
    "build/fuzz/fuzz-onnx": "make fuzz",
    "python": "tests/paddle/test_exports.py",
    ".venv/bin/python": "nothing: it trains the demo anew",
}

PRELUDE = f"""set -o pipefail
curl() {{ command curl --fail-with-body "$@"; }}
nnservd() {{ {shlex.quote(str(NNSERVD))} "$@"; }}
"""


def commands_of(page):
    text = page.read_text().replace("\\\n", "")
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", text, re.M | re.S):
        for line in block.splitlines() if kind == "sh" else re.findall(r"^\$ (.*)", block, re.M):
            yield re.sub(r"^build/(?=nnservd )", "", re.sub(r"\s+# .*", "", line))


def kind_of(command):
    program, *arguments = command.split()
    if program == "nnservd" and arguments[0] in ("serve", "requantize"):
        return arguments[0]
    if program == "curl" and "https://" in command:
        return "secure"
    return program if program in ("curl", "make", *ELSEWHERE) else "other"


COMMANDS = sorted({command for page in PAGES for command in commands_of(page)})


def each(kind):
    chosen = [command for command in COMMANDS if kind_of(command) == kind]
    assert chosen, kind
    return pytest.mark.parametrize("command", chosen)


def localized(command):
    return re.sub(r" \[--.*?\]", "", command).replace("/srv/triton", "models")


def shell(command, folder, **variables):
    result = subprocess.run(
        ["bash", "-c", PRELUDE + localized(command)],
        cwd=folder,
        env=environment(variables),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


@pytest.fixture
def folder(tmp_path):
    """Has a file for each name that a command leaves to the reader."""
    for name in ("examples", "config"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name in ("model", "models/digits", "path/to/models/digits"):
        shutil.copytree(DEMO, tmp_path / name)
    shutil.copy(DEMO / "seven.json", tmp_path / "request.json")
    pool = parse("g (float[N, 3, H, W] x) => (float[N, 3, 1, 1] y) { y = GlobalMaxPool(x) }")
    (tmp_path / "path/to/model").mkdir()
    for name in ("model.onnx", "path/to/model/model.onnx"):
        (tmp_path / name).write_bytes(pool.SerializeToString())
    (tmp_path / "model.tflite").write_bytes(stateful.history())
    return tmp_path


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What `make run` serves, and a model for each other name in a URL."""
    dense = models.dense(tmp_path_factory.mktemp("dense"))
    with Daemon(DEMO, IMAGE_DEMO, f"dense={dense}", f"magika={DEMO}", f"resnet={DEMO}") as daemon:
        daemon.post("/v2/models/magika/infer", (DEMO / "seven.json").read_bytes())
        yield daemon


@each("curl")
def test_a_request(command, demo, folder):
    assert "localhost:8000" in command
    printed = shell(command.replace("localhost:8000", demo.address), folder)
    if "/digits/infer" in command:
        assert np.argmax(json.loads(printed)["outputs"][0]["data"]) == 7
    elif "/digit-image/infer" in command:
        assert json.loads(printed)["top"][0][0]["label"] == "7"
    else:
        words = {"/summary": "Parameters", "/profile": "conv", "/metrics": "nnservd_"}
        word = next((word for route, word in words.items() if route in command), "predictions")
        assert word in printed
        assert "conv2d" in printed or "/digits/summary" not in command


def test_the_readme_asks_every_question():
    asked = " ".join(commands_of(ROOT / "README.md"))
    routes = ["digit-image/infer", "digits/infer", "digits/summary", "digits/profile", "/metrics"]
    assert [route for route in routes if route not in asked] == []


@each("secure")
def test_a_request_with_a_key(command, serve, folder):
    certificate = write_certificate(folder)
    keys = write_keys(folder / "keys")
    daemon = serve(DEMO, "--keys", keys, *certificate.flags, tls=certificate.trust())
    command = command.replace("HOST:8443", daemon.address)
    printed = shell(command, folder, KEY=KEYS["infer"], CURL_CA_BUNDLE=str(certificate.chain))
    assert json.loads(printed)["name"] == "digits"


@each("serve")
def test_serving(command, serve, folder, monkeypatch):
    monkeypatch.chdir(folder)
    certificate = write_certificate(folder)
    shutil.copy(certificate.chain, "chain.pem")
    shutil.copy(certificate.key, "key.pem")
    shell(next(line for line in COMMANDS if line.endswith(">keys)")), folder)

    arguments = shlex.split(re.sub(r" --listen \S+", "", localized(command)))[2:]
    daemon = serve(*arguments, tls=certificate.trust() if "--tls-cert" in arguments else None)
    assert daemon.get("/v2/health/ready").status == 200


@each("requantize")
def test_requantizing(command, folder, models_dir):
    source, result = command.split()[2:4]
    shutil.copy(models_dir / "tflite/mlperf_kws_int8.tflite", folder / source)
    shell(command, folder)
    assert "INT16" in shell(f"nnservd summary {result}", folder)


@each("other")
def test_another_command(command, folder):
    shell(command, folder)


@each("make")
def test_make_knows_how(command, tmp_path):
    """The targets themselves take minutes: .ci/run and test-full make them."""
    goals = shlex.split(command.partition(" && ")[0])[1:]
    dry_run = ["make", "--dry-run", f"BUILD={tmp_path}", "MAKE=true", *goals]
    subprocess.run(dry_run, cwd=ROOT, env={"PATH": os.environ["PATH"]}, check=True)


def test_make_run_serves_the_demo():
    run = ["make", "--dry-run", f"BUILD={NNSERVD.parent}", f"--old-file={NNSERVD.parent}/nnservd"]
    printed = subprocess.check_output([*run, "run"], cwd=ROOT, env={"PATH": os.environ["PATH"]})
    command, *served = printed.decode().split()[1:]
    assert (command, [ROOT / path for path in served]) == ("serve", [DEMO, IMAGE_DEMO])
