"""Each type of step, each refusal, and networks around a plain, a looping and a stateful model."""

from tests.fuzz.seeds.parts import model_input
from tests.networks import steps, test_refusals
from tests.networks.writing import document, model, op
from tests.onnx.texts import DENSE, parse
from tests.server import stateful

SOURCES = ["engine/formats/compose/*.c"]

LOOPING = """g (float[N, 2] x) => (float[N, 2] y) <int64 n = {3}> {
    y = Loop<body = step (int64 i, bool going, float[N, 2] a) => (bool on, float[N, 2] b) {
        on = Identity(going)
        b = Neg(a)
    }>(n, "", x)
}"""
DENSE_PART = parse(DENSE).SerializeToString()
PARTS = [DENSE_PART, parse(LOOPING).SerializeToString(), stateful.history(), stateful.difference(2)]


def around_a_part():
    for name in ("part", "inner", "outer"):
        step = model(name, "x", "y")
        yield document(step)
        yield document(
            {"ops": [step], "name": "list"}, model(name, {"x": "x"}, "z"), outputs=["y", "z"]
        )
        yield document(
            op("mul", ["raw", 2], "x"), step, op("top_k", "y", "v i", k=1), inputs=["raw"]
        )


def seeds():
    for case in steps.CASES.values():
        yield model_input(document(*case.steps).encode(), DENSE_PART)
    for text, _ in test_refusals.REFUSALS:
        if isinstance(text, str):
            yield model_input(text.replace('"wide"', '"part"').encode(), DENSE_PART)
    for part in PARTS:
        yield from (model_input(text.encode(), part) for text in around_a_part())
