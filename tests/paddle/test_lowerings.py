"""Every lowering gives Paddle's answer, on the optimized and on the reference path."""

import re
from functools import cache

import pytest

from tests.paddle.case import Model
from tests.paddle.cases import (
    detection,
    elementwise,
    index,
    product,
    recurrent,
    resize,
    select,
    shape,
    statistics,
    window,
)
from tests.support.agreement import assert_agrees
from tests.support.cli import ROOT
from tests.support.daemon import Daemon
from tests.support.paddle_export import translate_to_pir
from tests.support.paddle_oracle import PaddleOracle

FAMILIES = (
    window,
    elementwise,
    statistics,
    product,
    resize,
    shape,
    index,
    select,
    recurrent,
    detection,
)
CASES = {name: case for family in FAMILIES for name, case in family.CASES.items()}

# PIR lacks the oldest types, and Paddle's translation changes the meaning of a few cases.
NOT_IN_PIR = {
    "mul",
    "fc",
    "nearest_interp",
    "bilinear_interp",
    "flatten2",
    "lookup_table",
    "expand",
    "top_k",
    "multiclass_nms",
}
MISTRANSLATED = {
    "pow_tensor",
    "axis_of_smaller_x",
    "strided_slice_decreases",
    "fill_shape_list",
    "fill_text_wins",
    "fill_infinity",
    *(f"reduce_{kind}_all" for kind in ("sum", "mean", "min", "max")),
}
PIR_CASES = [
    name
    for name, case in CASES.items()
    if not case.oracle and not case.types() & NOT_IN_PIR and name not in MISTRANSLATED
]

# The rules that test_exports.py covers in place of a case.
ONLY_IN_EXPORTS = {
    "if",
    "while",
    "conditional_block",
    "select_input",
    "create_array",
    "lod_array_length",
    "write_to_array",
    "read_from_array",
    "tensor_array_to_tensor",
    "full_int_array",
    "shape64",
    "tril",
    "triu",
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lowerings")
    for name, case in CASES.items():
        Model(case).program.save(folder / name)
    for name in PIR_CASES:
        program = Model(CASES[name]).program
        file = program.save(folder / f"{name}_pir") / "model.pdmodel"
        file.unlink()
        translate_to_pir(program.encode(), file.with_suffix(".json"))
        file.with_suffix(".pdiparams").touch()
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


@pytest.mark.parametrize("model", [*CASES, *(f"{name}_pir" for name in PIR_CASES)])
def test_agrees_with_paddle(daemon, oracle, model):
    name = model.removesuffix("_pir")
    expected = oracle(name)
    outputs = daemon.infer(model, Model(CASES[name]).inputs)
    assert_agrees(outputs, dict(zip(outputs, expected, strict=True)))


def test_every_rule_has_a_case_and_is_documented():
    sources = "".join(file.read_text() for file in ROOT.glob("engine/formats/paddle/lower_*.c"))
    rules = set(re.findall(r'^    \{"(\w+)",', sources, re.MULTILINE))
    assert rules == ONLY_IN_EXPORTS.union(*(case.types() for case in CASES.values()))
    manual = (ROOT / "docs/formats.md").read_text()
    table = manual.partition("### Operators")[2].partition("\n#")[0]
    assert rules == set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|.*", table, re.MULTILINE))))
