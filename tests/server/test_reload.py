"""Models that come and go, by request and by SIGHUP."""

import shutil
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import tritonclient.http as triton

from tests.server import models, stateful, triton_models
from tests.server.models import ENDLESS_REQUEST, column
from tests.server.queues import PATIENT, SLOW, wait_for_queue
from tests.server.repository import factor, hang_up, index, is_stale, loads, order, point, rewrite
from tests.server.stateful import FIRST
from tests.server.wire import (
    error,
    finish,
    metrics,
    start_post,
    wait_until,
)
from tests.support.cli import NNSERVD, PATIENCE_SECONDS, environment, run
from tests.support.protocol import json_request


@pytest.fixture
def root(tmp_path):
    """A models folder with `m`, whose factor is 1."""
    return models.dense(tmp_path / "models/m").parent


@pytest.fixture
def server(serve, root):
    return serve("--models", root, "--threads=2")


def test_tritonclient_loads_reloads_and_unloads(server, root):
    models.dense(root / "new", 2)
    with triton.InferenceServerClient(server.address) as client:
        client.load_model("new")
        assert factor(server, "new") == 2
        models.dense(root / "new", 3)
        client.load_model("new")
        assert factor(server, "new") == 3

        client.unload_model("new")
        client.unload_model("never-there", unload_dependents=True)
        assert not client.is_model_ready("new")
        assert client.get_model_repository_index() == [
            {"name": "m", "version": "1", "state": "READY"},
            {"name": "new", "version": "1", "state": "UNAVAILABLE", "reason": "unloaded"},
        ]
        for override in ({}, {"files": {"file:1/model.onnx": bytes(9000)}}):
            with pytest.raises(triton.InferenceServerException, match="only from the server's"):
                client.load_model("new", config="{}", **override)
    assert loads(server, "m") == 1


def test_an_order_names_only_what_a_scan_finds(server, root):
    outside = str(models.dense(root.parent / "outside"))
    models.dense(root / ".hidden")
    for name in (
        "..%2Foutside",
        outside.replace("/", "%2F"),
        "%2E%2E",
        ".hidden",
        "m%2F",
        "x" * 999,
    ):
        assert "no such model" in error(order(server, name), 404)
    assert "is refused" in error(order(server, "m", body={"parameters": {"file:a": ""}}))
    for body in (b"[]", b"{", b'{"parameters": 1}'):
        assert "expected no body" in error(order(server, "m", body=body))
    for body in (b"\r\n", b'\xef\xbb\xbf{ "parameters": {"other": 1} }\r\n'):
        order(server, "m", body=body).expect(200)
    assert index(server) == {"m/1": "READY"}


def test_an_unloaded_model_stays_so_and_gives_its_memory_back(server, root):
    assert factor(server, "m") == 1
    before = metrics(server)
    order(server, "m", "unload").expect(200)
    models.dense(root / "m", 2)
    hang_up(server)
    assert "not ready: unloaded" in error(server.post("/v2/models/m/infer", models.REQUEST))
    after, used = metrics(server), "nnservd_memory_used_bytes"
    assert not [series for series in after if 'model="m"' in series]
    assert before[used] - after[used] >= before['nnservd_model_memory_bytes{model="m",version="1"}']
    held = [path.resolve() for path in Path(f"/proc/{server.process.pid}/fd").iterdir()]
    assert not [path for path in held if path.is_relative_to(root)]

    order(server, "m").expect(200)
    assert factor(server, "m") == 2


def test_an_unloaded_model_whose_files_come_back_is_listed(server, root):
    order(server, "m", "unload").expect(200)
    shutil.rmtree(root / "m")
    hang_up(server)
    assert index(server) == {}
    models.dense(root / "m/2", 2)
    for _ in range(2):
        hang_up(server)
        assert index(server) == {"m/2": "UNAVAILABLE: unloaded"}
    assert server.log.count("version 2 stays unloaded") == 1
    order(server, "m").expect(200)
    assert factor(server, "m") == 2


def test_a_plain_folder_gains_its_first_version(server, root):
    models.corrupt(root / "m/2")
    hang_up(server)
    assert factor(server, "m") == 1
    rewrite(root / "m/2", models.dense, 2)
    hang_up(server)
    assert (index(server), factor(server, "m")) == ({"m/2": "READY"}, 2)


