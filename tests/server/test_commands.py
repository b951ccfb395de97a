"""The commands that need no server."""

import json
import re
import subprocess

import pytest

from tests.server.models import INFER, REQUEST, column, dense
from tests.support.cli import NNSERVD, run, run_json

COMMANDS = ["serve", "infer", "summary", "profile", "bench", "requantize", "check"]
BODY = json.dumps(REQUEST)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_version_work_everywhere(command):
    assert f"\n  {command} " in run("--help").stdout
    assert f"Usage: nnservd {command} " in run(command, "--bad", "--help").stdout
    assert re.fullmatch(r"nnservd \d+\.\d+\.\d+\n", run(command, "--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Usage: nnservd COMMAND"),
        ("run", "there is no command 'run'"),
        ("serve", "serve needs a MODEL or --models DIR"),
        ("summary", "summary takes one MODEL, got 0"),
        ("summary a b", "summary takes one MODEL, got 2"),
        ("summary a --runs=3", "summary has no flag --runs"),
        ("summary a -j", "summary has no flag -j"),
        ("summary a --depth", "--depth needs a value"),
        ("summary a --shape 1x3", "--shape: expected NAME:1x3x224x224"),
        ("infer a", "infer needs --request FILE"),
        ("profile a --json --trace", "give --json or --trace, not both"),
        ("bench a --request - --shape x:1", "give --request or --shape, not both"),
    ],
)
def test_wrong_usage(arguments, message):
    result = run(*arguments.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_infer_answers_as_the_server_does(daemon, zoo, tmp_path):
    expected = daemon.post(INFER, REQUEST).text
    (tmp_path / "request.json").write_text(BODY)
    assert run("infer", zoo / "dense", "--request", tmp_path / "request.json").stdout == expected
    assert run("infer", "--request=-", "--", zoo / "dense", stdin=BODY).stdout == expected


@pytest.mark.parametrize(
    ("model", "request_file", "stdin", "message"),
    [
        ("absent", "-", BODY, "absent"),
        ("corrupt", "-", BODY, "model.pdiparams"),
        ("unsupported", "-", BODY, "teleport"),
        ("dense", "-", "{", "standard input: invalid JSON at line 1"),
        ("dense", "/dev/null", "", "/dev/null: expected a JSON object"),
        ("dense", "absent.json", "", "cannot read absent.json: No such file"),
    ],
)
def test_a_failure_prints_only_its_cause(zoo, model, request_file, stdin, message):
    result = run("infer", zoo / model, "--request", request_file, stdin=stdin, status=1)
    assert message in result.stderr
    assert result.stdout == ""


def test_the_memory_budget_binds_a_command(zoo):
    infer = ("infer", zoo / "square", "--request=-", "--max-memory-bytes=2M")
    assert "budget" in run(*infer, stdin=json.dumps(column(1024)), status=1).stderr


def test_output_that_cannot_be_written_is_a_failure(zoo):
    script = '"$0" summary "$1" >/dev/full'
    result = subprocess.run(["sh", "-c", script, NNSERVD, zoo / "dense"], capture_output=True)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


@pytest.mark.parametrize(
    ("flags", "form"), [([], "text"), (["--json"], "json"), (["--format=csv"], "csv")]
)
def test_summary_is_the_servers(daemon, zoo, flags, form):
    printed = run("summary", zoo / "dense", "--shape", "x:4x3", "--depth=2", *flags).stdout
    served = daemon.get(f"/v2/models/dense/summary?shape=x:4x3&format={form}").text
    assert printed.splitlines() == served.splitlines()


def test_summary_of_a_request(zoo):
    summary = run_json("summary", zoo / "dense", "--request=-", "--json", stdin=BODY)
    assert summary["layers"][1]["output_stats"][0]["max"] == 24


def test_profile(zoo):
    profile = ("profile", zoo / "dense", "--runs", 3, "--threads", 1)
    assert run(*profile).stdout.startswith("Model dense: 3 runs on 1 thread, ")
    kernels = run_json(*profile, "--json", "--shape=x:10x3")["kernels"]
    assert sum(kernel["macs"] for kernel in kernels) == 60
    trace = run_json(*profile, "--trace", "--request=-", stdin=BODY)
    assert trace["traceEvents"][1]["args"]["input_shapes"][0] == [2, 3]


def test_bench(zoo):
    bench = ("bench", zoo / "dense", "--seconds", 0.05)
    result = run_json(*bench, "--json", "--shape", "x:4x3")
    latency = result["latency_ns"]
    assert result["runs"] >= 1
    assert result["load_ns"] > 0
    assert 0 < latency["min"] <= latency["median"] <= latency["p99"]
    assert re.search(r"Latency +min .+, median .+, p99 ", run(*bench).stdout)
    assert "[4, 5]" in run(*bench, "--shape", "x:4x5", status=1).stderr


def test_check_reports_every_model(zoo, tmp_path):
    assert "model 'dense' version 1 is ready" in run("check", zoo / "dense").stdout
    result = run("check", "--models", zoo, status=1)
    assert re.findall(r"model '(\w+)'", result.stdout) == ["dense", "pair", "square"]
    assert re.findall(r"model '(\w+)'", result.stderr) == ["corrupt", "unsupported"]
    assert "2 of 5 models cannot be served" in result.stderr
    assert "holds no model" in run("check", "--models", tmp_path, status=1).stderr


def test_many_models_outgrow_a_low_limit_on_open_files(tmp_path):
    for index in range(20):
        dense(tmp_path / f"m{index}")
    script = 'ulimit -S -n 32 && "$0" check --models "$1"'
    subprocess.run(["sh", "-c", script, NNSERVD, tmp_path], check=True)


def test_check_keeps_its_lines_in_order_in_one_pipe(zoo):
    command = [NNSERVD, "check", zoo / "dense", zoo / "unsupported"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert re.search(r"valid\n.*'dense'.*\n.*'unsupported'.*\n.*1 of 2 models", result.stdout)
