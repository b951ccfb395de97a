"""Each of ONNX's node cases is answered rightly, or is refused by name for a good reason."""

from collections import Counter

import onnx
import pytest

from tests.onnx.node_cases import current_cases, debian_cases
from tests.support.agreement import disagreement
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paths import KERNEL_SETS, ExecutionPath
from tests.support.protocol import binary_request

CASES_PER_DAEMON = 400  # each model holds two descriptors

RIGHT = "right"
AS_THE_ORACLE = "off by the case's measure, but agrees with ONNX Runtime"
OUT_OF_SCOPE = "refused, out of scope"
BEYOND_THE_ORACLE = "refused, and ONNX Runtime fails too"


@pytest.fixture(scope="module", params=[debian_cases, current_cases], ids=["debian", "current"])
def groups(request, tmp_path_factory):
    """Folders of models, each with its cases."""
    cases = request.param()
    groups = {}
    for first in range(0, len(cases), CASES_PER_DAEMON):
        folder = tmp_path_factory.mktemp("cases")
        groups[folder] = cases[first : first + CASES_PER_DAEMON]
        for case in groups[folder]:
            onnx.save(case.model, folder / f"{case.name}.onnx")
    return groups


def oracle_answer(case):
    try:
        return OnnxOracle(case.model.SerializeToString()).run(case.inputs)
    except Exception:  # its errors have no other base class in common
        return None


def judge_refusal(case, message):
    names = case.types | {"Constant"}
    if "lacks these operators" not in message or not any(name in message for name in names):
        return f"FAILED: {message}"
    if not case.in_scope:
        return OUT_OF_SCOPE
    oracle = oracle_answer(case)
    if oracle and case.is_answer(oracle, case.expected):
        return f"FAILED: ONNX Runtime passes, but {message}"
    return BEYOND_THE_ORACLE


def judge(daemon, case):
    if case.contradicts_its_model:
        return "left out: the case's inputs do not have its model's ranks"
    answer = daemon.post(f"/v2/models/{case.name}/infer", *binary_request(case.inputs or {}))
    if answer.status != 200:
        return judge_refusal(case, answer.json()["error"])
    if case.is_answer(answer.outputs(), case.expected):
        return RIGHT
    oracle = oracle_answer(case)
    if oracle and case.is_answer(oracle, case.expected):
        return "FAILED: the answer is wrong, and ONNX Runtime's is right"
    if oracle and not any(disagreement(answer.outputs()[name], oracle[name]) for name in oracle):
        return AS_THE_ORACLE
    return "FAILED: the answer is wrong"


@pytest.mark.parametrize(
    "kernels", [KERNEL_SETS[0], *(pytest.param(k, marks=pytest.mark.full) for k in KERNEL_SETS[1:])]
)
def test_node_cases(serve, groups, kernels, capsys):
    verdicts = {}
    for folder, cases in groups.items():
        daemon = serve("--models", folder, *ExecutionPath(kernels, threads=2).flags)
        verdicts |= {case.name: judge(daemon, case) for case in cases}
        daemon.stop()

    counts = Counter(verdict.partition(":")[0] for verdict in verdicts.values())
    with capsys.disabled():
        print(f"\n{len(verdicts)} node cases, {kernels}:")
        print(*(f"{count:6} {verdict}" for verdict, count in counts.most_common()), sep="\n")
    failures = [f"{name} {text}" for name, text in verdicts.items() if text.startswith("FAILED")]
    assert not failures, "\n".join(failures)
