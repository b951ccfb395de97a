"""Each allocation fails in turn while images are decoded and resized, the libraries' own too."""

import pytest

from tests.faults.sweeps import EVERY_ALLOCATION, EVERY_CALLER, subject, sweep
from tests.images.networks import DECODE, json_body, write
from tests.support.image_files import every_kind

KINDS = ["JPEG: CMYK, progressive and turned", "PNG: interlaced and turned"]


@pytest.mark.parametrize(
    "kernels", ["optimized", pytest.param("reference", marks=pytest.mark.full)]
)
def test_images(tmp_path, full, kernels):
    steps = [DECODE, ("resize_image", {"size": [5, 7]}), ("normalize_image", {})]
    requests = [json_body(every_kind()[kind]) for kind in KINDS]
    subjects = [subject(write(tmp_path / "network", *steps), *requests)]
    assert sweep(subjects, EVERY_ALLOCATION if full else EVERY_CALLER, kernels) == []
