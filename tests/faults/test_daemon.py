"""Each allocation of the daemon fails in turn, its libraries' too.

A client then gets its usual answer, a 503, or no answer at all; and the next gets the usual one.
"""

import base64
import gzip
import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException

import numpy as np
import pytest

from tests.faults.control import FAULTY, LACK_OF_MEMORY
from tests.faults.sweeps import EVERY_ALLOCATION, with_source_lines
from tests.server import image_models, models, stateful
from tests.server.wire import wait_until
from tests.support import cli
from tests.support.daemon import Daemon
from tests.support.protocol import binary_request, form_request, image_request, json_request

KEY = "0123456789abcdef0123456789abcdef"
ADMIN = {"Authorization": f"Bearer {KEY}"}
DENSE = "/v2/models/dense"
GZIP = {"Content-Encoding": "gzip", "Accept-Encoding": "gzip"}
CONFIG = 'name: "dense" version_policy { latest { num_versions: 1 } }'
LOST_LINE = "no memory for a log line"
MANY_ROWS = {"x": np.tile(models.X, (600, 1))}

# Method, path, body and headers.
ALWAYS = {
    "infer": ("POST", models.INFER, {"id": "a", **models.REQUEST}, {}),
    "gzip": (
        "POST",
        models.INFER,
        gzip.compress(json.dumps(json_request(MANY_ROWS)).encode()),
        GZIP,
    ),
    "a bad body": ("POST", models.INFER, json_request({"x": models.X.T}), {}),
    "a wrong key": ("GET", DENSE, None, {"Authorization": "Bearer wrong"}),
    "metadata": ("GET", DENSE, None, {}),
    "index": ("POST", "/v2/repository/index", {"ready": True}, {}),
    "summary": ("GET", f"{DENSE}/summary?shape=x:4x3&format=csv", None, {}),
}
IN_FULL = {
    "binary": ("POST", models.INFER, *binary_request(MANY_ROWS)),
    "server": ("GET", "/v2", None, {}),
    "ready": ("GET", "/v2/health/ready", None, {}),
    "config": ("GET", f"{DENSE}/config", None, {}),
    "page": ("GET", "/", None, {"Accept-Encoding": "gzip"}),
    "no such model": ("GET", "/v2/models/other", None, {}),
    "a wrong method": ("GET", models.INFER, None, {}),
}
COLORS = "/v2/models/colors/infer"
CLASSES = [{"name": "y", "parameters": {"classification": 2, "binary_data": True}}]
ROWS = '{"instances": [{"\\u0078": [1, 2, 3]}, {"x": [4, 5, 6]}]}'
BASE64 = image_request("x0", base64.b64encode(image_models.PNG).decode())
EASY = {
    "top": ("POST", f"{models.INFER}?top=2&output=y", models.REQUEST, {}),
    "classification": ("POST", models.INFER, {**models.REQUEST, "outputs": CLASSES}, {}),
    "predict": ("POST", "/v1/models/dense:predict", ROWS, {}),
    "base64": ("POST", f"{COLORS}?top=1", BASE64, {}),
    "form": ("POST", COLORS, *form_request(("name=a", image_models.PNG))),
    "status": ("GET", "/v1/models/dense", None, {}),
}
EASY_IN_FULL = {
    "list": ("GET", "/v1/models", None, {}),
    "signature": ("GET", "/v1/models/dense/metadata", None, {}),
    "description": ("GET", "/openapi.json", None, {}),
}
# Their figures change, so only their names are compared.
FIGURES = {
    "metrics": ("GET", "/metrics", None, {}),
    "stats": ("GET", f"{DENSE}/stats", None, {}),
}


@pytest.fixture
def flags(tmp_path):
    models.dense(tmp_path / "models" / "dense" / "1")
    (tmp_path / "models" / "dense" / "config.pbtxt").write_text(CONFIG)
    (tmp_path / "models" / "dense" / "labels.txt").write_text("no\nyes\n", "utf-16")
    (tmp_path / "models" / "history.tflite").write_bytes(stateful.history())
    (tmp_path / "keys").write_text(f"admin {KEY}\n")
    (tmp_path / "settings.ini").write_text(f"keys = {tmp_path / 'keys'}\naccess-log = true\n")
    return ["--models", tmp_path / "models", "--config", tmp_path / "settings.ini", "--threads=1"]


