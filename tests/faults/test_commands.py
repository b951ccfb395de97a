"""Each allocation of a whole command fails in turn: its flags, its files and its engine."""

import json

import pytest

from tests.faults.control import LACK_OF_MEMORY
from tests.server import models
from tests.support import cli


def assert_fails_cleanly(control, *arguments, is_usual=lambda text, usual: text == usual):
    usual = cli.run(*arguments, env=control.env).stdout
    held = control.held
    for _ in control.trials():
        result = cli.run(*arguments, env=control.env, status=None)
        if result.returncode == 0:
            assert is_usual(result.stdout, usual), control
        else:
            assert control.struck
            assert (result.returncode, result.stdout) == (1, ""), f"{control}: {result.stderr}"
            assert LACK_OF_MEMORY.search(result.stderr), f"{control}: {result.stderr}"
        assert control.held <= held, f"{control}: a leak"
    assert control.failures > 10


def test_infer(control, tmp_path):
    request = tmp_path / "request.json"
    request.write_text(json.dumps(models.REQUEST))
    model = models.dense(tmp_path / "dense" / "1").parent
    (model / "labels.txt").write_text("no\nyes\n")
    assert_fails_cleanly(control, "infer", model, "--request", request, "--top=2", "--threads=2")


@pytest.mark.full
def test_summary(control, tmp_path):
    model = models.dense(tmp_path / "dense")
    assert_fails_cleanly(control, "summary", model, "--shape=x:5x3", "--threads=1")


@pytest.mark.full
def test_bench(control, tmp_path):
    def has_usual_fields(text, usual):
        return json.loads(text).keys() == json.loads(usual).keys()

    arguments = ["bench", models.dense(tmp_path / "dense"), "--seconds=0.001", "--json"]
    assert_fails_cleanly(control, *arguments, is_usual=has_usual_fields)
