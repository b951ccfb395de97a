"""Each allocation fails in turn, as in tests/faults/test_models.py, and while requantizing too."""

import numpy as np
import pytest

from tests.faults.sweeps import EVERY_ALLOCATION, EVERY_CALLER, EVERY_PATH, subject, sweep
from tests.support.tflite_writer import Model, pack
from tests.tflite import recurrent_models, samples, test_recurrent, test_state
from tests.tflite.cases import CASES
from tests.tflite.integer_sweeps import SWEEPS, build_sweep
from tests.tflite.requantize import test_operators as requantized

TYPES = {0: "float32", 2: "int32", 3: "uint8", 4: "int64", 6: "bool", 7: "int16", 9: "int8"}


def subjects_of(folder, models):
    """Each model gets ones for its inputs, twice, so that the second run reads a state."""
    for number, model in enumerate(models):
        table = model.table if isinstance(model, Model) else model
        file = folder / f"{number}.tflite"
        file.write_bytes(pack(table))
        graph = table.subgraphs[0]
        tensors = [graph.tensors[index] for index in graph.inputs]
        inputs = {x.name: np.ones(x.shape, TYPES[x.type]) for x in tensors}
        yield subject(file, inputs, inputs)


def test_small_models(tmp_path, full):
    models = [
        samples.dense(samples.sparse),
        samples.looping(),
        test_state.branching(),
        requantized.INT16_ARITHMETIC[0].build(),
        requantized.WRAPPED[0].build(),
    ]
    subjects = list(subjects_of(tmp_path, models))
    refused = sweep(subjects, EVERY_ALLOCATION if full else EVERY_CALLER)
    in_floats = ["0.tflite", "1.tflite", "2.tflite"]
    assert [(model, use) for model, use, _ in refused] == [(m, "requantize") for m in in_floats]


@pytest.mark.full
def test_operators(tmp_path):
    subjects = [
        subject(case.write().save(tmp_path / f"{name}.tflite"), case.inputs)
        for name, case in CASES.items()
    ]
    sweep(subjects, EVERY_PATH)


@pytest.mark.full
def test_quantized_operators(tmp_path):
    built = {name: build_sweep(name) for name in SWEEPS}
    subjects = [
        subject(each.model.save(tmp_path / f"{name}.tflite"), each.inputs)
        for name, each in built.items()
    ]
    sweep(subjects, EVERY_CALLER)


@pytest.mark.full
def test_state_and_requantizing(tmp_path):
    cases = [*requantized.INT16_ARITHMETIC, *requantized.WRAPPED, *requantized.ON_INTEGERS]
    models = [
        *(case.build() for case in cases),
        *map(recurrent_models.write, test_recurrent.LAYERS),
        test_state.swapping(),
        test_state.looping(),
        samples.residual_blocks(),
    ]
    sweep(list(subjects_of(tmp_path, models)), EVERY_PATH)
