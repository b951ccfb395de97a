"""Stacks of recurrent layers."""

from tests.paddle.case import ints, op, real, weight

GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}
STEPS, BATCH, FEATURES, UNITS = 6, 3, 5, 7


def rnn(mode, layers=1, directions=1, **more_inputs):
    sums, cells = GATES[mode] * UNITS, layers * directions
    widths = [FEATURES if cell < directions else directions * UNITS for cell in range(cells)]
    shapes = [(sums, width) for first in widths for width in (first, UNITS)] + [(sums,)] * 2 * cells
    weights = [weight(*shape, low=-0.5, high=0.5, seed=i) for i, shape in enumerate(shapes)]
    states = [real(cells, BATCH, UNITS, seed=i) for i in range(2 if mode == "LSTM" else 1)]
    inputs = {"Input": real(STEPS, BATCH, FEATURES), "PreState": states, "WeightList": weights}
    return op(
        "rnn",
        inputs | more_inputs,
        "Out State",
        len(states),
        mode=mode,
        num_layers=layers,
        is_bidirec=directions == 2,
        input_size=FEATURES,
        hidden_size=UNITS,
        is_test=True,
    )


CASES = {
    **{f"rnn_{mode}": rnn(mode) for mode in GATES},
    **{f"rnn_{mode}_stacked": rnn(mode, layers=2, directions=2) for mode in GATES},
    **{f"rnn_{mode}_lengths": rnn(mode, 2, 2, SequenceLength=ints(6, 1, 4)) for mode in GATES},
}
