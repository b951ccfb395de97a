"""A published recognizer reads what is written."""

from itertools import groupby

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support.paths import PATHS

TEXT = "Hello World 42"
BLANK, SPACE = 0, 96  # the classes from 1 on are ASCII from "0" on


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_ppocr_reads_a_rendered_line(serve, models_dir, path):
    line = Image.new("RGB", (200, 32), "white")
    ImageDraw.Draw(line).text((6, 1), TEXT, fill="black", font=ImageFont.load_default(24))
    pixels = np.asarray(line, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1
    daemon = serve(f"model={models_dir / 'paddle/ppocr_rec_en_v2'}", *path.flags)

    (scores,) = daemon.infer("model", {"x": pixels}).values()

    classes = [label for label, _ in groupby(scores[0].argmax(axis=1)) if label != BLANK]
    assert (
        "".join(" " if label == SPACE else chr(ord("0") + label - 1) for label in classes) == TEXT
    )
