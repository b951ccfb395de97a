"""Writes small TFLite files tensor by tensor, through TensorFlow's own schema."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from tensorflow.lite.python import schema_py_generated as schema

# Where an operator's options are not named after it.
OPTIONS = {
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"], "Pool2D"),
    **dict.fromkeys(["MEAN", "SUM"], "Reducer"),
    **{f"REDUCE_{name}": "Reducer" for name in ("PROD", "MAX", "MIN", "ANY", "ALL")},
    "CONV_3D_TRANSPOSE": "Conv3D",
    "L2_NORMALIZATION": "L2Norm",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
}
ENUMS = {
    "padding": schema.Padding,
    "fused_activation_function": schema.ActivationFunctionType,
    "mode": schema.MirrorPadMode,
    "kernel_type": schema.LSTMKernelType,
    "weights_format": schema.FullyConnectedOptionsWeightsFormat,
    **dict.fromkeys(
        ["output_type", "out_type", "idx_out_type", "quantized_bias_type"], schema.TensorType
    ),
}


def _set_fields(table: Any, fields: dict[str, Any]) -> Any:
    """By the schema's names. An enumerator may be given by its name."""
    for name, value in fields.items():
        first, *others = name.split("_")
        attribute = first + "".join(word.title() for word in others)
        assert hasattr(table, attribute), f"{type(table).__name__} has no {name}"
        is_named = name in ENUMS and isinstance(value, str)
        setattr(table, attribute, getattr(ENUMS[name], value) if is_named else value)
    return table


def _options_table(operator: str) -> str | None:
    wanted = OPTIONS.get(operator, operator).replace("_", "").lower() + "options"
    return next((name for name in vars(schema.BuiltinOptions) if name.lower() == wanted), None)


def _indices(tensors: Sequence[int | None]) -> list[int]:
    return [-1 if tensor is None else tensor for tensor in tensors]


class Graph:
    """One subgraph. Tensors are their indices, and `table` is there to be tampered with."""

    def __init__(self, model: "Model") -> None:
        self.model = model
        self.index = len(model.table.subgraphs)
        self.table = _set_fields(
            schema.SubGraphT(), {"tensors": [], "inputs": [], "outputs": [], "operators": []}
        )
        model.table.subgraphs.append(self.table)

    def tensor(
        self,
        name: str | None,
        shape: Sequence[int],
        dtype: DTypeLike = np.float32,
        *,
        scale: ArrayLike | None = None,
        zero: ArrayLike = 0,
        axis: int = 0,
        **fields: Any,
    ) -> int:
        """A size of -1 is resizable. The type may also be the schema's name, such as RESOURCE."""
        tensor = schema.TensorT()
        tensor.name = f"t{self.index}_{len(self.table.tensors)}" if name is None else name
        is_named = isinstance(dtype, str) and dtype.isupper()
        type_name = str(dtype) if is_named else np.dtype(dtype).name.upper()
        tensor.type = getattr(schema.TensorType, type_name)
        tensor.shape = [abs(size) for size in shape]
        tensor.shapeSignature = list(shape) if -1 in shape else None
        if scale is not None:
            scales = np.atleast_1d(scale).astype(np.float32)
            zeros = np.broadcast_to(zero, scales.shape).astype(np.int64)
            tensor.quantization = _set_fields(
                schema.QuantizationParametersT(),
                {"scale": scales, "zero_point": zeros, "quantized_dimension": axis},
            )
        self.table.tensors.append(_set_fields(tensor, fields))
        return len(self.table.tensors) - 1

    def input(
        self, name: str | None, shape: Sequence[int], dtype: DTypeLike = np.float32, **fields: Any
    ) -> int:
        index = self.tensor(name, shape, dtype, **fields)
        self.table.inputs.append(index)
        return index

    def constant(self, values: ArrayLike, name: str | None = None, **fields: Any) -> int:
        """Python's own numbers become INT32 or FLOAT32."""
        array = np.asarray(values)
        if not isinstance(values, np.ndarray | np.generic) and array.dtype != bool:
            array = array.astype(np.float32 if array.dtype == float and array.size else np.int32)
        buffer = self.model.buffer(array.tobytes())
        return self.tensor(name, array.shape, array.dtype, buffer=buffer, **fields)

    def op(
        self,
        operator: str,
        inputs: Sequence[int | None],
        outputs: Sequence[int | None],
        *,
        intermediates: Sequence[int] | None = None,
        version: int = 1,
        **options: Any,
    ) -> Any:
        """None is an omitted operand. A name that TFLite lacks makes a custom operator."""
        op = schema.OperatorT()
        op.opcodeIndex = self.model.code(operator, version)
        op.inputs, op.outputs, op.intermediates = _indices(inputs), _indices(outputs), intermediates
        table = _options_table(operator)
        assert table or not options, f"{operator} has no options"
        if table:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            op.builtinOptions = _set_fields(getattr(schema, f"{table}T")(), options)
        self.table.operators.append(op)
        return op

    def output(self, *tensors: int) -> None:
        self.table.outputs.extend(tensors)


class Model:
    def __init__(self) -> None:
        self.table = _set_fields(
            schema.ModelT(),
            {"version": 3, "operator_codes": [], "subgraphs": [], "buffers": [schema.BufferT()]},
        )
        self.main = Graph(self)

    def subgraph(self) -> Graph:
        return Graph(self)

    def buffer(self, data: bytes) -> int:
        self.table.buffers.append(
            _set_fields(schema.BufferT(), {"data": np.frombuffer(data, np.uint8)})
        )
        return len(self.table.buffers) - 1

    def code(self, operator: str, version: int = 1) -> int:
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, operator, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.customCode = operator if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
        code.version = version
        self.table.operatorCodes.append(code)
        return len(self.table.operatorCodes) - 1

    def __bytes__(self) -> bytes:
        return pack(self.table)

    def save(self, path: Path) -> Path:
        path.write_bytes(bytes(self))
        return path


def pack(table: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(table.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unpack(contents: bytes) -> Any:
    return schema.ModelT.InitFromPackedBuf(bytearray(contents))
