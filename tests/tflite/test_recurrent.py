"""Recurrent layers over several calls: against TFLite, or Micro for what only that runs."""

from contextlib import ExitStack
from functools import partial
from itertools import islice

import numpy as np
import pytest

from tests.support.agreement import assert_agrees, disagreement
from tests.support.daemon import Daemon
from tests.support.paths import PATHS
from tests.support.protocol import json_request
from tests.support.tensors import DTYPES
from tests.support.tflite_oracle import Micro, Oracle
from tests.tflite.recurrent_models import Layer, write
from tests.tflite.streams import Stream, noise

CALLS = 6
SEQUENCE_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
FEATURES = [
    (),
    ("time_major", "clips"),
    ("coupled",),
    ("peepholes", "clips"),
    ("coupled", "peepholes"),
    ("projection",),
    ("norm",),
    ("coupled", "norm", "projection", "clips"),
    ("peepholes", "norm", "projection", "time_major"),
]
LAYERS = [
    *(Layer(SEQUENCE_LSTM, kind, has) for kind in ("float", "int8") for has in FEATURES),
    *(Layer(SEQUENCE_LSTM, "int8", has, batch=1, units=32) for has in ((), ("norm",))),
    *(Layer(SEQUENCE_LSTM, "16x8", has, units=n) for has in FEATURES[:2] for n in (5, 11, 40)),
    *(Layer(SEQUENCE_LSTM, activation=name) for name in ("RELU", "RELU6", "RELU_N1_TO_1")),
    *(Layer(SEQUENCE_LSTM, "hybrid", has) for has in ((), ("projection", "norm"))),
    Layer(SEQUENCE_LSTM, has=("diagonal",)),
    *(Layer("LSTM", kind, has) for kind in ("float", "int8") for has in ((), FEATURES[-2])),
    *(
        Layer(f"BIDIRECTIONAL_SEQUENCE_{cell}", has=has)
        for cell in ("LSTM", "RNN")
        for has in ((), ("time_major", "merged"))
    ),
    Layer("BIDIRECTIONAL_SEQUENCE_LSTM", has=("peepholes", "projection", "clips")),
    Layer("RNN", activation="RELU"),
    Layer("RNN", "hybrid"),
    *(Layer("UNIDIRECTIONAL_SEQUENCE_RNN", has=has) for has in ((), ("time_major",))),
    *(
        Layer("SVDF", kind, has, "RELU")
        for kind in ("float", "hybrid", "int8", "narrow")
        for has in ((), ("rank",), ("tap",))
    ),
    *(Layer("SVDF", activation=name) for name in ("NONE", "TANH")),
]


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recurrent")
    for number, layer in enumerate(LAYERS):
        write(layer).save(folder / f"layer{number}.tflite")
    with ExitStack() as stack:
        yield [stack.enter_context(Daemon("--models", folder, *path.flags)) for path in PATHS]


@pytest.mark.parametrize("layer", LAYERS, ids=str)
def test_layer(daemons, layer):
    """We widen a hybrid layer's weights and keep its input, so its oracle is its twin in floats."""
    model = write(layer, dequantized=layer.kind == "hybrid")
    oracle = Micro(model) if layer.kind in ("16x8", "narrow") else Oracle(model)
    streams = [Stream(daemon, f"layer{LAYERS.index(layer)}") for daemon in daemons]
    (declared,) = daemons[0].get(streams[0].model).expect(200).json()["inputs"]
    random = np.random.default_rng(0)
    inputs = [
        {"x": noise(random, declared["shape"], DTYPES[declared["datatype"]])} for _ in range(CALLS)
    ]
    answers = [oracle.run(given) for given in inputs]
    for stream in streams:
        for call, given in enumerate(inputs):
            assert_agrees(stream.run(given), answers[call], unlike=answers[call - 1])
    if "tap" not in layer.has:
        afresh = daemons[0].post(f"{streams[0].model}/infer", json_request(inputs[1])).outputs()
        assert disagreement(afresh["y0"], answers[1]["y0"]), "the state made no difference"


def faults(graph):
    """Each changes one operand of the layer, or leaves it out."""
    inputs = graph.table.operators[0].inputs
    for place, index in enumerate(inputs):
        if index < 0:
            yield partial(inputs.__setitem__, place, 1)
            continue
        tensor = graph.table.tensors[index]
        yield partial(inputs.__setitem__, place, -1)
        yield partial(setattr, tensor, "shape", tensor.shape[1:])
        yield partial(setattr, tensor, "shape", [*tensor.shape[:-1], tensor.shape[-1] - 1])
        yield partial(setattr, tensor, "quantization", None)


@pytest.mark.parametrize(
    "layer",
    [
        *(Layer(SEQUENCE_LSTM, kind, FEATURES[-1]) for kind in ("float", "int8")),
        Layer(SEQUENCE_LSTM, has=("coupled", "peepholes")),
        Layer("BIDIRECTIONAL_SEQUENCE_RNN"),
        *(Layer("SVDF", kind, ("rank",), "RELU") for kind in ("float", "int8")),
    ],
    ids=str,
)
def test_a_bad_operand_gets_an_answer_or_an_error_that_names_its_place(serve, tmp_path, layer):
    count = len(list(faults(write(layer).main)))
    for number in range(count):
        model = write(layer)
        next(islice(faults(model.main), number, None))()
        model.save(tmp_path / f"m{number}.tflite")
    daemon = serve("--models", tmp_path)
    answers = [daemon.post(f"/v2/models/m{number}/profile?runs=1") for number in range(count)]
    errors = [answer.expect(400).json()["error"] for answer in answers if answer.status != 200]
    assert len(errors) > count / 2
    assert [text for text in errors if layer.operator not in text and "tensor" not in text] == []
