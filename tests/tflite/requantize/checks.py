"""Converts a model, and runs it on real numbers in TensorFlow, tflite-micro and nnservd."""

import copy
import json

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from tests.support import cli
from tests.support.protocol import decode_outputs, json_request
from tests.support.tflite_oracle import Micro, Oracle
from tests.support.tflite_writer import pack, unpack
from tests.tflite.requantize.graphs import Graph

REFERENCE, OPTIMIZED = "BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
OPERATORS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
TYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


def operator_name(model, operator):
    code = model.operatorCodes[operator.opcodeIndex]
    return OPERATORS[max(code.builtinCode, code.deprecatedBuiltinCode)]


def operator_names(model):
    return [operator_name(model, operator) for operator in model.subgraphs[0].operators]


def is_quantized(tensor):
    scales = tensor.quantization and tensor.quantization.scale
    return scales is not None and len(scales) > 0


def step_of(tensor):
    return float(tensor.quantization.scale[0])


def inputs_of(model):
    return [model.subgraphs[0].tensors[index] for index in model.subgraphs[0].inputs]


def outputs_of(model):
    return [model.subgraphs[0].tensors[index] for index in model.subgraphs[0].outputs]


def to_reals(tensor, values):
    if not is_quantized(tensor):
        return values
    shape = [1] * values.ndim
    if len(tensor.quantization.scale) > 1:
        shape[tensor.quantization.quantizedDimension if values.ndim > 1 else 0] = -1
    scales, zeros = tensor.quantization.scale, tensor.quantization.zeroPoint
    return (values - np.reshape(zeros, shape)) * np.reshape(scales, shape).astype(np.float64)


def from_reals(tensor, reals):
    dtype = np.dtype(TYPES[tensor.type])
    if is_quantized(tensor):
        steps = np.round(reals / step_of(tensor)) + tensor.quantization.zeroPoint[0]
        reals = np.clip(steps, np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(reals).astype(dtype)


def noise_for(model, count):
    """Real inputs for `count` calls, which the model's own input types hold exactly."""
    random = np.random.default_rng(1)

    def draw(tensor):
        if tensor.type == schema.TensorType.BOOL:
            return random.integers(2, size=tensor.shape)
        if not is_quantized(tensor):
            return random.uniform(-2, 2, tensor.shape)
        limits = np.iinfo(TYPES[tensor.type])
        return to_reals(tensor, random.integers(limits.min, limits.max + 1, tensor.shape))

    return [[draw(tensor) for tensor in inputs_of(model)] for _ in range(count)]


def in_float(original, clamped_as=None):
    """The model in float with the same weights; activations are clamped as in `clamped_as`."""
    model = copy.deepcopy(original)
    for index, subgraph in enumerate(model.subgraphs):
        graph = Graph.editing(model, subgraph)
        for tensor in filter(is_quantized, subgraph.tensors):
            data = model.buffers[tensor.buffer].data
            if data is not None and len(data):
                values = np.frombuffer(bytes(data), TYPES[tensor.type]).reshape(tensor.shape)
                tensor.buffer = graph.buffer(to_reals(tensor, values).astype(np.float32).tobytes())
            tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
        operators, subgraph.operators = subgraph.operators, []
        for operator in operators:
            operator.intermediates = None
            if operator_name(model, operator) in ("QUANTIZE", "DEQUANTIZE"):
                graph.operator("CAST", operator.inputs, operator.outputs)
            else:
                subgraph.operators.append(operator)
            result = clamped_as and clamped_as.subgraphs[index].tensors[operator.outputs[0]]
            if result and is_quantized(result):
                _clamp_output(graph, result)
    return model


def _clamp_output(graph, int16_tensor):
    operator, step = graph.subgraph.operators[-1], step_of(int16_tensor)
    result = operator.outputs[0]
    operator.outputs = [graph.tensor(int16_tensor.shape, dtype="float32")]
    low, high = (graph.constant(bound * step, dtype="float32") for bound in (-32768, 32767))
    raised = graph.apply("MAXIMUM", [operator.outputs[0], low], int16_tensor.shape, dtype="float32")
    graph.operator("MINIMUM", [raised, high], [result])


def _run_calls(data, calls, run):
    """For each output, its reals in all the calls."""
    model = unpack(data)

    def inputs(reals):
        pairs = zip(inputs_of(model), reals, strict=True)
        return {tensor.name.decode(): from_reals(tensor, values) for tensor, values in pairs}

    answers = [[np.array(each) for each in run(inputs(reals)).values()] for reals in calls]
    by_output = zip(outputs_of(model), zip(*answers, strict=True), strict=True)
    return [to_reals(tensor, np.array(values)) for tensor, values in by_output]


def run_tensorflow(data, calls, resolver=REFERENCE):
    return _run_calls(data, calls, Oracle(data, resolver).run)


def run_float(model, calls, clamped_as=None):
    return run_tensorflow(pack(in_float(model, clamped_as)), calls, OPTIMIZED)


def run_micro(data, calls):
    return _run_calls(data, calls, Micro(data).run)


class Conversion:
    """Runs the command on a model, given as bytes or as an object."""

    def __init__(self, folder, original, *flags):
        self.source, self.path = folder / "int8.tflite", folder / "int16.tflite"
        self.source.write_bytes(original if isinstance(original, bytes) else pack(original))
        self.original = unpack(self.source.read_bytes())
        self.report = cli.run("requantize", self.source, self.path, *flags).stdout
        self.data = self.path.read_bytes()
        self.model = unpack(self.data)

    def run_tensorflow(self, calls, resolver=REFERENCE):
        return run_tensorflow(self.data, calls, resolver)

    def run_nnservd(self, calls, daemon=None):
        """With a daemon that serves it, the calls are one sequence."""
        answered = []

        def call(inputs):
            request = json_request(inputs)
            if daemon:
                request["parameters"] = {"sequence_id": 1, "sequence_start": not answered}
                answer = daemon.post("/v2/models/int16/infer", request).expect(200).json()
            else:
                answer = cli.run_json("infer", self.path, "--request=-", stdin=json.dumps(request))
            answered.append(answer)
            return decode_outputs(answer)

        return _run_calls(self.data, calls, call)

    def assert_nnservd_matches(self, calls, expected, steps=0, daemon=None):
        ours = self.run_nnservd(calls, daemon)
        for tensor, got, wanted in zip(outputs_of(self.model), ours, expected, strict=True):
            allowed = (steps + 0.5) * step_of(tensor) if is_quantized(tensor) else 1e-6
            np.testing.assert_allclose(got, wanted[: len(calls)], rtol=0, atol=allowed)

    def assert_near(self, actual, expected):
        """Ten times as near as the best int8 answer, which is a quarter step off in the mean."""
        for tensor, got, wanted in zip(outputs_of(self.original), actual, expected, strict=True):
            if is_quantized(tensor):
                assert np.abs(got - wanted).mean() < step_of(tensor) / 40
                assert np.abs(wanted).max() > 10 * step_of(tensor)
            else:
                np.testing.assert_array_equal(got, wanted)

    def check(self, expected_of=None, steps=0, daemon=None):
        """TensorFlow's two sets of kernels come near float, and nnservd matches the reference."""
        calls = noise_for(self.original, 6)
        expected = expected_of(calls) if expected_of else run_float(self.original, calls)
        reference = self.run_tensorflow(calls)
        self.assert_near(reference, expected)
        self.assert_near(self.run_tensorflow(calls, OPTIMIZED), expected)
        self.assert_nnservd_matches(calls if daemon else calls[:1], reference, steps, daemon)
        return reference, expected
