"""Whole models, over HTTP, against their format's own runtime."""

from functools import cache

import pytest

from tests.support.agreement import assert_agrees, assert_same_bits
from tests.support.paths import KERNEL_SETS, ExecutionPath


@cache
def oracle_answers(subject, shape):
    return [subject.oracle.run(inputs) for inputs in subject.inputs_and_others(shape)]


@pytest.mark.parametrize("kernels", KERNEL_SETS)
def test_outputs_agree_and_do_not_depend_on_threads(serve, subject, kernels):
    one_thread, two_threads = (
        serve(f"model={subject.folder}", *ExecutionPath(kernels, threads).flags)
        for threads in (1, 2)
    )
    for shape in subject.shapes:
        print(f"input shape {shape}")
        inputs, _ = subject.inputs_and_others(shape)
        expected, other = oracle_answers(subject, shape)

        answer = one_thread.infer("model", inputs)

        assert list(answer) == list(expected)
        assert_agrees(answer, expected, unlike=other)
        assert_same_bits(two_threads.infer("model", inputs), answer)


def test_a_reused_plan_keeps_nothing_of_earlier_requests(serve, subject):
    daemon = serve(f"model={subject.folder}", "--threads", 1)
    shape = subject.shapes[0]
    inputs, other_inputs = subject.inputs_and_others(shape)
    expected, other = oracle_answers(subject, shape)

    first = daemon.infer("model", inputs)
    daemon.infer("model", subject.model.inputs(subject.shapes[1], seed=7))

    assert_agrees(daemon.infer("model", other_inputs), other, unlike=expected)
    assert_same_bits(daemon.infer("model", inputs, binary=False), first)
