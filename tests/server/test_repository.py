"""How models are found, named and versioned, and what a bad one does."""

import json

import pytest
from numpy.testing import assert_array_equal

from tests.networks import writing
from tests.server import models
from tests.server.models import REQUEST, X, Y
from tests.server.wire import error
from tests.support.cli import run, run_json
from tests.support.paddle_writer import Layout
from tests.support.protocol import json_request


def assert_serves(daemon, factors):
    for model, factor in factors.items():
        assert_array_equal(daemon.infer(model, {"x": X})["y"], factor * Y)


def test_arguments_are_named_after_their_folder_or_file(serve, tmp_path):
    folder = models.dense(tmp_path / "net.v2", 2)
    daemon = serve(
        f"{folder}/",
        models.dense(tmp_path / "a", 3) / "model.pdmodel",
        models.dense(tmp_path / "old", 4, Layout.SEPARATE) / "__model__",
        f"renamed={folder}/model",
        models.dense(tmp_path / "lr=1", 5),
    )
    assert_serves(daemon, {"net.v2": 2, "model": 3, "old": 4, "renamed": 2, "lr=1": 5})


def test_the_current_folder_has_its_own_name(zoo):
    assert '"model":"dense"' in run("summary", ".", "--json", cwd=zoo / "dense").stdout


def test_a_folder_mixes_files_folders_and_versions(serve, tmp_path):
    models.dense(tmp_path, 2)
    models.dense(tmp_path / "folder", 3)
    for version in ("2", "10", "011", "latest"):
        models.dense(tmp_path / "triton" / version, len(version) + 3)
    models.corrupt(tmp_path / "triton/12")
    models.dense(tmp_path / ".hidden")
    (tmp_path / "notes.txt").write_text("no model")
    (tmp_path / "empty").mkdir()

    daemon = serve("--models", tmp_path)
    assert_serves(daemon, {"model": 2, "folder": 3, "triton": 5, "triton/versions/2": 4})
    assert daemon.post("/v2/models/triton/infer", REQUEST).json()["model_version"] == "10"
    assert daemon.get("/v2/models/triton").json()["versions"] == ["2", "10"]
    assert "version 12 is not ready" in error(daemon.get("/v2/models/triton/versions/12/ready"))
    for absent in (".hidden", "notes", "empty", "triton/versions/011"):
        daemon.get(f"/v2/models/{absent}").expect(404)
    assert "empty holds no model" in daemon.log


def test_versions_outrank_a_model_beside_them(serve, tmp_path):
    for folder, factor in {"m": 7, "m/1": 2, "m/2": 3, "flat": 4}.items():
        models.dense(tmp_path / folder, factor)
    (tmp_path / "flat/2024").mkdir()
    models.dense(tmp_path / "misnamed/v1")
    daemon = serve("--models", f"{tmp_path}/")
    assert_serves(daemon, {"m": 3, "m/versions/1": 2, "flat": 4})
    assert daemon.log.count(f"{tmp_path}/m has version folders, so the model beside") == 1
    assert "misnamed holds no model: expected a model file, or version folders" in daemon.log


def test_a_networks_part_is_its_highest_version_that_holds_a_model(tmp_path):
    for folder, factor in {"m": 7, "m/1": 2, "m/2": 3}.items():
        models.dense(tmp_path / folder, factor)
    (tmp_path / "m/2024").mkdir()
    around = writing.network(tmp_path / "around", writing.model("m", "x", "y"))
    answer = run_json("infer", around, "--request=-", stdin=json.dumps(REQUEST))
    assert answer["outputs"][0]["data"] == (3 * Y).ravel().tolist()


def test_a_command_takes_the_highest_version(tmp_path):
    for version in (9, 10):
        models.dense(tmp_path / str(version), version)
    (tmp_path / "request.json").write_text(json.dumps(REQUEST))
    answer = run_json("infer", tmp_path, "--request", tmp_path / "request.json")
    assert (answer["model_version"], answer["outputs"][0]["data"][1]) == ("10", 240)


@pytest.mark.parametrize(
    ("method", "route"),
    [("GET", ""), ("GET", "/ready"), ("POST", "/infer"), ("GET", "/summary"), ("POST", "/profile")],
)
def test_a_corrupt_model_says_why_it_is_not_ready(daemon, zoo, method, route):
    message = error(daemon.request(method, f"/v2/models/corrupt{route}"))
    assert message.startswith("model 'corrupt': version 1 is not ready: ")
    assert "model.pdiparams" in message
    assert str(zoo) not in message
    daemon.wait_for_log(rf"error: model 'corrupt' .*{zoo}/corrupt: .*model\.pdiparams")


@pytest.mark.parametrize(("method", "route"), [("GET", "ready"), ("POST", "infer")])
def test_an_unsupported_model_names_all_that_it_lacks(daemon, method, route):
    message = error(daemon.request(method, f"/v2/models/unsupported/{route}"))
    assert "teleport" in message
    assert "levitate" in message


def test_with_no_good_model_the_server_is_live_but_not_ready(serve, zoo, tmp_path):
    daemon = serve(zoo / "corrupt", tmp_path / "absent")
    daemon.get("/v2/health/live").expect(200)
    assert "not ready" in error(daemon.get("/v2/health/ready"))
    assert "not ready" in error(daemon.get("/v2/models/absent/ready"))


def test_a_failed_warm_up_only_warns(serve, tmp_path):
    daemon = serve(models.picky(tmp_path / "picky"))
    assert "warning: model 'picky' version 1: the warm-up" in daemon.log
    assert_array_equal(daemon.infer("picky", {"x": X})["y"], models.PRODUCT)


def test_two_models_of_one_name_stop_the_start(zoo):
    result = run("serve", zoo / "dense", f"dense={zoo}/pair", "--listen=127.0.0.1:0", status=1)
    assert f"{zoo}/dense and {zoo}/pair are both model 'dense'" in result.stderr


def test_a_missing_folder_stops_the_start(tmp_path):
    result = run("serve", "--models", tmp_path / "absent", "--listen=127.0.0.1:0", status=1)
    assert f"{tmp_path}/absent: No such file" in result.stderr


@pytest.mark.parametrize("in_place", [True, False], ids=["overwritten", "replaced"])
def test_a_tensor_that_folding_erased_needs_the_file_as_it_was(serve, tmp_path, in_place):
    served = models.scaled(tmp_path / "scaled") / "model.pdiparams"
    other = models.scaled(tmp_path / "other", 5) / "model.pdiparams"
    daemon = serve(served.parent)
    if in_place:
        served.write_bytes(other.read_bytes())
    else:
        other.replace(served)

    request = json_request({"x": X}, ["product"])
    inner = daemon.post("/v2/models/scaled/infer", request)
    ranges = daemon.post("/v2/models/scaled/summary", request)
    if in_place:
        assert "changed since loading" in error(inner, 409)
        assert "changed since loading" in error(ranges, 409)
    else:
        assert_array_equal(inner.outputs()["product"], models.PRODUCT)
        ranges.expect(200)
    assert_array_equal(daemon.infer("scaled", {"x": X})["y"], 2 * models.PRODUCT)
    daemon.get("/v2/models/scaled/summary").expect(200)