def test_sighup_takes_what_is_new_changed_and_gone_and_nothing_else(serve, root):
    for name in ("changed", "gone", "versions/1", "versions/2"):
        models.dense(root / name)
    models.dense(root)
    (root / "changed/loop").symlink_to("loop")
    daemon = serve("--models", root)
    models.dense(root / "changed", 2)
    models.dense(root / "new", 3)
    models.dense(root / "versions/3", 4)
    (root / "notes.txt").write_text("no part of the model that lies beside it")
    for name in ("gone", "versions/1"):
        shutil.rmtree(root / name)
    hang_up(daemon)

    names = ["changed/1", "m/1", "model/1", "new/1", "versions/2", "versions/3"]
    assert index(daemon) == dict.fromkeys(names, "READY")
    assert [factor(daemon, name) for name in ("changed", "new", "versions")] == [2, 3, 4]
    assert [loads(daemon, name) for name in ("changed", "m", "model")] == [2, 1, 1]
    assert loads(daemon, "versions", version=2) == 1
    daemon.get("/v2/models/gone").expect(404)
    assert 'model="gone"' not in daemon.get("/metrics").text

    (models.dense(root.parent / "other", 5) / "model.pdiparams").replace(root / "model.pdiparams")
    hang_up(daemon)
    assert factor(daemon, "model") == 5


def with_bad_config(folder):
    (models.dense(folder, 2) / "config.pbtxt").write_text("input {")


def test_a_bad_file_leaves_the_old_model_serving_and_is_logged_once(server, root):
    causes = [
        (models.corrupt, "model.pdiparams"),
        (models.unsupported, "teleport"),
        (with_bad_config, "config.pbtxt"),
    ]
    for count, (write, cause) in enumerate(causes, 1):
        rewrite(root / "m", write)
        hang_up(server)
        hang_up(server)
        refusal, entry = error(order(server, "m")), index(server)["m/1"]
        assert entry.startswith("READY: ")
        for message in (refusal, entry):
            assert cause in message
            assert str(root) not in message
        assert factor(server, "m") == 1
        assert is_stale(server, "m")
        hang_up(server)
        assert server.log.count("error: ") == count
    assert loads(server, "m", "failure") == 2 * len(causes)

    rewrite(root / "m", models.dense, 2)
    hang_up(server)
    assert (factor(server, "m"), index(server), is_stale(server, "m")) == (
        2,
        {"m/1": "READY"},
        False,
    )


def test_only_a_model_that_started_without_its_config_may_go_on_so(serve, root):
    rewrite(root / "m", with_bad_config)
    daemon = serve("--models", root)
    models.dense(root / "m", 3)
    with_bad_config(root / "new")
    hang_up(daemon)
    assert (factor(daemon, "m"), is_stale(daemon, "m")) == (3, False)
    assert index(daemon)["m/1"].endswith("the file is ignored")
    assert index(daemon)["new/1"].startswith("UNAVAILABLE: config.pbtxt: line 1")

    (root / "m/config.pbtxt").write_text("")
    hang_up(daemon)
    assert index(daemon)["m/1"] == "READY"
    with_bad_config(root / "m")
    assert "config.pbtxt: line 1" in error(order(daemon, "m"))
    assert factor(daemon, "m") == 3


@contextmanager
def changing(file):
    stop = threading.Event()

    def keep_touching():
        while not stop.wait(0.0005):
            file.touch()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_touching)
        try:
            yield
        finally:
            stop.set()


@pytest.mark.parametrize("name", ["model.pdiparams", "config.pbtxt"])
def test_a_file_that_changes_while_it_is_read_is_refused(server, root, name):
    with changing(models.dense(root / "m", 2) / name):
        wait_until(lambda: "changed while they were read" in order(server, "m").text)
    assert is_stale(server, "m")
    hang_up(server)
    assert (factor(server, "m"), is_stale(server, "m")) == (2, False)


def test_another_file_in_the_folder_may_keep_changing(serve, root):
    with changing(root / "m/training.log"):
        daemon = serve("--models", root)
        assert factor(daemon, "m") == 1
        for _ in range(5):
            order(daemon, "m").expect(200)