def ask(daemon, method, path, body=None, headers=()):
    """None if the connection is lost."""
    try:
        return daemon.request(method, path, body, ADMIN | dict(headers))
    except (ConnectionError, HTTPException):
        return None


def is_refusal(response):
    return response is None or (response.status == 503 and "memory" in response.json()["error"])


def content(response):
    is_packed = response.headers["Content-Encoding"] == "gzip"
    return response.status, gzip.decompress(response.body) if is_packed else response.body


def names(response):
    """Without the one metric that is left out if it cannot be read."""
    status, body = content(response)
    body = re.sub(rb".*process_open_fds.*", b"", body)
    return status, set(re.findall(rb"[a-z_]{4,}", body))


@contextmanager
def leaving_nothing(control, flags, use):
    """A daemon that must end with no more memory than one that `use` has used without failures."""
    with Daemon(*flags, env=control.env) as daemon:
        use(daemon)
    held = control.held
    with Daemon(*flags, env=control.env) as daemon:
        use(daemon)
        try:
            yield daemon
        finally:
            control.disarm()
    assert control.held <= held, "a leak"
    assert control.failures > 10


def test_requests(control, flags, full):
    assert_each_fails_cleanly(control, flags, ALWAYS | FIGURES | (IN_FULL if full else {}))


def test_images_labels_and_predict(control, flags, full, tmp_path):
    image_models.colors(tmp_path / "models")
    assert_each_fails_cleanly(control, flags, EASY | (EASY_IN_FULL if full else {}))


def page(response):
    """Without the nonce, which is new each time."""
    status, body = content(response)
    return status, re.sub(rb'nonce="\w+"', b"", body)


def assert_each_fails_cleanly(control, flags, requests):
    def ask_all(daemon):
        for request in requests.values():
            assert ask(daemon, *request)

    with leaving_nothing(control, flags, ask_all) as daemon:
        frames = control.fields.frames
        for name, request in requests.items():
            control.fields.frames = EVERY_ALLOCATION if name == "infer" else frames
            view = names if name in FIGURES else page if name == "page" else content
            usual = view(ask(daemon, *request))
            for _ in control.trials():
                response = ask(daemon, *request)
                control.disarm()
                if not (control.struck and is_refusal(response)):
                    assert view(response) == usual, f"{name}, {control}"
                assert view(ask(daemon, *request)) == usual, f"{name}, after {control}"


def test_a_refused_request_leaves_its_sequence_as_it_was(control, flags):
    def tell(daemon, sequence, number, **parameters):
        request = json_request({"x": np.int32([number])})
        request["parameters"] = {"sequence_id": sequence, **parameters}
        return ask(daemon, "POST", "/v2/models/history/infer", request)

    def use(daemon):
        tell(daemon, 1, 1, sequence_start=True).expect(200)

    with leaving_nothing(control, flags, use) as daemon:
        for _ in control.trials():
            response = tell(daemon, 2, 5, sequence_start=True)
            control.disarm()
            last = tell(daemon, 2, 6, sequence_end=True)
            if response and is_refusal(response):
                assert last.status == 400, control
            elif response or last.status == 200:
                assert last.outputs()["all"].tolist() == [stateful.FIRST, 5, 6], control


def test_a_batch(control, flags):
    """Two requests fill it. If one is lost, the other runs alone after the delay."""
    factors = (1, 2)
    requests = [json_request({"x": factor * models.X}) for factor in factors]
    flags += ["--max-batch", 2 * len(models.X), "--batch-delay-us=30000"]

    def ask_together(daemon):
        with ThreadPoolExecutor(len(requests)) as threads:
            return list(threads.map(lambda body: ask(daemon, "POST", models.INFER, body), requests))

    with leaving_nothing(control, flags, ask_together) as daemon:
        for _ in control.trials():
            for factor, response in zip(factors, ask_together(daemon), strict=True):
                if not (control.struck and is_refusal(response)):
                    np.testing.assert_array_equal(response.outputs()["y"], factor * models.Y)
        figures = ask(daemon, "GET", "/metrics").text
        total, count = (
            float(re.search(rf'^nnservd_batch_size_{name}{{model="dense".* (.*)', figures, re.M)[1])
            for name in ("sum", "count")
        )
        assert total > count * len(models.X), "no requests were merged"


