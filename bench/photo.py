"""The section `photo`: from a JPEG's bytes to ResNet-50's five best classes, on one thread."""

from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from bench.contender import Contender, Workload
from bench.ours import Nnservd
from bench.peers import ONNX_RUNTIME, Rival, Worker
from bench.race import Race
from bench.section import Options, Report, at_least, milliseconds, table, times
from tests.support.agreement import assert_agrees
from tests.support.hub import HUB_MODELS
from tests.support.image_files import saved
from tests.support.photos import CAT, write_top_five

# A picture on the web, a screen's, and a phone's photo.
SIZES = [(640, 480), (1920, 1080), (4032, 3024)]
GRAIN = 4  # levels of noise, without which an enlarged picture would be unduly quick to decode
PAIR = replace(ONNX_RUNTIME, module="bench.pillow")


def _photo(size: tuple[int, int]) -> bytes:
    pixels = np.asarray(Image.open(CAT).resize(size), np.int16)
    grain = np.random.default_rng(0).integers(-GRAIN, GRAIN + 1, (*pixels.shape[:2], 1), np.int16)
    return saved(
        Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)), "JPEG", quality=90
    )


def _race(network: Workload, rival: Rival, options: Options) -> tuple[float, float]:
    with closing(Nnservd(network, 1, options)) as ours:
        assert_agrees(ours.start().answer, rival.start().answer)
        contenders: dict[str, Contender] = {"ours": ours, "pair": rival}
        race = Race(contenders, options.seconds)
        ns = race.run(options.rounds)
    for failure in race.failures.values():
        raise failure
    return ns["ours"], ns["pair"]


def report(options: Options) -> Report:
    if not options.hub:
        return Report("")
    model = HUB_MODELS["resnet50"].file(options.hub, "torchscript")
    rows, ratios = [], {}
    with TemporaryDirectory() as scratch, closing(Worker(PAIR, 1, options)) as worker:
        network = write_top_five(Path(scratch), model)
        for size in SIZES:
            name, file = "\N{MULTIPLICATION SIGN}".join(map(str, size)), _photo(size)
            workload = Workload(model, {"image": np.frombuffer(file, np.uint8)}, Path(scratch))
            worker.hold(workload)
            ns = _race(replace(workload, path=network), Rival(worker, ""), options)
            ratios[name] = ns[1] / ns[0]
            rows.append([name, str(len(file) // 1000), *map(milliseconds, ns), times(ratios[name])])
    pair = f"Pillow {version('pillow')} with {ONNX_RUNTIME}, ms"
    return Report(
        table(["JPEG", "kB", "nnservd, ms", pair, "Speed-up"], rows),
        at_least("From a JPEG to labels, against Pillow with ONNX Runtime", 1.3, ratios),
    )