def test_the_servers_own_log_is_no_change(root):
    log = root / "m/server.log"

    def wait_for(text):
        wait_until(lambda: text in log.read_text())

    command = [NNSERVD, "serve", "--models", root, "--listen=127.0.0.1:0"]
    with (
        log.open("w") as file,
        subprocess.Popen(command, stderr=file, env=environment()) as process,
    ):
        try:
            wait_for("listening on")
            process.send_signal(signal.SIGHUP)
            wait_for("reloaded: 1 of 1")
        finally:
            process.terminate()
    assert process.returncode == 0
    assert log.read_text().count("version 1 is ready") == 1


def test_two_models_of_one_name_hold_up_no_other(server, root):
    (root / "m.tflite").write_bytes(stateful.history())
    models.dense(root / "other", 2)
    hang_up(server)
    assert "have this name" in index(server)["m/1"]
    assert (factor(server, "m"), factor(server, "other")) == (1, 2)
    (root / "m.tflite").unlink()
    hang_up(server)
    assert index(server)["m/1"] == "READY"


def test_a_bad_version_displaces_no_good_one(serve, root):
    models.dense(root / "latest/1")
    models.dense(root / "moved/1")
    (root / "latest/config.pbtxt").write_text("version_policy { latest { num_versions: 1 } }")
    daemon = serve("--models", root)
    shutil.rmtree(root / "moved/1")
    for name in ("latest", "moved"):
        models.corrupt(root / name / "2")
    hang_up(daemon)
    assert (factor(daemon, "latest"), factor(daemon, "moved")) == (1, 1)

    for name in ("latest", "moved"):
        models.dense(root / name / "2", 2)
    hang_up(daemon)
    assert index(daemon) == dict.fromkeys(["latest/2", "m/1", "moved/2"], "READY")

    (root / "latest/config.pbtxt").write_text("version_policy { specific { versions: 7 } }")
    assert "names no version" in error(order(daemon, "latest"))
    assert factor(daemon, "latest") == 2


def test_what_cannot_be_read_for_a_moment_loses_nothing(serve, root, tmp_path):
    real = models.dense(tmp_path / "mounted", 2)
    point(root / "linked", real)
    daemon = serve("--models", root)
    root.rename(tmp_path / "away")
    hang_up(daemon)
    assert str(tmp_path) not in error(order(daemon, "m"), 503)
    assert (factor(daemon, "m"), is_stale(daemon, "m")) == (1, True)
    (tmp_path / "away").rename(root)

    real.rename(tmp_path / "away")
    hang_up(daemon)
    assert index(daemon) == {"linked/1": "READY: its files cannot be read", "m/1": "READY"}
    (tmp_path / "away").rename(real)
    hang_up(daemon)
    assert index(daemon) == {"linked/1": "READY", "m/1": "READY"}
    assert (loads(daemon, "m"), loads(daemon, "linked")) == (1, 1)


def test_an_empty_folder_on_another_device_is_a_lost_mount(serve, root, tmp_path):
    point(tmp_path / "mount", root)
    daemon = serve("--models", tmp_path / "mount")
    with TemporaryDirectory(dir="/dev/shm") as elsewhere:
        if Path(elsewhere).stat().st_dev == root.stat().st_dev:
            pytest.skip("there is no second file system")
        point(tmp_path / "mount", elsewhere)
        hang_up(daemon)
    assert (factor(daemon, "m"), is_stale(daemon, "m")) == (1, True)

    point(tmp_path / "mount", root)
    shutil.rmtree(root / "m")
    hang_up(daemon)
    assert index(daemon) == {}


def test_orders_and_signals_that_come_together_are_all_obeyed(serve, root, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(PATIENCE_SECONDS)
        daemon = serve("--models", root, env={"NOTIFY_SOCKET": manager.getsockname()})
        assert manager.recv(200).startswith(b"READY=1")
        daemon.process.send_signal(signal.SIGHUP)
        assert manager.recv(200).startswith(b"RELOADING=1")
        assert manager.recv(200).startswith(b"READY=1")

    for number in range(2, 12):
        point(root / "linked", models.dense(tmp_path / str(number), number))
        daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: factor(daemon, "linked") == 11)

    models.dense(root / "m", 2)
    waiting = [start_post(daemon, "/v2/repository/models/m/load", {}) for _ in range(20)]
    assert [finish(connection).status for connection in waiting] == [200] * 20
    assert factor(daemon, "m") == 2


