"""Each recipe, from its download to its answer."""

import json
import os
import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support.cli import NNSERVD, PATIENCE_SECONDS, ROOT, environment


@pytest.fixture
def cook(tmp_path):
    def run(name, *arguments, status=0, **variables):
        result = subprocess.run(
            [ROOT / "examples" / name / "run", *arguments],
            cwd=tmp_path,
            env=environment({"NNSERVD": str(NNSERVD), "BUILD": f"{tmp_path}/a build", **variables}),
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert result.returncode == status, result.stderr
        return result

    return run


def require_hub(repository, full):
    """Only --full holds the hub's outage against us."""
    url = f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co')}/{repository}/resolve/main"
    probe = ["curl", "--fail", "--silent", "--location", "--max-time", "20", f"{url}/config.json"]
    if not full and subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip(f"{repository} cannot be fetched")


@pytest.mark.downloads
def test_resnet50_sees_a_cat_and_names_the_cause_of_a_refusal(cook, full):
    require_hub("microsoft/resnet-50", full)
    (best,) = json.loads(cook("photo").stdout)["top"]
    assert {entry["label"] for entry in best[:3]} == {
        "Egyptian cat",
        "tabby, tabby cat",
        "tiger cat",
    }

    again = cook("photo", ROOT / "LICENSE", status=1).stderr
    assert "expected a JPEG or PNG image" in again
    assert "Fetching" not in again


@pytest.mark.downloads
def test_minilm_finds_the_sentence_that_means_the_same(cook, full):
    require_hub("Xenova/all-MiniLM-L6-v2", full)
    lines = cook("embeddings").stdout.splitlines()
    itself, kitten, rates = (float(line.split()[0]) for line in lines)
    assert itself == 1
    assert kitten > 0.6
    assert abs(rates) < 0.1


def test_a_download_that_is_another_file_is_not_used(cook, tmp_path):
    file = tmp_path / "hub/microsoft/resnet-50/resolve/main/model.safetensors"
    file.parent.mkdir(parents=True)
    file.write_text("other weights")
    for _ in range(2):
        error = cook("photo", status=1, HF_ENDPOINT=(tmp_path / "hub").as_uri()).stderr
        assert "is not the file that this recipe was written for" in error


def test_ppocr_reads_a_line(cook, models_dir, tmp_path):
    model = models_dir / "paddle/ppocr_rec_en_v2"
    assert cook("text-line", model).stdout == "Served in 42 milliseconds\n"

    image = Image.new("RGB", (150, 44), "white")
    ImageDraw.Draw(image).text((6, 2), "2001", "navy", ImageFont.load_default(34))
    image.crop((0, 0, 92, 44)).save(tmp_path / "own.jpg")
    (tmp_path / "dictionary.txt").write_bytes("零\r\n一\r\n二\r\n".encode())
    assert cook("text-line", model, "own.jpg", "dictionary.txt").stdout == "二零零一\n"
