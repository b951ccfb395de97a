"""Texts for each reader in targets/settings.c, also as Windows saves them."""

import json
import re

import numpy as np

from tests.fuzz.seeds.parts import BORDER
from tests.support.cli import ROOT
from tests.support.protocol import json_request

SOURCES = [
    "server/settings/*.c",
    "server/service/model_config*.c",
    "server/service/operation.c",
    "server/access/keys.c",
]
INI, OPTIONS, KEYS, MODEL_CONFIG, LABELS = range(5)

SOME_LABELS = "tabby, cat\n\n \n\t层 🐈 \r\n"
SECTIONS = """; a comment
listen = [::1]:80 # another
MAX_BODY_BYTES: 2 M
[model b]
max-batch = 8
[model a]
batch-delay-us = 100
"""
CONFIGS = [
    """name: "m" platform: 'onnxruntime_onnx' max_batch_size: 0x8  # a comment
input [{name: "x", data_type: TYPE_FP32, dims: [6] reshape {shape: [2, 3]}},
       <name: "n" data_type: TYPE_INT64 dims: 1 reshape: {shape: []} optional: false>]
output {name: "x" data_type: TYPE_FP32 dims: [3, 2] reshape {shape: 2 shape: 3}}
dynamic_batching {max_queue_delay_microseconds: 100 preserve_ordering: true
  default_queue_policy {max_queue_size: 4 default_timeout_microseconds: 9 timeout_action: REJECT}}
version_policy {latest {num_versions: 2}}
""",
    """backend: "onnx" "runtime"; default_model_filename: "a\\x2e\\157nnx"
input {name: "x" data_type: TYPE_FP32 format: FORMAT_NONE dims: [-1, 6] reshape {shape: [-1, 2, 3]}}
output {name: "n" data_type: TYPE_INT64 dims: -1 label_filename: "labels.txt"}
sequence_batching {max_sequence_idle_microseconds: 5000000}
version_policy {specific {versions: [1, 3]}}
instance_group [{count: 2 kind: KIND_CPU}] parameters {key: "k" value {string_value: "v"}}
""",
]


def texts():
    sample = (ROOT / "config/nnservd.ini").read_text()
    settings = re.findall(r"^[;#]? ?([a-z-]+ =.*)", sample, re.MULTILINE)
    yield from (([INI], f"{line}\n") for line in settings)
    yield [INI], SECTIONS
    yield (
        [OPTIONS],
        "shape=x:1x3x224x224\nshape=a:b:\ndepth=2\nruns=20\nformat=text\ntop=5\noutput=y\n",
    )
    yield [KEYS], "# roles\ninfer 0123456789abcdef\n\tinspect short # a comment\nADMIN a\nadmin a\n"
    yield [LABELS], SOME_LABELS
    for inputs in range(3):
        yield from (([MODEL_CONFIG, inputs], config) for config in CONFIGS)


def seeds():
    inputs = {"x": np.zeros((1, 6), np.float32), "n": np.ones((1, 1), np.int64)}
    request = BORDER + json.dumps(json_request(inputs)).encode()
    yield bytes([LABELS]) + SOME_LABELS.encode("utf-16")
    for choices, text in texts():
        for saved in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig")):
            yield bytes(choices) + saved + (request if choices[0] == MODEL_CONFIG else b"")
