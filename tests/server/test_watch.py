"""The setting `watch`."""

import shutil
import time

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.server import models
from tests.server.repository import factor, index, loads, order, point
from tests.server.wire import wait_until

QUIET_SECONDS = 0.2


def watching(serve, root, quiet=0.02):
    return serve("--models", root, "--watch", f"--watch-quiet-seconds={quiet}", "--threads=2")


def onnx_dense(folder, scale):
    """As `models.dense`, in loose.onnx, with its weights in a file of an unrelated name."""
    folder.mkdir(exist_ok=True)
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", width])
        for name, width in (("x", 3), ("y", 2))
    )
    nodes = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node("Relu", ["p"], ["y"])]
    weights = numpy_helper.from_array(np.float32(scale) * models.WEIGHTS, "w")
    onnx.save(
        helper.make_model(
            helper.make_graph(nodes, "dense", [x], [y], [weights]),
            opset_imports=[helper.make_opsetid("", 17)],
        ),
        folder / "loose.onnx",
        save_as_external_data=True,
        location="tensors.bin",
        size_threshold=0,
    )
    return folder


def test_watching_follows_copies_renames_links_and_removals(serve, tmp_path):
    root = tmp_path / "models"
    for name in ("same", "written", "renamed", "gone", "unloaded", "labelled/1", "volume/..old"):
        models.dense(root / name)
    onnx_dense(root, 1)
    volume = root / "volume"  # as Kubernetes lays one out
    point(volume / "..data", "..old")
    for name in ("model.pdmodel", "model.pdiparams"):
        point(volume / name, f"..data/{name}")
    daemon = watching(serve, root)
    order(daemon, "unloaded", "unload").expect(200)

    for name in ("written", "unloaded", "new", "volume/..new"):
        models.dense(root / name, 2)
    point(volume / "..data", "..new")
    for file in models.dense(tmp_path / "staged", 2).iterdir():
        file.replace(root / "renamed" / file.name)
    (onnx_dense(tmp_path / "staged", 2) / "tensors.bin").replace(root / "tensors.bin")
    (root / "labelled/labels.txt").write_text("cat\ndog\n")
    shutil.rmtree(root / "gone")

    changed = ("written", "renamed", "new", "volume", "loose")
    wait_until(lambda: all(factor(daemon, name) == 2 for name in changed))
    wait_until(lambda: "gone/1" not in index(daemon) and loads(daemon, "labelled") > 1)
    assert index(daemon)["unloaded/1"] == "UNAVAILABLE: unloaded"
    assert loads(daemon, "same") == 1

    models.corrupt(root / "written")
    wait_until(lambda: "model.pdiparams" in index(daemon)["written/1"])
    failures = loads(daemon, "written", "failure")
    models.dense(root / "new", 3)
    wait_until(lambda: factor(daemon, "new") == 3)
    assert loads(daemon, "written", "failure") == failures


def copy_slowly(pairs, seconds):
    """Every file grows by a byte now and then, and is whole only at the end. Returns the longest
    time that one may have stood still."""
    longest, last = 0.0, time.monotonic()
    steps = 20
    for missing in reversed(range(steps)):
        started = time.monotonic()
        for source, target in pairs:
            content = source.read_bytes()
            target.write_bytes(content[: len(content) - missing])
        longest, last = max(longest, time.monotonic() - last), started
        time.sleep(seconds / steps)
    return longest


def test_nothing_is_loaded_until_a_copy_has_finished(serve, tmp_path):
    """A busy machine may stall the copy, and then it is tried again with a longer quiet time."""
    paddle, external = models.dense(tmp_path / "paddle", 2), onnx_dense(tmp_path / "onnx", 2)
    for attempt in range(8):
        quiet, root = QUIET_SECONDS * 2**attempt, tmp_path / str(attempt)
        for name in ("folder", "synced"):
            models.dense(root / name)
        daemon = watching(serve, root, quiet)

        staged = [
            (paddle / "model.pdmodel", root / "model.pdmodel"),
            (external / "loose.onnx", root / "loose.onnx"),
            (paddle / "model.pdiparams", root / "synced/model.pdiparams"),
        ]
        growing = [
            (paddle / "model.pdiparams", root / "folder/model.pdiparams"),
            (paddle / "model.pdiparams", root / "model.pdiparams"),
            (external / "tensors.bin", root / "tensors.bin"),
            (paddle / "model.pdmodel", root / "synced/.model.pdmodel.Xq3"),  # as rsync names it
        ]
        started = time.monotonic()
        for source, target in staged:
            shutil.copy(source, target)
        stall = time.monotonic() - started + copy_slowly(growing, 4 * quiet)
        (root / "synced/.model.pdmodel.Xq3").replace(root / "synced/model.pdmodel")
        if stall < quiet / 2:
            break

    wait_until(lambda: all(factor(daemon, n) == 2 for n in ("folder", "synced", "model", "loose")))
    assert [loads(daemon, name) for name in ("folder", "synced", "model", "loose")] == [2, 2, 1, 1]
    assert "error" not in daemon.log