@pytest.mark.parametrize("flags", [(), ("--layer-metrics",)], ids=["kernels", "layers"])
def test_counters_go_on_across_reloads(serve, root, flags):
    daemon = serve("--models", root, *flags)

    def counters():
        exact = ("nnservd_kernel_calls", "nnservd_kernel_macs", "nnservd_requests_total")
        return {name: value for name, value in metrics(daemon).items() if name.startswith(exact)}

    factor(daemon, "m")
    once = counters()
    assert any("kernel_macs" in name and value > 0 for name, value in once.items())
    for runs in (2, 3):
        order(daemon, "m").expect(200)
        factor(daemon, "m")
        assert counters() == {name: runs * value for name, value in once.items()}


def test_the_layers_of_an_old_load_leave_the_metrics(serve, root):
    daemon = serve("--models", root, "--layer-metrics")

    def calls_by_layer():
        found = {name: n for name, n in metrics(daemon).items() if "kernel_calls" in name}
        return {name.split('layer="')[1].rstrip('"}'): n for name, n in found.items()}

    def load_and_run(*layers):
        nodes = " ".join(f"[{layer}] {layer}_y = Softmax(x)" for layer in layers)
        outputs = ", ".join(f"float[N, 3] {layer}_y" for layer in layers)
        shutil.rmtree(root / "m")
        triton_models.write(root, "m", model=f"m (float[N, 3] x) => ({outputs}) {{ {nodes} }}")
        order(daemon, "m").expect(200)
        daemon.infer("m", {"x": models.X})

    for runs, other in enumerate(["first", "second", "third", "first"], 1):
        load_and_run("kept", other)
        wait_until(lambda expected={"kept": runs, other: 1}: calls_by_layer() == expected)


def test_a_new_version_is_warmed_on_the_shapes_that_the_old_one_served(serve, tmp_path):
    """It refuses made-up shapes, so the warm-up would warn again if it tried them."""
    daemon = serve(models.picky(tmp_path / "picky"))
    daemon.infer("picky", {"x": models.X})
    order(daemon, "picky").expect(200)
    hang_up(daemon)
    assert daemon.log.count("the warm-up") == 1


def test_waiting_requests_finish_on_a_model_that_is_unloaded(serve, slow):
    daemon = serve(slow, "--threads=1", PATIENT)
    with start_post(daemon, SLOW, ENDLESS_REQUEST):
        daemon.get("/v2/health/live")
        waiting = start_post(daemon, SLOW, column(1))
        wait_for_queue(daemon, "slow", 1)
        order(daemon, "slow", "unload").expect(200)
        assert index(daemon) == {"slow/1": "UNLOADING: unloaded"}
    finish(waiting).expect(200)
    wait_until(lambda: index(daemon) == {"slow/1": "UNAVAILABLE: unloaded"})


def test_sigterm_ends_a_load_and_answers_its_orders(server, root):
    models.slow(root / "endless", rows=models.ENDLESS_ROWS)
    waiting = [start_post(server, "/v2/repository/models/endless/load", {}) for _ in range(2)]
    wait_until(lambda: "endless/1" in index(server))
    server.post("/v2/models/endless/infer", column(1)).expect(503)
    assert factor(server, "m") == 1
    server.process.terminate()
    assert all("stopping" in error(finish(connection), 503) for connection in waiting)
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert "error" not in server.log


def test_a_section_that_names_no_model_gets_a_warning(root, tmp_path):
    (tmp_path / "ini").write_text("[model m]\nmax-queue = 1\n[model typo]\nmax-queue = 1\n")
    warnings = run("check", "--models", root, "--config", tmp_path / "ini").stderr
    assert "[model typo]" in warnings
    assert "[model m]" not in warnings


# ---- Open sequences ----


def history(folder):
    folder.mkdir(parents=True)
    (folder / "model.tflite").write_bytes(stateful.history())


def difference(folder):
    folder.mkdir(parents=True)
    (folder / "model.tflite").write_bytes(stateful.difference(2))


def send(daemon, model, sequence, x, **flags):
    parameters = {"sequence_id": sequence} | {f"sequence_{flag}": True for flag in flags}
    request = json_request({"x": np.int32(x)}) | {"parameters": parameters}
    return daemon.post(f"/v2/models/{model}/infer", request)


