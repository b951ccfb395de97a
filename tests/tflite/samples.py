"""Small whole models, for the tests of what a file may hold."""

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from tests.support.tflite_writer import Model
from tests.tflite.cases import w, window

WEIGHTS = w(4, 6)
DENSE_INPUTS = {"x": w(2, 6)}


def apply(graph, operator, inputs, shape=(), dtype=np.float32, name=None, **options):
    result = graph.tensor(name, shape, dtype)
    graph.op(operator, inputs, [result], **options)
    return result


def dense(weights=lambda graph: graph.constant(WEIGHTS, "w")):
    """y = relu(x w + b), with tensors in the order x, y, b, w."""
    model = Model()
    graph = model.main
    x, y = graph.input("x", [-1, 6]), graph.tensor("y", [-1, 4])
    bias = graph.constant(WEIGHTS[:, 0], "b")
    graph.op("FULLY_CONNECTED", [x, weights(graph), bias], [y], fused_activation_function="RELU")
    graph.output(y)
    return model


def sparse(graph):
    """WEIGHTS with some of its blocks of 1 by 2 left out."""
    kept = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0], [1, 1, 1]], bool)

    def level(size, **vectors):
        made = schema.DimensionMetadataT()
        made.denseSize, made.format = size, int(bool(vectors))
        for name, values in vectors.items():
            vector = schema.Int32VectorT()
            vector.values = values.astype(np.int32)
            vars(made).update({name: vector, f"{name}Type": schema.SparseIndexVector.Int32Vector})
        return made

    layout = schema.SparsityParametersT()
    layout.traversalOrder, layout.blockMap = [0, 1, 2], [1]
    rows = level(0, arraySegments=np.cumsum([0, *kept.sum(1)]), arrayIndices=kept.nonzero()[1])
    layout.dimMetadata = [level(4), rows, level(2)]
    buffer = graph.model.buffer(WEIGHTS.reshape(4, 3, 2)[kept].tobytes())
    stored = graph.tensor("w", [4, 6], buffer=buffer, sparsity=layout)
    return apply(graph, "DENSIFY", [stored], [4, 6])


def residual_blocks():
    """Convolutions, with each kind of elementwise operand after them."""
    model = Model()
    graph = model.main

    def convolve(x, outputs, inputs):
        operands = [x, graph.constant(w(outputs, 3, 3, inputs)), graph.constant(w(outputs))]
        return apply(graph, "CONV_2D", operands, **window("SAME", 1, 1))

    x = graph.input("x", [-1, 5, 5, 3])
    padded = apply(graph, "PAD", [convolve(x, 3, 3), graph.constant([[0, 0]] * 3 + [[0, 2]])])
    y = apply(graph, "SUB", [padded, convolve(x, 5, 3)], name="inner")
    y = apply(graph, "PRELU", [y, graph.constant(w(1, 1, 5))])
    y = apply(graph, "MUL", [convolve(y, 5, 5), graph.constant(w(5, 1))])
    y = apply(graph, "ADD", [convolve(y, 5, 5), graph.constant(w(1, 5, 5, 5))])
    y = apply(graph, "ADD", [convolve(y, 5, 5), graph.constant(w(5, 5))])
    turned = apply(graph, "TRANSPOSE", [y, graph.constant([0, 2, 3, 1])])
    graph.output(apply(graph, "MAXIMUM", [convolve(y, 5, 5), turned], name="y"))
    return model


def branching():
    """y = x + w if c else x * x"""
    model = Model()
    graph, then, otherwise = model.main, model.subgraph(), model.subgraph()
    then.output(apply(then, "ADD", [then.input("x", [3]), then.constant(w(3))], [3]))
    otherwise.output(apply(otherwise, "SQUARE", [otherwise.input("x", [3])], [3]))
    inputs = [graph.input("c", [1], bool), graph.input("x", [3])]
    options = {"then_subgraph_index": then.index, "else_subgraph_index": otherwise.index}
    graph.output(apply(graph, "IF", inputs, [3], name="y", **options))
    return model


def looping():
    """While n > 0, n falls by one and x gains its own sum as one more element."""
    model = Model()
    graph, test, body = model.main, model.subgraph(), model.subgraph()
    (n, x), (test_n, _), (body_n, body_x) = (
        (owner.input("n", [], np.int32), owner.input("x", [-1])) for owner in (graph, test, body)
    )
    test.output(apply(test, "GREATER", [test_n, test.constant(0)], dtype=bool))
    total = apply(body, "SUM", [body_x, body.constant([0])], [1], keep_dims=True)
    body.output(
        apply(body, "SUB", [body_n, body.constant(1)], dtype=np.int32),
        apply(body, "CONCATENATION", [body_x, total], [-1]),
    )
    outputs = [graph.tensor("left", [], np.int32), graph.tensor("y", [-1])]
    graph.op("WHILE", [n, x], outputs, cond_subgraph_index=1, body_subgraph_index=2)
    graph.output(*outputs)
    return model
