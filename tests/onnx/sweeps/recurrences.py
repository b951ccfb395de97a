import numpy as np

from tests.onnx.sweeps.node import Node, combinations, reals, specification

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
STEPS, BATCH, FEATURES, UNITS = 5, 4, 3, 6
LENGTHS = np.array([5, 1, 0, 3], np.int32)


def layer(kind, *, given=8, lengths=None, oracle=None, **attributes):
    """A node with its first `given` inputs."""
    ways, sums = 1 + (attributes.get("direction") == "bidirectional"), GATES[kind] * UNITS
    weights = [reals(ways, sums, FEATURES), reals(ways, sums, UNITS, spread=0.3)]
    x, states = reals(STEPS, BATCH, FEATURES), [reals(ways, BATCH, UNITS) for _ in range(2)]
    if attributes.get("layout"):
        x, *states = (tensor.swapaxes(0, 1).copy() for tensor in (x, *states))
    inputs = [x, *weights, reals(ways, 2 * sums), lengths, *states, reals(ways, 3 * UNITS)]
    is_lstm = kind == "LSTM"
    inputs = inputs[: min(given, 8 if is_lstm else 6)]
    return Node(
        kind, inputs, {"hidden_size": UNITS} | attributes, outputs=2 + is_lstm, oracle=oracle
    )


def layers():
    for kind in GATES:
        directions = ["forward", "reverse", "bidirectional"]
        for chosen in combinations(direction=directions, lengths=[None, LENGTHS]):
            yield layer(kind, **chosen)
        yield layer(kind, given=3)
        yield layer(kind, clip=0.4)
        # ONNX Runtime has no batch-first layout.
        yield layer(kind, given=4, layout=1, oracle=specification)
    yield layer("GRU", linear_before_reset=1, direction="bidirectional", lengths=LENGTHS)
    yield layer("LSTM", input_forget=1)


def activations():
    both = {"direction": "bidirectional"}
    yield layer("RNN", activations=["Relu", "Softsign"], **both)
    yield layer(
        "GRU",
        activations=["HardSigmoid", "Softplus"],
        activation_alpha=[0.3],
        activation_beta=[0.4],
    )
    yield layer(
        "LSTM",
        activations=["Sigmoid", "ScaledTanh", "Elu", "Softsign", "LeakyRelu", "Affine"],
        activation_alpha=[1.5, 0.7, 0.2, 0.5],
        activation_beta=[0.6, 0.1],
        **both,
    )
    yield layer("GRU", activations=["Sigmoid", "ThresholdedRelu"], activation_alpha=[0.5])


NODES = [*layers(), *activations()]

BAD_NODES = {
    "for the recurrent weights": Node("GRU", [reals(2, 1, 3), reals(1, 6, 3), reals(1, 6, 5)]),
    "for the lengths": layer("LSTM", lengths=LENGTHS[:2]),
    "the length 6 is above 5": layer("GRU", lengths=LENGTHS + 1),
    "the length -1 is below 0": layer("RNN", lengths=LENGTHS - 1),
}
