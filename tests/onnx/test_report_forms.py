"""Text that fits and lines up, CSV that is safe, and JSON that the docs explain."""

import csv
import fcntl
import io
import json
import os
import re
import struct
import subprocess
import termios
import unicodedata

import numpy as np
import onnx
import pytest

from tests.onnx.test_modules import blocks
from tests.onnx.texts import parse
from tests.support import cli
from tests.support.daemon import Daemon
from tests.support.protocol import json_request

NAMES = [
    "/编码器/层.0/注意力/" + "很长的名字" * 30 + "/乘法",
    "/net/" + "x" * 500,
    "/net/e\N{COMBINING ACUTE ACCENT}\N{ROCKET}/한글",
    "\x1b[2J\r\n\t\N{RIGHT-TO-LEFT OVERRIDE}",
    '=HYPERLINK("a","b")',
    " +1",
    "\N{FULLWIDTH COMMERCIAL AT}SUM(1)",
]
SPOILED = json_request({"x": np.full((1, 8), np.nan, np.float32)})

QUANTIZED = """m (float[n, 2] x) => (float[n, 2] y, float[n, 2] z)
    <float[2] scales = {1, 2}, float scale = {1}, int8 zero = {0}> {
    q = QuantizeLinear(x, scale, zero)  y = DequantizeLinear(q, scale, zero)
    r = QuantizeLinear(x, scales)  s = DequantizeLinear(r, scales)  z = Log(s) }"""
UNSUPPORTED = 'm (float[2] x) => (float[2] y) { y = Gelu<approximate = "odd">(x) }'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    named = blocks()
    for node, name in zip(named.graph.node, NAMES, strict=False):
        node.name = name
    models = {"named": named, "quantized": parse(QUANTIZED), "unsupported": parse(UNSUPPORTED, 20)}
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx")
    return folder


@pytest.fixture(scope="module")
def daemon(folder):
    with Daemon("--models", folder) as daemon:
        yield daemon


def columns(line):
    """The line with one character for each column that it takes in a terminal."""
    shown = (character for character in line if not unicodedata.combining(character))
    return "".join("##" if unicodedata.east_asian_width(c) in "WF" else c for c in shown)


def assert_fits_and_lines_up(text, width):
    assert not [c for c in text if unicodedata.category(c) in ("Cc", "Cf") and c != "\n"]
    lines = [columns(line) for line in text.splitlines()]
    assert max(map(len, lines)) <= width
    rules = [i for i, line in enumerate(lines) if re.fullmatch("-+(  -+)+", line)]
    assert rules
    for place in rules:
        gaps = [i for i, character in enumerate(lines[place]) if character == " "]
        for line in lines[place + 1 :]:
            if not line or line.startswith("The format wide"):
                break
            assert len(line) <= len(lines[place]), line
            assert {line[i] for i in gaps if i < len(line)} == {" "}, line


@pytest.mark.parametrize("width", [60, 61, 80, 120, 200])
def test_text_fits_the_width(folder, tmp_path, width):
    request = tmp_path / "request.json"
    request.write_text(json.dumps(SPOILED))
    for command in ["summary"], ["summary", "--depth=9", "--request", request], ["profile"]:
        text = cli.run(command[0], folder / "named.onnx", *command[1:], "--width", width).stdout
        assert_fits_and_lines_up(text, width)
        assert "乘法" in text


def test_text_fits_the_terminal(folder):
    reader, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 72, 0, 0))
    command = [cli.NNSERVD, "summary", folder / "quantized.onnx"]
    subprocess.run(command, stdout=terminal, check=True, timeout=cli.PATIENCE_SECONDS)
    expected = cli.run(*command[1:], "--width=72").stdout
    with os.fdopen(reader) as shown:
        assert shown.read(len(expected)) == expected != cli.run(*command[1:]).stdout
    os.close(terminal)


@pytest.mark.parametrize("route", ["summary", "profile"])
def test_a_route_fits_120_columns_unless_it_is_wide(daemon, route):
    fitted, wide = (
        daemon.post(f"/v2/models/named/{route}?format={form}", SPOILED).expect(200)
        for form in ("text", "wide")
    )
    assert_fits_and_lines_up(fitted.text, 120)
    assert "The format wide also shows: Inputs" in fitted.text
    assert_fits_and_lines_up(wide.text, 2000)
    assert all(words in wide.text for words in (NAMES[0], NAMES[1], "Inputs"))
    assert wide.headers["Content-Type"] == fitted.headers["Content-Type"]


@pytest.mark.parametrize("query", ["", "&depth=9"])
def test_no_cell_of_the_csv_is_a_formula(daemon, query):
    text = daemon.post(f"/v2/models/named/summary?format=csv{query}", SPOILED).expect(200).text
    heading, *rows = csv.reader(io.StringIO(text))
    assert len(rows) == len(text.splitlines()) - 1
    assert {len(row) for row in rows} == {len(heading)}
    cells = [unicodedata.normalize("NFKC", cell).lstrip() for row in rows for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert {f"'{name}" for name in NAMES[4:]} <= {row[1] for row in rows}


@pytest.mark.parametrize("has_layer", [True, False])
def test_a_model_with_no_kernel_has_every_form(serve, tmp_path, has_layer):
    model = parse("m (float[2] x) => (float[2] y) { y = Identity(x) }")
    if not has_layer:
        del model.graph.node[:]
        model.graph.output[0].name = "x"
    onnx.save(model, tmp_path / "m.onnx")
    daemon, request = serve(tmp_path / "m.onnx"), json_request({"x": np.float32([1, np.nan])})

    def answer(query):
        return daemon.post(f"/v2/models/m/{query}", request).expect(200)

    assert answer("summary?depth=2").json()["findings"][0]["text"].startswith("Input 'x' holds NaN")
    assert "1 NOT FINITE" in answer("summary?format=text").text
    assert answer("profile").json()["by_kernel"] == []
    assert "Nothing stands out" in answer("profile?format=text").text
    assert {event["ph"] for event in answer("profile?format=trace").json()["traceEvents"]} == {"M"}


def fields_of(value):
    if isinstance(value, list):
        return set().union(*map(fields_of, value))
    if not isinstance(value, dict):
        return set()
    return set(value).union(*(fields_of(v) for key, v in value.items() if key != "attributes"))


def test_the_docs_explain_every_field(daemon):
    numbers = json_request({"x": np.float32([[0, 500], [1, 500]])})
    daemon.post("/v2/models/named/infer", SPOILED).expect(200)
    answers = [
        daemon.get("/v2/models/unsupported/summary"),
        daemon.post("/v2/models/quantized/summary", numbers),
        daemon.post("/v2/models/named/summary?depth=9", SPOILED),
        daemon.post("/v2/models/quantized/profile"),
        daemon.post("/v2/models/named/profile"),
        daemon.get("/v2/models/named/profile"),
    ]
    fields = fields_of([answer.expect(200).json() for answer in answers])
    heading = daemon.get("/v2/models/named/summary?format=csv").text.splitlines()[0]
    assert {"reason", "axis", "infinite", "clipped", "operators", "kind", "decode_ns"} <= fields

    documented = re.findall(r"`(\w+)`", (cli.ROOT / "docs/explain.md").read_text())
    assert {*fields, *heading.split(",")} - {*documented} == set()
