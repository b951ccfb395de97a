"""Attention, and the fused operators that ONNX Runtime's optimizers write."""

import numpy as np

from tests.onnx.sweeps.node import Node, combinations, integers, reals, specification

BATCH, HEADS, QUERIES, PAST = 2, 4, 3, 5


def microsoft(type, inputs, attributes=None, **options):
    return Node(type, inputs, attributes or {}, domain="com.microsoft", **options)


def flags(*shape, dtype=np.int32):
    """The first key is always kept."""
    mask = integers(0, 2, *shape, dtype=dtype)
    mask[..., 0] = 1
    return mask


def attentions():
    for c in combinations(key_heads=(1, 2, 4), past=(0, PAST), mask=(None, bool, float)):
        heads, keys = c["key_heads"], c["past"] + QUERIES
        masks = {
            None: None,
            bool: flags(QUERIES, keys, dtype=bool),
            float: reals(BATCH, 1, QUERIES, keys),
        }
        new = [reals(BATCH, QUERIES, size) for size in (HEADS * 8, heads * 8, heads * 6)]
        past = [reals(BATCH, heads, PAST, size) for size in (8, 6)] if c["past"] else []
        attributes = {"q_num_heads": HEADS, "kv_num_heads": heads, "is_causal": heads % 2}
        inputs = [*new, masks[c["mask"]], *past]
        yield Node("Attention", inputs, attributes, opset=23, outputs=3 if past else 1)

    heads = [reals(BATCH, HEADS, length, 8) for length in (QUERIES, 7, 7)]
    for mode in range(4):
        attributes = {"softcap": 1.5, "scale": 0.7, "qk_matmul_output_mode": mode}
        inputs = [*heads, reals(QUERIES, 7)]
        yield Node("Attention", inputs, attributes, opset=24, outputs=4)
    for attributes in ({}, {"is_causal": 1}, {"left_window_size": 1, "right_window_size": 2}):
        inputs = [*heads, reals(QUERIES, 6), None, None, np.array([2, 6])]
        yield Node("Attention", inputs, attributes, opset=25, oracle=specification)


def blind_and_poisoned_rows():
    """A query that sees no key gets zeros, and one that holds NaN keeps it."""
    heads = [reals(1, 2, length, 8) for length in (QUERIES, 7, 7)]
    heads[0][0, 1, 2, 0] = np.nan
    seen = flags(QUERIES, 7, dtype=bool)
    seen[0] = False
    for mask in (None, seen, np.where(seen, 0, -np.inf).astype(np.float32)):
        yield Node("Attention", [*heads, mask], opset=23, oracle=specification)


def microsoft_rotations():
    for c in combinations(interleaved=(0, 1), rotary_embedding_dim=(0, 4)):
        half = (c["rotary_embedding_dim"] or 8) // 2
        attributes = {**c, "num_heads": HEADS if c["rotary_embedding_dim"] else 0}
        for x, positions in [
            (reals(BATCH, HEADS, QUERIES, 8), integers(0, 9, BATCH, QUERIES)),
            (reals(BATCH, QUERIES, HEADS * 8), integers(0, 9, BATCH, QUERIES)),
            (reals(BATCH, QUERIES, HEADS * 8), np.array([4])),
        ]:
            inputs = [x, positions, reals(9, half), reals(9, half)]
            yield microsoft("RotaryEmbedding", inputs, attributes)


