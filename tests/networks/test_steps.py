"""Each type of step, against numpy or ONNX Runtime."""

import re

import pytest

from tests.networks.steps import CASES
from tests.networks.writing import network
from tests.support.agreement import assert_agrees
from tests.support.cli import ROOT
from tests.support.daemon import Daemon
from tests.support.paths import KERNEL_SETS, ExecutionPath


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    for name, case in CASES.items():
        network(folder / name, *case.steps)
    return folder


@pytest.fixture(scope="module", params=KERNEL_SETS)
def daemon(request, root):
    with Daemon("--models", root, *ExecutionPath(request.param, 2).flags) as started:
        yield started


@pytest.mark.parametrize("name", CASES)
def test_the_answer_and_the_derived_interface(daemon, name):
    case = CASES[name]
    assert_agrees(daemon.infer(name, case.inputs), case.expected)
    for declared in daemon.get(f"/v2/models/{name}").json()["outputs"]:
        shape = case.expected[declared["name"]].shape
        if declared["shape"] != [-1]:
            assert all(d in (-1, n) for d, n in zip(declared["shape"], shape, strict=True))


def test_the_manual_has_every_type_and_attribute():
    sources = "".join(file.read_text() for file in ROOT.glob("engine/formats/compose/steps_*.c"))
    tables = "".join(re.findall(r"^const nns_step_type .*?^};", sources, re.M | re.S))
    names = set(re.findall(r'(?<=["|])\w+(?=["|])', tables))
    assert {"softmax", "iou_threshold", "to", "dtype"} < names
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("networks.md", "images.md"))
    assert {name for name in names if not re.search(f'[`"]{name}[`"]', manual)} == set()
