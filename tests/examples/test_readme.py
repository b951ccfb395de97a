"""The README's curl lines, run by a shell as they are written."""

import json
import re
import subprocess

import numpy as np

from tests.support.cli import DEMO, IMAGE_DEMO, PATIENCE_SECONDS, ROOT


def curl_lines():
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("curl ")]


def run_against(daemon, line):
    assert "localhost:8000" in line
    script = 'curl() { command curl --fail-with-body "$@"; }\n'
    script += line.replace("localhost:8000", daemon.address)
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
    return result.stdout


def test_curl_lines_give_the_digit_a_summary_a_profile_and_metrics(serve):
    daemon = serve(DEMO, IMAGE_DEMO)
    printed = {line: run_against(daemon, line) for line in curl_lines()}

    def first_output_of(route):
        outputs = [output for line, output in printed.items() if route in line]
        assert outputs, f"no curl line for {route}"
        return outputs[0]

    (probabilities,) = json.loads(first_output_of("/digits/infer"))["outputs"]
    assert np.argmax(probabilities["data"]) == 7
    assert json.loads(first_output_of("/digit-image/infer"))["top"][0][0]["label"] == "7"
    assert "conv2d" in first_output_of("/digits/summary")
    assert "conv" in first_output_of("/digits/profile")
    assert "nnservd_" in first_output_of("/metrics")
