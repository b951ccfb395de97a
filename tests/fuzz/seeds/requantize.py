"""Models with int8 activations: an operator for each treatment, recurrent layers and subgraphs."""

from tests.fuzz.seeds import tflite
from tests.fuzz.seeds.parts import model_input
from tests.support.tflite_writer import pack
from tests.tflite.integer_sweeps import SWEEPS
from tests.tflite.recurrent_models import write
from tests.tflite.requantize import test_operators as cases
from tests.tflite.requantize.graphs import Graph, spanning

SOURCES = tflite.SOURCES
ROWS, SCALED = (2, 3), spanning(-3, 4)


def with_variable():
    graph = Graph()
    initializer = graph.nested()
    first = initializer.noise(ROWS, SCALED)
    initializer.operator("ASSIGN_VARIABLE", [initializer.handle("v"), first], [])
    graph.operator("CALL_ONCE", [], [], init_subgraph_index=initializer.writer.index)
    variable = graph.handle("v")
    last = graph.apply("READ_VARIABLE", [variable], ROWS, SCALED)
    total = graph.apply("ADD", [graph.input(ROWS, SCALED), last], ROWS, SCALED)
    graph.operator("ASSIGN_VARIABLE", [variable, total], [])
    return graph.finish(total)


def with_branches():
    graph = Graph()
    for name in ("ADD", "MUL"):
        side = graph.nested()
        x = side.input(ROWS, SCALED)
        side.finish(side.apply(name, [x, x], ROWS, SCALED))
    operands = [graph.input([1], dtype="bool"), graph.input(ROWS, SCALED)]
    sides = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    return graph.finish(graph.apply("IF", operands, ROWS, SCALED, **sides))


def with_float_ends():
    graph = Graph()
    x = graph.apply("QUANTIZE", [graph.input(ROWS, dtype="float32")], ROWS, SCALED)
    product = graph.apply("FULLY_CONNECTED", [x, graph.noise((3, 3), (0.01, 0)), -1], ROWS, SCALED)
    joined = graph.apply("CONCATENATION", [x, product], (4, 3), SCALED)
    return graph.finish(graph.apply("DEQUANTIZE", [joined], (4, 3), dtype="float32"), product)


def files():
    yield from map(pack, (with_variable(), with_branches(), with_float_ends()))
    for case in (*cases.INT16_ARITHMETIC, *cases.INT16_MOVERS, *cases.WRAPPED, *cases.ON_INTEGERS):
        yield pack(case.build())
    yield from map(bytes, tflite.integer_operators(n for n in SWEEPS if n.endswith("-int8")))
    yield from (bytes(write(layer)) for layer in tflite.recurrent_layers() if layer.is_integer)


def seeds():
    return map(model_input, files())
