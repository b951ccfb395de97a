"""Each operator alone, against TFLite, with each set of kernels."""

import functools

import pytest

from tests.support.daemon import Daemon
from tests.support.paths import KERNEL_SETS, ExecutionPath
from tests.support.tflite_oracle import Oracle
from tests.tflite.agreement import assert_near
from tests.tflite.cases import CASES

# The reference kernels lack these, but for the last, whose window they end one channel short.
OPTIMIZED = {"CEIL", "CUMSUM", "ELU", "ROUND", "SEGMENT_SUM", "LOCAL_RESPONSE_NORMALIZATION"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    for name, case in CASES.items():
        case.write().save(folder / f"{name}.tflite")
    return folder


@pytest.fixture(scope="module", params=KERNEL_SETS)
def daemon(request, folder):
    with Daemon("--models", folder, *ExecutionPath(request.param, 1).flags) as daemon:
        yield daemon


@functools.cache
def answer(name):
    case = CASES[name]
    resolver = "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if case.operator in OPTIMIZED else "BUILTIN_REF"
    return Oracle(case.write(), resolver).run(case.inputs)


@pytest.mark.parametrize("name", CASES)
def test_an_operator_agrees_with_tflite(daemon, name):
    assert_near(daemon.infer(name, CASES[name].inputs), answer(name))