LOAD = ("POST", "/v2/repository/models/dense/load", {})


def factor_of(daemon):
    """That of the model which answers, exactly."""
    y = ask(daemon, *ALWAYS["infer"]).outputs()["y"]
    factor = y.max() / models.Y.max()
    np.testing.assert_array_equal(y, factor * models.Y)
    return factor


def load(daemon):
    """Whether the new files are known to serve."""
    response = ask(daemon, *LOAD)
    assert response is None or response.status in (200, 503) or "memory" in response.text
    return response is not None and response.status == 200


def hang_up(daemon):
    start = len(daemon.log)
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: re.search(f"reloaded: .* ready|{LOST_LINE}", daemon.log[start:]))
    return False


@pytest.mark.parametrize("reload", [load, hang_up])
def test_after_a_failed_reload_the_old_model_serves(control, flags, tmp_path, reload):
    def finish_reloading(daemon):
        """The last request marks the end of what the log says of it."""
        start = len(daemon.log)
        ask(daemon, *LOAD).expect(200)
        ask(daemon, "GET", "/v2")
        wait_until(lambda: "GET /v2 200" in daemon.log[start:])

    def use(daemon):
        reload(daemon)
        finish_reloading(daemon)
        assert factor_of(daemon) == 1

    with leaving_nothing(control, flags, use) as daemon:
        for new, _ in enumerate(control.trials(), start=2):
            control.disarm()
            models.dense(tmp_path / "models" / "dense" / "1", new)
            control.fields.armed = True
            is_loaded = reload(daemon)
            control.disarm()
            may_be_old = control.struck and not is_loaded
            assert factor_of(daemon) in (new, new - may_be_old), control
            ask(daemon, "GET", "/v2/models/history/ready").expect(200)
            ask(daemon, *ALWAYS["a wrong key"]).expect(401)
            finish_reloading(daemon)
            assert factor_of(daemon) == new, control


class Attempt(Daemon):
    """A daemon that may end before it listens. One that cannot log its port is stopped."""

    def __init__(self, *arguments, **options):
        self.listens = self.was_stopped = False
        try:
            super().__init__(*arguments, **options)
            self.listens = True
        except AssertionError:
            cli.assert_no_sanitizer_report(self.log)

    def wait_for_log(self, pattern):
        match = super().wait_for_log(f"{pattern}|{LOST_LINE}")
        if match[0] == LOST_LINE:
            self.was_stopped = True
            self.process.terminate()
            self.process.wait(cli.PATIENCE_SECONDS)
        assert not self.was_stopped
        return match


def test_starting(control, flags):
    with Daemon(*flags, env=control.env) as daemon:
        usual = content(ask(daemon, *ALWAYS["infer"]))
    held = control.held
    for _ in control.trials():
        daemon = Attempt(*flags, env=control.env)
        control.disarm()
        if daemon.was_stopped:  # it may have been ending already
            assert daemon.process.returncode in (0, 1, -signal.SIGTERM), control
        elif not daemon.listens:
            ended_well = daemon.process.returncode == 1 and LACK_OF_MEMORY.search(daemon.log)
            assert ended_well, f"{control}: {with_source_lines(daemon.log, FAULTY)}"
        else:
            with daemon:
                response = ask(daemon, *ALWAYS["infer"])
                is_explained = content(response) == usual or "memory" in response.text
                assert is_explained, f"{control}: {with_source_lines(daemon.log, FAULTY)}"
                ask(daemon, *ALWAYS["a wrong key"]).expect(401)
        assert control.held <= held, f"{control}: a leak"
    assert control.failures > 10
