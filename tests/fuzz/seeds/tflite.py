"""The operator cases, single operators of the integer sweeps, recurrent layers and subgraphs."""

from copy import copy
from dataclasses import replace

from tests.fuzz.seeds.parts import model_input
from tests.support.tflite_writer import Model
from tests.tflite import samples, test_recurrent, test_state
from tests.tflite.cases import CASES
from tests.tflite.integer_sweeps import SWEEPS, build_sweep
from tests.tflite.recurrent_models import write

SOURCES = ["engine/formats/tflite/lower*.c"]
OPERATORS_OF_A_KIND = 2


def alone(sweep, operator):
    """A model of one of a sweep's operators, with only the tensors that it needs."""
    model, operator = Model(), copy(operator)
    graph, source = model.main.table, sweep.model.table

    def take(index):
        if index < 0:
            return index
        tensor = copy(sweep.graph.table.tensors[index])
        if tensor.buffer:
            tensor.buffer = model.buffer(source.buffers[tensor.buffer].data.tobytes())
        if index in sweep.graph.table.inputs:
            graph.inputs.append(len(graph.tensors))
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    model.table.operatorCodes.append(source.operatorCodes[operator.opcodeIndex])
    operator.opcodeIndex = 0
    operator.inputs = [take(index) for index in operator.inputs]
    operator.outputs = graph.outputs = [take(index) for index in operator.outputs]
    graph.operators.append(operator)
    return model


def integer_operators(names):
    for sweep in map(build_sweep, names):
        kinds = {}
        for operator in sweep.graph.table.operators:
            code = sweep.model.table.operatorCodes[operator.opcodeIndex].builtinCode
            kinds.setdefault(code, []).append(operator)
        for operators in kinds.values():
            for operator in operators[:: -(-len(operators) // OPERATORS_OF_A_KIND)]:
                yield alone(sweep, operator)


def recurrent_layers():
    return [replace(layer, units=min(layer.units, 5)) for layer in test_recurrent.LAYERS]


def composite():
    model = Model()
    graph, inner = model.main, model.subgraph()
    inner.output(samples.apply(inner, "ABS", [inner.input("a", [3])], [3]))
    graph.output(graph.tensor("y", [3]))
    op = graph.op("STABLEHLO_COMPOSITE", [graph.input("x", [3])], graph.table.outputs)
    op.builtinOptions2Type = samples.schema.BuiltinOptions2.StableHLOCompositeOptions
    op.builtinOptions2 = samples.schema.StableHLOCompositeOptionsT()
    op.builtinOptions2.decompositionSubgraphIndex = inner.index
    return model


def models():
    yield composite()
    yield from (case.write() for case in CASES.values())
    yield from integer_operators(SWEEPS)
    yield from map(write, recurrent_layers())
    yield samples.dense()
    yield samples.dense(samples.sparse)
    yield from (samples.residual_blocks(), samples.branching(), samples.looping())
    yield from (test_state.swapping(), test_state.branching(), test_state.looping())


def seeds():
    return (model_input(bytes(model)) for model in models())
