"""Makes up the parameters of a published program, scaled so that its input still tells."""

import json
import shutil
from pathlib import Path

import numpy as np

from tests.support.legacy_paddle import paddle
from tests.support.paddle_oracle import find_files
from tests.support.paddle_writer import encode_tensor
from tests.support.tensors import Tensor


def _shapes(program: Path) -> dict[str, list[int]]:
    if program.suffix == ".json":
        ops = json.loads(program.read_text())["program"]["regions"][0]["blocks"][0]["ops"]
        return {op["A"][3]: op["O"]["TT"]["D"][1] for op in ops if op["#"] == "p"}
    description = paddle.base.core.ProgramDesc(program.read_bytes())
    stored = [variable for variable in description.block(0).all_vars() if variable.persistable()]
    return {item.name(): item.shape() for item in stored if item.name() not in ("feed", "fetch")}


def _make_up(name: str, shape: list[int], gain: float, random: np.random.Generator) -> Tensor:
    noise = random.standard_normal(shape, np.float32)
    if len(shape) > 1:
        fan_in = shape[0] if len(shape) == 2 else np.prod(shape[1:])
        return noise * np.float32(gain / np.sqrt(fan_in))
    # Paddle names biases b_0, and means and learnt offsets w_1. The rest are scales and variances.
    is_added = ".b_0" in name or ".w_1" in name
    return noise * np.float32(0.02) + np.float32(not is_added)


def complete(published: Path, gain: float, folder: Path) -> Path:
    """Copies the program into `folder`, with weights of deviation gain / sqrt(fan-in)."""
    program, _ = find_files(published)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(program, folder / program.name)
    random = np.random.default_rng(0)
    tensors = [_make_up(*named, gain, random) for named in sorted(_shapes(program).items())]
    (folder / f"{program.stem}.pdiparams").write_bytes(b"".join(map(encode_tensor, tensors)))
    return folder
