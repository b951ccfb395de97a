"""Sequences of requests, for the tests of models with state."""

import numpy as np

from tests.support.protocol import json_request


class Stream:
    """One sequence. Like an interpreter, it keeps its variables from one run to the next."""

    def __init__(self, daemon, model, sequence=1):
        self.daemon = daemon
        self.model = f"/v2/models/{model}"
        self.parameters = {"sequence_id": sequence, "sequence_start": True}

    def post(self, route, inputs, outputs=()):
        body = json_request(inputs, outputs) | {"parameters": self.parameters}
        return self.daemon.post(f"{self.model}/{route}", body).expect(200)

    def run(self, inputs, outputs=()):
        answer = self.post("infer", inputs, outputs).outputs()
        self.parameters["sequence_start"] = False
        return answer


def noise(random, shape, dtype):
    if dtype == np.float32:
        return random.uniform(-1, 1, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