def group_query(lengths, new, buffer, *, packed=False, turned=0, **attributes):
    """Sequences that end at `lengths` after `new` tokens, with room for `buffer` in their past."""
    batch, size = len(lengths), 32
    heads = [reals(batch, new, count * size, spread=0.5) for count in (HEADS, 2, 2)]
    past = [None if buffer is None else reals(batch, 2, buffer, size) for _ in range(2)]
    inputs = [
        *([np.concatenate(heads, axis=2), None, None] if packed else heads),
        *past,
        np.array(lengths, np.int32) - 1,
        np.array(max(lengths), np.int32),
        *([reals(12, turned // 2), reals(12, turned // 2)] if turned else []),
    ]
    attributes |= {"num_heads": HEADS, "kv_num_heads": 2, "do_rotary": int(turned > 0)}
    return microsoft("GroupQueryAttention", inputs, attributes, outputs=3)


def group_queries():
    prompts = [([4, 4], 4, None), ([4, 4], 4, 0), ([4, 2], 4, 0)]
    for step in (*prompts, ([6, 6], 1, 5), ([6, 3], 1, 5), ([8], 3, 5), ([4, 6], 1, 9)):
        yield group_query(*step)
        if min(step[0]) >= step[1]:
            yield group_query(*step, packed=True, turned=32, local_window_size=2)
            yield group_query(*step, turned=16, rotary_interleaved=1, softcap=1.5, scale=0.3)


def rotations():
    for c in combinations(interleaved=(0, 1), rotary_embedding_dim=(0, 4)):
        half = (c["rotary_embedding_dim"] or 8) // 2
        tables = [reals(9, half), reals(9, half), integers(0, 9, BATCH, QUERIES)]
        yield Node("RotaryEmbedding", [reals(BATCH, HEADS, QUERIES, 8), *tables], c, opset=23)
        tables = [reals(BATCH, QUERIES, half), reals(BATCH, QUERIES, half)]
        inputs = [reals(BATCH, QUERIES, HEADS * 8), *tables]
        yield Node("RotaryEmbedding", inputs, {**c, "num_heads": HEADS}, opset=23)


def paddings(keys):
    return [None, np.array([keys, 2], np.int32), flags(BATCH, keys), flags(BATCH, QUERIES, keys)]


def self_attentions():
    x, weights = reals(BATCH, QUERIES, 24), [reals(24, 72, spread=0.3), reals(72)]
    for c in combinations(past=(0, PAST), unidirectional=(0, 1)):
        past = reals(2, BATCH, HEADS, PAST, 6) if c["past"] else None
        attributes = {"num_heads": HEADS, "unidirectional": c["unidirectional"]}
        for mask in paddings(c["past"] + QUERIES):
            inputs = [x, *weights, mask, past]
            yield microsoft("Attention", inputs, attributes, outputs=2 if c["past"] else 1)
    inputs = [x, *weights, flags(BATCH, QUERIES), None, reals(1, HEADS, QUERIES, QUERIES)]
    attributes = {"qkv_hidden_sizes": [16, 16, 40], "scale": 0.4, "mask_filter_value": -2.0}
    yield microsoft("Attention", inputs, {"num_heads": HEADS, **attributes})


def multi_head_attentions():
    attributes = {"num_heads": HEADS}
    queries, cross = reals(BATCH, QUERIES, 24), [reals(BATCH, 7, 24), reals(BATCH, 7, 16)]
    for mask in paddings(7):
        inputs = [queries, *cross, reals(64), mask, reals(BATCH, HEADS, QUERIES, 7)]
        yield microsoft("MultiHeadAttention", inputs, attributes)
    cached = [reals(BATCH, HEADS, PAST, 6), reals(BATCH, HEADS, PAST, 6)]
    yield microsoft("MultiHeadAttention", [queries, *cached], attributes)
    attributes = {**attributes, "unidirectional": 1}
    for length in (1, QUERIES):
        inputs = [*(reals(BATCH, length, 24) for _ in range(3)), None, None, None, *cached]
        yield microsoft("MultiHeadAttention", inputs, attributes, outputs=3)


def normalizations():
    x, row = reals(BATCH, QUERIES, 20), [reals(20) for _ in range(3)]
    for skip in (reals(*x.shape), reals(QUERIES, 20)):
        yield microsoft("SkipLayerNormalization", [x, skip, row[0]])
        yield microsoft("SkipSimplifiedLayerNormalization", [x, skip, row[0]])
    with_sum = {"attributes": {"epsilon": 0.1}, "outputs": 2, "unnamed": (1, 2)}
    yield microsoft("SkipLayerNormalization", [x, reals(*x.shape), *row], **with_sum)
    yield microsoft("SkipSimplifiedLayerNormalization", [x, reals(*x.shape), *row[:2]], **with_sum)
    yield Node("SimplifiedLayerNormalization", [x, row[0]], {"epsilon": 0.1})

    tokens, segments, positions = (integers(0, n, BATCH, 6, dtype=np.int32) for n in (30, 2, 9))
    tables = [reals(30, 20), reals(9, 20), reals(2, 20)]
    inputs = [tokens, segments, *tables, *row[:2], flags(BATCH, 6), positions]
    yield microsoft("EmbedLayerNormalization", inputs, {"epsilon": 0.1}, outputs=3)
    inputs = [tokens, None, *tables[:2], None, *row[:2]]
    yield microsoft("EmbedLayerNormalization", inputs, outputs=2)


def activations():
    x, bias = reals(BATCH, 19, spread=3), reals(19)
    yield microsoft("Gelu", [x])
    yield microsoft("BiasGelu", [x, bias])
    yield microsoft("FastGelu", [x])
    yield microsoft("FastGelu", [x, bias])
    yield microsoft("QuickGelu", [x])
    yield microsoft("QuickGelu", [x], {"alpha": 0.5})


def products():
    parameters = {"Relu": [], "Tanh": [], "Sigmoid": [], "LeakyRelu": [0.2]}
    for activation, given in {**parameters, "HardSigmoid": [0.3, 0.4], "Clip": [-1.0, 2.0]}.items():
        inputs = [reals(1, 3, 5, 5), reals(4, 3, 3, 3, spread=0.3), reals(4), reals(1, 4, 5, 5)]
        listed = {"activation_params": given} if given else {}
        yield microsoft("FusedConv", inputs, {"activation": activation, "pads": [1] * 4, **listed})
        if activation != "Clip":
            named = dict(zip(("activation_alpha", "activation_beta"), given, strict=False))
            attributes = {"activation": activation, "transB": 1, "alpha": 0.5, **named}
            yield microsoft("FusedGemm", [reals(3, 5), reals(4, 5), reals(4)], attributes)
    for c in combinations(transA=(0, 1), transB=(0, 1)):
        yield microsoft("FusedMatMul", [reals(2, 5, 5), reals(5, 5)], {**c, "alpha": 0.5})
    for c in combinations(transA=(0, 1), transBatchA=(0, 1), transBatchB=(0, 1)):
        yield microsoft("FusedMatMul", [reals(3, 3, 3, 3), reals(3, 3, 3, 2)], c)


NODES = [
    *attentions(),
    *rotations(),
    *self_attentions(),
    *multi_head_attentions(),
    *normalizations(),
    *activations(),
    *products(),
    *blind_and_poisoned_rows(),
    *microsoft_rotations(),
    *group_queries(),
]

SEQUENCE = reals(BATCH, QUERIES, 8)
BAD_NODES = {
    "the past length -1 is below 0": group_query([2, 8], 3, 5),
    "index 9 is outside": Node(
        "RotaryEmbedding",
        [SEQUENCE, reals(9, 4), reals(9, 4), np.full((BATCH, QUERIES), 9)],
        {"num_heads": 1},
        opset=23,
    ),
}
