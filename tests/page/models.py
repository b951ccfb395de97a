"""Small ONNX models, each with one thing for the page to find."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# What would run as markup or in a shell, end a string early, or reorder the text around it.
HOSTILE = "<img src=x onerror=alert(1)>'$(touch ran)`touch ran`\"\\&#?%+=\x1b[2J\n\u202e层"
HOSTILE_AS_SHOWN = (
    HOSTILE.replace("\x1b", "\\x1b").replace("\n", "\\x0a").replace("\u202e", "\\u202e")
)
WIDTH = 16
SLOW_LAYER = "/encoder/layer.1/wide/MatMul"
FAULTY_LAYER = "/encoder/layer.2/dense/MatMul"
DEEP_LAYERS = 5000


class Chain:
    """Layers that each read the one before."""

    def __init__(self, input_name="x"):
        self.input_name = self.last = input_name
        self.nodes, self.weights = [], []
        self.random = np.random.default_rng(0)

    def add(self, op_type, name, *weights, **attributes):
        names = [f"{name}.weight{index}" for index in range(len(weights))]
        self.weights += map(numpy_helper.from_array, weights, names)
        output = f"{name}_output"
        self.nodes.append(
            helper.make_node(op_type, [self.last, *names], [output], name, **attributes)
        )
        self.last = output

    def matrix(self, rows, columns):
        return (self.random.normal(size=(rows, columns)) / np.sqrt(rows)).astype(np.float32)

    def save(self, folder, shape=("rows", WIDTH)):
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
            for name in (self.input_name, self.last)
        ]
        graph = helper.make_graph(self.nodes, "chain", *ends, self.weights)
        folder.mkdir()
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        onnx.save(model, folder / "model.onnx")


def encoder(folder, has_nan=False):
    """Four modules. Nearly all of the work is in one layer."""
    chain = Chain()
    for index in range(4):
        module = f"/encoder/layer.{index}"
        if SLOW_LAYER.startswith(module):
            for name, sizes in (
                (f"{module}/up/MatMul", (WIDTH, 1024)),
                (SLOW_LAYER, (1024, 2048)),
                (f"{module}/down/MatMul", (2048, WIDTH)),
            ):
                chain.add("MatMul", name, chain.matrix(*sizes))
                chain.add("Relu", name.replace("MatMul", "Relu"))
        weights = chain.matrix(WIDTH, WIDTH)
        if has_nan and FAULTY_LAYER.startswith(module):
            weights[3, 5] = np.nan
        chain.add("MatMul", f"{module}/dense/MatMul", weights)
        chain.add("Add", f"{module}/dense/Add", np.ones(WIDTH, np.float32))
    chain.add("Softmax", "/head/Softmax")
    chain.save(folder)


def faulty(folder):
    encoder(folder, has_nan=True)


def clipping(folder):
    """The second rounding has room for a tenth of its input's range."""
    chain = Chain()
    for name, scale in (("roomy", 0.02), ("tight", 0.0007)):
        scale_and_zero = np.array(scale, np.float32), np.array(0, np.int8)
        chain.add("QuantizeLinear", name, *scale_and_zero)
        chain.add("DequantizeLinear", f"{name}_back", *scale_and_zero)
    chain.save(folder)


def branching(folder):
    def side(name):
        node = helper.make_node("Relu", ["x"], [f"{name}_output"], name)
        result = helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None)
        return helper.make_graph([node], name, [], [result])

    chain = Chain()
    chain.add("ReduceMax", "most", keepdims=0)
    chain.add("Greater", "is_large", np.array(0.5, np.float32))
    chain.add("If", "choose", then_branch=side("if_large"), else_branch=side("if_small"))
    chain.save(folder)


def pipelined(folder):
    """Two modules of equal work, on images so large that one kernel does it all."""
    chain = Chain()
    for module in "first", "second":
        chain.add("Conv", f"/{module}/Conv", chain.matrix(WIDTH, WIDTH)[..., None, None])
        chain.add("Relu", f"/{module}/Relu")
        chain.add(
            "Conv",
            f"/{module}/depthwise/Conv",
            chain.matrix(WIDTH, 9).reshape(-1, 1, 3, 3),
            group=WIDTH,
            pads=[1] * 4,
        )
    chain.save(folder, (1, WIDTH, 96, 96))


def deep(folder):
    chain = Chain()
    for index in range(0, DEEP_LAYERS, 2):
        chain.add("MatMul", f"step{index}", chain.matrix(WIDTH, WIDTH))
        chain.add("Tanh", f"step{index + 1}")
    chain.save(folder)


def hostile(folder):
    chain = Chain(HOSTILE)
    chain.add("MatMul", f"/{HOSTILE}/__proto__/{HOSTILE}", chain.matrix(WIDTH, WIDTH))
    chain.add("Mul", f"/{HOSTILE}/{'long' * 200}", np.full(WIDTH, np.nan, np.float32))
    chain.add("Softmax", "</script>")
    chain.save(folder)