def heard(*arguments, **flags):
    return send(*arguments, **flags).outputs()["all"].tolist()[1:]


def test_a_sequence_finishes_on_its_model_whatever_takes_its_place(serve, root):
    history(root / "s/1")
    daemon = serve("--models", root, "--threads=2")
    for sequence in (1, 2, 3):
        assert heard(daemon, "s", sequence, [sequence], start=True) == [sequence]

    order(daemon, "s").expect(200)
    assert heard(daemon, "s", 1, [4]) == [1, 4]

    rewrite(root / "s/1", difference)
    order(daemon, "s").expect(200)
    assert heard(daemon, "s/versions/1", 1, [5]) == [1, 4, 5]
    restarted = send(daemon, "s", 2, [[1, 2]], start=True).outputs()
    assert restarted["gap"].tolist() == [[FIRST - 1, FIRST - 2]]

    models.dense(root / "s/2", 2)
    shutil.rmtree(root / "s/1")
    hang_up(daemon)
    assert index(daemon) == {"m/1": "READY", "s/1": "UNLOADING: removed", "s/2": "READY"}
    assert factor(daemon, "s") == 2
    assert send(daemon, "s", 1, [6]).json()["model_version"] == "1"
    assert heard(daemon, "s/versions/1", 1, [7], end=True) == [1, 4, 5, 6, 7]
    assert "only finishes" in error(send(daemon, "s/versions/1", 9, [[1, 2]], start=True))
    stateless = models.REQUEST | {"parameters": {"sequence_id": 2, "sequence_start": True}}
    assert daemon.post("/v2/models/s/infer", stateless).json()["model_version"] == "2"

    shutil.rmtree(root / "s")
    hang_up(daemon)
    assert heard(daemon, "s", 3, [8], end=True) == [3, 8]
    wait_until(lambda: index(daemon) == {"m/1": "READY"})


def test_sequences_lose_no_step_while_versions_come_and_go(serve, root):
    history(root / "s/1")
    daemon, stop = serve("--models", root, "--threads=2"), threading.Event()

    def client(sequence):
        while not stop.is_set():
            for step in range(4):
                flags = {0: {"start": True}, 3: {"end": True}}.get(step, {})
                assert heard(daemon, "s", sequence, [step], **flags) == list(range(step + 1))

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(client, sequence) for sequence in (1, 2, 3)]
        try:
            for version in range(1, 11):
                order(daemon, "s").expect(200)
                (root / f"s/{version}").rename(root / f"s/{version + 1}")
                hang_up(daemon)
        finally:
            stop.set()
        for each in clients:
            each.result()
    wait_until(lambda: index(daemon) == {"m/1": "READY", "s/11": "READY"})


def test_each_version_has_its_own_ids(serve, root):
    for version in "12":
        history(root / "s" / version)
    daemon = serve("--models", root)
    for version in (1, 2):
        heard(daemon, f"s/versions/{version}", 7, [version], start=True)
    assert heard(daemon, "s", 7, [3]) == [2, 3]

    history(root / "s/3")
    hang_up(daemon)
    assert heard(daemon, "s", 7, [4]) == [2, 3, 4]
    assert "is unknown" in error(send(daemon, "s/versions/3", 7, [5]))
    assert send(daemon, "s", 7, [5], start=True).json()["model_version"] == "3"
    assert heard(daemon, "s/versions/1", 7, [6], end=True) == [1, 6]
    assert heard(daemon, "s/versions/3", 7, [6]) == [5, 6]


def test_a_config_sets_how_long_its_sequences_may_idle(serve, root):
    for name in ("brief", "usual"):
        history(root / name)
    config = "sequence_batching { max_sequence_idle_microseconds: 1000 }"
    (root / "brief/config.pbtxt").write_text(config)
    daemon = serve("--models", root, "--sequence-idle-seconds=86400")
    for name in ("usual", "brief"):
        heard(daemon, name, 1, [1], start=True)
        order(daemon, name, "unload").expect(200)
    wait_until(lambda: index(daemon)["brief/1"] == "UNAVAILABLE: unloaded")
    assert heard(daemon, "usual", 1, [2]) == [1, 2]
