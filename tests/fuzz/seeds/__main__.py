"""Writes the seeds and the dictionary of some targets: FOLDER TARGET..."""

import hashlib
import importlib
import re
import shutil
import sys
import warnings
from pathlib import Path

from tests.support.cli import ROOT

LARGEST_SEED = 32768  # as -max_len in make/fuzz.mk


def dictionary(patterns):
    """The short strings in the target's sources: names of operators, attributes and fields."""
    text = "".join(file.read_text() for pattern in patterns for file in ROOT.glob(pattern))
    words = set(re.findall(r'(?<!#include )"[\w.-]{2,40}"', text))
    return "".join(f"{word}\n" for word in sorted(words))


def write(target, folder):
    module = importlib.import_module(f"tests.fuzz.seeds.{target}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    seeds = {seed for seed in module.seeds() if len(seed) <= LARGEST_SEED}
    for seed in seeds:
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    folder.with_suffix(".dict").write_text(dictionary(module.SOURCES))
    print(f"{target}: {len(seeds)} seeds")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="paddle")
    for name in sys.argv[2:]:
        write(name, Path(sys.argv[1]) / name)
