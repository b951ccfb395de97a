"""Every lowering gives Paddle's answer, on the optimized and on the reference path."""

import re
from functools import cache

import pytest

from tests.paddle.case import Model
from tests.paddle.cases import elementwise, index, product, resize, shape, statistics, window
from tests.support.agreement import assert_agrees
from tests.support.cli import ROOT
from tests.support.daemon import Daemon
from tests.support.paddle_oracle import PaddleOracle

FAMILIES = (window, elementwise, statistics, product, resize, shape, index)
CASES = {name: case for family in FAMILIES for name, case in family.CASES.items()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lowerings")
    for name, case in CASES.items():
        Model(case).program.save(folder / name)
    return folder


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")

    @cache
    def answer(name):
        model = Model(CASES[name].oracle or CASES[name])
        return list(PaddleOracle(model.program.save(folder / name)).run(model.inputs).values())

    return answer


@pytest.fixture(scope="module", params=[[], ["--no-optimize"]], ids=["optimized", "reference"])
def daemon(request, repository):
    with Daemon("--models", repository, *request.param) as started:
        yield started


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_paddle(daemon, oracle, name):
    expected = oracle(name)
    outputs = daemon.infer(name, Model(CASES[name]).inputs)
    assert_agrees(outputs, dict(zip(outputs, expected, strict=True)))


def test_every_rule_has_a_case_and_is_documented():
    sources = "".join(file.read_text() for file in ROOT.glob("engine/formats/paddle/lower_*.c"))
    rules = set(re.findall(r'^    \{"(\w+)",', sources, re.MULTILINE))
    assert rules == set().union(*(case.types() for case in CASES.values()))
    manual = (ROOT / "docs/formats.md").read_text()
    table = manual.partition("## Operators")[2].partition("\n## ")[0]
    assert rules == set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*", table, re.MULTILINE))))
