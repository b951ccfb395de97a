"""Random Keras networks, in each of the converter's forms, give TFLite's answers on every path.

`--seeds 17` replays one. What TensorFlow itself cannot convert or run is counted and printed.
"""

import faulthandler
import multiprocessing
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests.support.agreement import disagreement
from tests.support.daemon import Daemon
from tests.support.paths import PATHS
from tests.support.tflite_oracle import Oracle
from tests.support.tflite_writer import Model, schema, unpack
from tests.tflite.keras_cache import CALIBRATED, FORMS, converted

QUICK, FULL = range(12), range(500)
NETWORKS_PER_DAEMON = 50
FLOAT_TOLERANCE = 1e-5  # of a tensor's largest magnitude
DYNAMIC_REQUESTS, DYNAMIC_SPARE = 20, 1.1


def pytest_generate_tests(metafunc):
    if "seeds" in metafunc.fixturenames:
        option = metafunc.config.getoption
        seeds = option("seeds") or (FULL if option("full") else QUICK)
        starts = range(0, len(seeds), NETWORKS_PER_DAEMON)
        batches = [seeds[start : start + NETWORKS_PER_DAEMON] for start in starts]
        metafunc.parametrize("seeds", batches, ids=lambda batch: f"{batch[0]}-{batch[-1]}")


def tile_as_floats(graph, op):
    """The reference TILE lacks the quantized types."""
    reals, tiled = graph.tensor(None, []), graph.tensor(None, [])
    graph.op("DEQUANTIZE", op.inputs[:1], [reals])
    graph.op("TILE", [reals, op.inputs[1]], [tiled])
    graph.op("QUANTIZE", [tiled], op.outputs)


def sum_as_unsigned(graph, op):
    """The reference SUM reads signed bytes as unsigned ones, so it is given those."""
    terms, sums = (
        graph.tensor(None, [], np.uint8, scale=q.scale, zero=q.zeroPoint + 128)
        for q in (graph.table.tensors[i].quantization for i in (op.inputs[0], op.outputs[0]))
    )
    graph.op("QUANTIZE", op.inputs[:1], [terms])
    graph.op("SUM", [terms, op.inputs[1]], [sums], keep_dims=op.builtinOptions.keepDims)
    graph.op("QUANTIZE", [sums], op.outputs)


DETOURS = {
    (schema.BuiltinOperator.TILE, schema.TensorType.INT8): tile_as_floats,
    (schema.BuiltinOperator.TILE, schema.TensorType.INT16): tile_as_floats,
    (schema.BuiltinOperator.SUM, schema.TensorType.INT8): sum_as_unsigned,
}


def oracle_of(path: Path, resolver="BUILTIN_REF"):
    """Where a reference kernel fails on a type, it gets the same numbers in another."""
    model = Model()
    model.table = unpack(path.read_bytes())
    graph = model.main
    graph.table = model.table.subgraphs[0]
    operators, graph.table.operators = graph.table.operators, []
    for op in operators:
        code = model.table.operatorCodes[op.opcodeIndex]
        detour = DETOURS.get((code.builtinCode, graph.table.tensors[op.inputs[0]].type))
        if detour:
            code.version = 1
            detour(graph, op)
        else:
            graph.table.operators.append(op)
    return Oracle(model, resolver)


def stored(reals, details):
    """Real numbers, as the input that `details` describes takes them."""
    scale, zero = details["quantization"]
    if not scale:
        return reals
    limits = np.iinfo(details["dtype"])
    return np.clip(np.round(reals / scale) + zero, limits.min, limits.max).astype(details["dtype"])


def requests_of(folder):
    with np.load(folder / "requests.npz") as requests:
        return list(requests.values())


def difference(actual, expected):
    """The largest, over what is allowed for floats; in steps for integers."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return np.inf
    apart = np.abs(actual.astype(float) - expected.astype(float)).max(initial=0)
    if expected.dtype.kind != "f":
        return apart
    return apart / (FLOAT_TOLERANCE * np.abs(expected).max(initial=0) + np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class Result:
    name: str
    operator: str
    sources: frozenset[str]
    rounds_floats: bool  # that were computed, so their last bits are not defined


def results_of(path):
    """What each operator of the model writes, in order. TFLite does not keep what nothing reads."""
    model = unpack(path.read_bytes())
    graph = model.subgraphs[0]
    operators = {
        code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
    }
    names = [tensor.name.decode() for tensor in graph.tensors]
    read = {*graph.outputs, *(index for op in graph.operators for index in op.inputs)}
    computed = set()
    for op in graph.operators:
        operator = operators[model.operatorCodes[op.opcodeIndex].builtinCode]
        rounds_floats = operator == "QUANTIZE" and op.inputs[0] in computed
        sources = frozenset(names[index] for index in op.inputs if index >= 0)
        for index in read.intersection(op.outputs):
            if operator != "DEQUANTIZE" and graph.tensors[index].type == schema.TensorType.FLOAT32:
                computed.add(index)
            yield Result(names[index], operator, sources, rounds_floats)


class Exact:
    """A model whose every tensor must be the reference kernels'."""

    def __init__(self, folder, form):
        path = folder / f"{form}.tflite"
        oracle = oracle_of(path)
        self.results = list(results_of(path))
        self.outputs = list(oracle.outputs)
        [(name, details)] = oracle.inputs.items()
        self.requests = [{name: stored(reals, details)} for reals in requests_of(folder)]
        # To rescale to a subnormal scale, TFLite shifts by more bits than a number has.
        scales = {name: tensor["quantization"][0] for name, tensor in oracle.tensors.items()}
        names = [r.name for r in self.results if not 0 < scales[r.name] < np.finfo(np.float32).tiny]
        self.expected = [oracle.run(inputs, names) for inputs in self.requests]

    def is_telling(self):
        first, second = self.expected
        return all(disagreement(first[n][:1], second[n][:1]) for n in self.outputs)

    def check(self, infer, notes):
        for inputs, expected in zip(self.requests, self.expected, strict=True):
            # Asking for every tensor leaves nothing to fuse, so the outputs are also asked alone.
            moved = self.compare(infer(inputs, list(expected)), expected, set())
            if moved:
                notes["compared only up to a float that rounds the other way"] += 1
            self.compare(infer(inputs, self.outputs), expected, moved)

    def compare(self, actual, expected, moved):
        """Returns `moved`, with the tensors that come after a float that rounded the other way."""
        for result in self.results:
            if result.sources & moved:
                moved.add(result.name)
            if result.name in moved or result.name not in actual:
                continue
            apart = difference(actual[result.name], expected[result.name])
            is_float = expected[result.name].dtype.kind == "f"
            most = 1 if is_float or result.rounds_floats else 0
            assert apart <= most, f"{result.operator} is off by {apart:.3g} at '{result.name}'"
            if apart and not is_float:
                moved.add(result.name)
        return moved


