import numpy as np

from tests.onnx.sweeps.node import Node, combinations, f32, i64, integers, reals, specification

SIZES = dict(zip("abcdijkB", [2, 3, 4, 5, 3, 4, 6, 2], strict=True))
EQUATIONS = """
    ij->ji  ij->  ij->j  ii->i  ii  iji->ji  ij,jk  ij,kj->ki  i,i  i,j->ij  ij,ij->ij  ij,j->i
    aij,ajk->aik  abid,abjd->abij  aibd,ajbd->abij  abc,cdk->abdk  abcd,cdk->kab  ij,jk,kd->id
    iij,jkk->i  ab,cd->  ja,Bj  ,ij->ji  ai,aj,ak->ijk  ...ij,...jk->...ik  i...,i...->...
    ...i,ij->j...  ...ii->...i  a...b
"""


def einsum(equation, *inputs):
    answer = np.einsum(equation, *inputs)
    return Node("Einsum", list(inputs), {"equation": equation}, oracle=lambda *_: [answer])


def algebra():
    for equation in EQUATIONS.split():
        terms = equation.partition("->")[0].replace("...", "Bd").split(",")
        yield einsum(equation, *(reals(*map(SIZES.get, term)) for term in terms))
    yield einsum("...ij, ...jk -> ...ik", reals(5, 1, 2, 3), reals(4, 3, 2))
    yield einsum("ijk,jk->i", reals(2, 1, 3), reals(4, 3))
    yield einsum("ij,jk->ik", integers(-9, 9, 3, 4), integers(-9, 9, 4, 2))
    yield einsum("ij,jk->ik", reals(2, 0), reals(0, 3))
    yield einsum("abj,jk->abk", reals(2, 0, 3), reals(3, 4))
    x, matrices, routes, bias = reals(5, 7), reals(3, 7, 300), integers(0, 3, 5, 2), reals(3, 300)
    routed = np.einsum("mk,mskn->msn", x, matrices[routes]) + bias[routes]
    for transposed, stored in enumerate([matrices, matrices.swapaxes(1, 2).copy()]):
        inputs = [x, stored, routes, bias]
        yield Node("GroupedMatMul", inputs, {"transB": transposed}, 29, oracle=lambda *_: [routed])
    singular = f32([[0, 1, 2], [0, 3, 4], [0, 5, 7]])
    for x in (reals(2, 3, 6, 6), reals(1, 1), singular, singular + f32(np.eye(3))[::-1]):
        yield Node("Det", [x])


def totals():
    for chosen in combinations(exclusive=[0, 1], reverse=[0, 1]):
        for x in (reals(3, 4, 5), integers(-(2**60), 2**60, 3, 4, 5)):
            yield Node("CumSum", [x, i64(-2)], chosen)
        yield Node("CumProd", [integers(1, 5, 3, 4), i64(1)], chosen, opset=26)
    extremes = f32([[-np.inf, -np.inf, 900, 901], [1, np.inf, np.inf, np.nan]])
    yield Node("LogCumSumExp", [extremes], {"axis": 1}, opset=29, oracle=specification)


def spectra():
    for length in (None, 1, 5, 16, 100):
        given = None if length is None else i64(length)
        real, both = reals(2, 12, 3, 1), reals(2, 12, 3, 2)
        for x, inverse, one_sided in (
            (real, 0, 0),
            (real, 0, 1),
            (both, 0, 0),
            (both, 1, 0),
            (both, 1, 1),
        ):
            direction = {"inverse": inverse, "onesided": one_sided}
            yield Node("DFT", [x, given, i64(1)], direction, oracle=specification)
    yield Node("DFT", [reals(2, 6, 8, 2)], {"axis": 2}, opset=17)
    yield Node("DFT", [reals(2, 6, 8, 1)])
    yield Node("STFT", [reals(2, 1000, 1), i64(160), reals(400)])
    yield Node("STFT", [reals(2, 50), i64(7), None, i64(16)])
    yield Node(
        "STFT", [reals(2, 50, 2), i64(7), reals(9), i64(9)], {"onesided": 0}, oracle=specification
    )
    for chosen in combinations(periodic=[0, 1], output_datatype=[1, 11]):
        for window in ("HannWindow", "HammingWindow", "BlackmanWindow"):
            yield Node(window, [i64(11)], chosen)
    for bands, length, low, high in ((80, 400, 0, 8000), (13, 512, 300, 3400)):
        yield Node("MelWeightMatrix", [i64(bands), i64(length), i64(16000), f32(low), f32(high)])


NODES = [*algebra(), *totals(), *spectra()]

X = reals(2, 3)
BAD_NODES = {
    "3 subscripts do not fit": Node("Einsum", [X], {"equation": "ijk->i"}),
    "need 2 cells on axis 1": Node("Einsum", [X], {"equation": "ii->i"}),
    "do not broadcast": Node("Einsum", [X, X], {"equation": "ij,jk"}),
    "index 1 is outside axis 0": Node(
        "GroupedMatMul", [X, reals(1, 3, 2), i64([[0], [1]])], opset=29
    ),
    "the group index -1 is below 0": Node(
        "GroupedMatMul", [X, reals(1, 3, 2), i64([[0], [-1]])], opset=29
    ),
    "expected square matrices": Node("Det", [X]),
    "has no axis 2": Node("CumSum", [X, i64(2)]),
    "cannot have the length 0": Node("DFT", [reals(1, 4, 1), i64(0)]),
    "by zero": Node("STFT", [reals(1, 9, 1), i64(0), reals(4)]),
    "does not fit a sample rate": Node(
        "MelWeightMatrix", [i64(4), i64(16), i64(100), f32(0), f32(900)]
    ),
}
