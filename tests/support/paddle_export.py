"""Saves Paddle's layers and functions in either of its formats."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from tests.support.legacy_paddle import paddle


def _append(op_type: str, inputs: dict[str, Any], **attributes: Any) -> Any:
    helper = paddle.base.layer_helper.LayerHelper(op_type)
    result = helper.create_variable_for_type_inference(inputs["X"].dtype)
    helper.append_op(type=op_type, inputs=inputs, outputs={"Out": result}, attrs=attributes)
    return result


def _matmul(x: Any, y: Any, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    return _append("matmul_v2", {"X": x, "Y": y}, trans_x=transpose_x, trans_y=transpose_y)


# Paddle 3.2 can no longer add these to a ProgramDesc. This is what Paddle 2 wrote for them.
_DROPPED: dict[str, Callable[..., Any]] = {
    "matmul": _matmul,
    "triu": lambda x, diagonal=0: _append("tril_triu", {"X": x}, diagonal=diagonal, lower=False),
    "tril": lambda x, diagonal=0: _append("tril_triu", {"X": x}, diagonal=diagonal, lower=True),
    "logical_not": lambda x: _append("logical_not", {"X": x}),
    "logical_and": lambda x, y: _append("logical_and", {"X": x, "Y": y}),
}


@contextmanager
def building(pir: bool) -> Iterator[None]:
    """The mode in which to make a network and save it."""
    with ExitStack() as stack:
        if pir:
            stack.enter_context(paddle.pir_utils.IrGuard())
        stack.enter_context(paddle.base.dygraph.guard())
        stack.enter_context(paddle.no_grad())
        paddle.seed(0)
        yield


def save(network: Any, inputs: Sequence[Any], folder: Path) -> Path:
    """For use while `building`. The inputs are InputSpecs."""
    is_pir = paddle.base.framework.use_pir_api()
    restored = {} if is_pir else _DROPPED
    with (
        mock.patch.dict(vars(paddle._C_ops), restored),
        mock.patch.dict(vars(sys.modules["paddle.tensor"]), restored),
    ):
        program = paddle.jit.to_static(network, input_spec=inputs, full_graph=True)
        paddle.jit.save(program, str(folder / "inference"))
    return folder


def translate_to_pir(program_desc: bytes, file: Path) -> None:
    """Rewrites a program as Paddle 3 does when it loads one."""
    core = paddle.base.core
    program = core.ProgramDesc(program_desc)
    block = program.block(0)
    for op in map(block.op, range(block.op_size())):
        for name, default in core.get_op_attrs_default_value(op.type().encode()).items():
            if not op.has_attr(name, True):
                op._set_attr(name, default)
    core.serialize_pir_program(paddle.pir.translate_to_pir(program), str(file))