class DynamicRange:
    """A model that must be as near to its float form as TFLite's answer is."""

    def __init__(self, folder, form):
        # The reference kernels lack dense layers with a scale for each channel.
        resolver = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
        exact = oracle_of(folder / "float.tflite", resolver)
        theirs = oracle_of(folder / f"{form}.tflite", resolver)
        shape = (DYNAMIC_REQUESTS, *requests_of(folder)[0].shape)
        [name] = theirs.inputs
        self.requests = [{name: x} for x in np.random.default_rng(0).standard_normal(shape, "f")]
        self.expected = self.answers(exact.run)
        self.their_error = np.abs(self.answers(theirs.run) - self.expected).mean()

    def answers(self, run):
        return np.stack([y for inputs in self.requests for y in run(inputs).values()])

    def is_telling(self):
        return np.abs(np.diff(self.expected, axis=0)).mean() > 2 * self.their_error

    def check(self, infer, notes):
        error = np.abs(self.answers(infer) - self.expected).mean()
        rounding = FLOAT_TOLERANCE * np.abs(self.expected).max()
        most = max(DYNAMIC_SPARE * self.their_error, rounding)
        assert error <= most, f"the mean error is {error:.3g}, and TFLite's {self.their_error:.3g}"


def aborts_tflite(folder, form):
    """Some of TFLite's checks on scales end the process, so a child tries the model first."""

    def attempt():
        faulthandler.disable()
        with suppress(RuntimeError, ValueError):
            Exact(folder, form)

    child = multiprocessing.get_context("fork").Process(target=attempt)
    child.start()
    child.join()
    return child.exitcode < 0


def has_finite_scales(path):
    described = [tensor.quantization for tensor in unpack(path.read_bytes()).subgraphs[0].tensors]
    return all(np.isfinite(q.scale).all() for q in described if q and q.scale is not None)


def gather(seeds, form, served, left_out):
    """The trial of each seed whose model TensorFlow makes and runs. Those are put in `served`."""
    trials = {}
    for seed in seeds:
        folder = converted(seed)
        if (folder / f"{form}.refused").exists():
            left_out["the converter refuses"].append(seed)
            continue
        if not has_finite_scales(folder / f"{form}.tflite"):
            left_out["the converter writes scales that are not finite"].append(seed)
            continue
        if form in CALIBRATED and aborts_tflite(folder, form):
            left_out["TFLite aborts"].append(seed)
            continue
        try:
            trials[seed] = (DynamicRange if form == "dynamic" else Exact)(folder, form)
        except (RuntimeError, ValueError) as error:
            left_out[
                f"TFLite refuses: {str(error).splitlines()[0].partition('Node')[0][:120]}"
            ].append(seed)
            continue
        (served / f"{seed}.tflite").write_bytes((folder / f"{form}.tflite").read_bytes())
    return trials


@pytest.mark.parametrize("form", FORMS)
def test_matches_tflite(seeds, form, tmp_path, capsys):
    left_out, notes, faults = defaultdict(list), Counter(), {}
    trials = gather(seeds, form, tmp_path, left_out)
    for path in PATHS:
        with Daemon("--models", tmp_path, *path.flags) as daemon:
            for seed, trial in trials.items():
                try:
                    trial.check(
                        lambda *request, seed=seed: daemon.infer(str(seed), *request), notes
                    )
                except AssertionError as error:
                    faults.setdefault(seed, f"seed {seed}, {path}: {str(error).splitlines()[0]}")

    with capsys.disabled():
        print(f"\n{form}: {len(trials) - len(faults)} of {len(seeds)} networks match")
        for reason, which in left_out.items():
            print(f"  {reason}: seeds {which}")
        for note, count in notes.items():
            print(f"  {note}: {count} requests")
    assert not faults, "\n".join([f"the models are in {tmp_path}", *faults.values()])
    # One seed, replayed, may well be among the few that prove nothing.
    telling = sum(trial.is_telling() for trial in trials.values())
    assert telling >= len(seeds) * 3 // 4, "too few networks tell one input from another"
