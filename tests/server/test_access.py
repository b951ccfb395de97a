"""Who may use each route: by key, by listener and by origin."""

import json
import re
import signal
from contextlib import closing

import pytest

from tests.server import models
from tests.server.models import INFER, REQUEST
from tests.server.wire import connect, error, finish, metrics, post_head
from tests.support.cli import run
from tests.support.client import send
from tests.support.credentials import KEYS, ROLES, write_keys
from tests.support.daemon import Daemon
from tests.support.routes import route_table

MODEL = "/v2/models/dense"
LOAD = "/v2/repository/models/spare/load"
UNLOAD = "/v2/repository/models/spare/unload"
WRONG_KEY = KEYS["admin"][:-1] + "x"

# The least role of each route, as docs/security.md promises it.
BELOW_A_MODEL = {
    "": "infer",
    "/ready": "infer",
    "/config": "infer",
    "/infer": "infer",
    "/stats": "inspect",
    "/summary": "inspect",
    "/profile": "inspect",
}
V1_MODEL = "/v1/models/dense"
LEAST_ROLE = {
    "/": None,
    "/v2/health/live": None,
    "/v2/health/ready": None,
    "/v2": "infer",
    "/v2/repository/index": "infer",
    "/openapi.json": "infer",
    "/v1/models": "infer",
    "/metrics": "inspect",
    "/v2/models/stats": "inspect",
    LOAD: "admin",
    UNLOAD: "admin",
    **{MODEL + rest: role for rest, role in BELOW_A_MODEL.items()},
    **{f"{MODEL}/versions/1{rest}": role for rest, role in BELOW_A_MODEL.items()},
    **{
        V1_MODEL + version + rest: "infer"
        for version in ("", "/versions/1")
        for rest in ("", "/metadata", ":predict")
    },
}


def routes():
    """Each method and path in the server's own tables."""
    return [
        (method, path.format(model="spare" if "repository" in path else "dense", version=1))
        for method, path in route_table()
    ]


def body_for(method, path):
    if path.endswith(":predict"):
        return {"instances": models.X.tolist()}
    return None if method != "POST" else REQUEST if path.startswith(MODEL) else {}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("guarded")
    for name in ("dense", "spare"):
        models.dense(root / name)
    models.corrupt(root / "corrupt")
    models.unsupported(root / "unsupported")
    return root


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return write_keys(tmp_path_factory.mktemp("secrets") / "keys")


@pytest.fixture(scope="module")
def guarded(folder, keys):
    with Daemon("--models", folder, "--keys", keys, "--threads=1", "--access-log") as shared:
        yield shared


@pytest.fixture(scope="module")
def unguarded(folder):
    with Daemon("--models", folder, "--threads=1") as shared:
        yield shared


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def test_every_route_with_every_role(serve_either, folder, keys):
    assert {path for _, path in routes()} == set(LEAST_ROLE)
    daemon = serve_either("--models", folder, "--keys", keys, "--threads=1")
    daemon.with_key(KEYS["infer"]).post(INFER, REQUEST).expect(200)
    refusals = {401: 0, 403: 0}
    with closing(daemon.connect()) as connection:
        for method, path in routes():
            least = LEAST_ROLE[path]
            for held, key in [(None, None), (None, WRONG_KEY), *KEYS.items()]:
                may = not least or (held and ROLES.index(held) >= ROLES.index(least))
                status = 200 if may else 403 if held else 401
                answer = send(connection, method, path, body_for(method, path), bearer(key))
                assert answer.status == status, (method, path, key, answer.body)
                assert ("WWW-Authenticate" in answer.headers) == (status == 401)
                assert str(folder) not in answer.text
                if status == 403 and method != "HEAD":
                    assert f"with the role {least}" in error(answer, 403)
                if not may:
                    refusals[status] += 1
    counted = metrics(daemon.with_key(KEYS["inspect"]))
    for status, count in refusals.items():
        assert counted[f'nnservd_access_refusals_total{{code="{status}"}}'] == count


def test_a_suggestion_tells_a_key_only_what_it_may_know(guarded):
    def complaint(role, output, status):
        client = guarded.with_key(KEYS[role])
        return error(client.post(f"{INFER}?output={output}", REQUEST), status)

    assert complaint("inspect", "prodcut", 400).endswith("did you mean 'product'?")
    assert "product" not in complaint("infer", "prodcut", 403)
    assert "inner tensors need" in complaint("infer", "product&top=1", 403)
    assert complaint("infer", "Y", 403).endswith("did you mean 'y'?")
    assert "dense" not in error(guarded.get("/v2/models/dens"), 401)
    assert "'dense'?" in error(guarded.with_key(KEYS["infer"]).get("/v2/models/dens"), 404)


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("bearer {}", 200),
        ("Bearer   {} \t", 200),
        ("{}", 401),
        ("Basic {}", 401),
        ("Bearer {}x", 401),
        ("Bearer {:.20}", 401),
        ("Bearer ", 401),
        ("Bearer infer {}", 401),
    ],
)
def test_forms_of_the_header(guarded, header, status):
    guarded.get("/v2", {"Authorization": header.format(KEYS["infer"])}).expect(status)


def test_a_header_without_the_scheme_is_told_from_none(guarded):
    assert "got no key" in error(guarded.get("/v2"), 401)
    assert "another form" in error(guarded.get("/v2", {"Authorization": KEYS["infer"]}), 401)


def test_a_refusal_shows_nothing_of_what_is_there(guarded):
    paths = [f"{MODEL}/summary", "/v2/models/absent/summary", f"{MODEL}/versions/9/summary"]
    assert len({error(guarded.get(path), 401) for path in [*paths, INFER, "/v3"]}) == 1
    assert len({error(guarded.with_key(KEYS["infer"]).get(path), 403) for path in paths}) == 1


def test_a_client_with_no_key_is_spared_its_upload(guarded):
    with connect(guarded) as asking:
        asking.sendall(post_head(INFER, 60 << 20, "Expect: 100-continue"))
        assert asking.recv(12) == b"HTTP/1.1 401"


@pytest.mark.parametrize(
    ("method", "path", "status"), [(b"POST", INFER, 401), (b"GET", "/v2/health/live", 200)]
)
def test_no_body_is_kept_for_a_client_with_no_key(guarded, method, path, status):
    head = post_head(path, (32 << 20) + 1, "Content-Encoding: gzip").replace(b"POST", method)
    sending = connect(guarded)
    sending.sendall(head + bytes(32 << 20))
    assert metrics(guarded.with_key(KEYS["inspect"]))["nnservd_memory_used_bytes"] < 16 << 20
    sending.sendall(b" ")
    finish(sending).expect(status)


def test_inner_tensors_need_the_role_inspect(guarded):
    def ask(role, *names):
        outputs = [{"name": name} for name in names]
        return guarded.with_key(KEYS[role]).post(INFER, REQUEST | {"outputs": outputs})

    assert list(ask("infer", "y").outputs()) == ["y"]
    assert list(ask("inspect", "y", "product").outputs()) == ["y", "product"]
    inner = error(ask("infer", "y", "product"), 403)
    assert "role inspect" in inner
    assert error(ask("infer", "absent"), 403) == inner.replace("product", "absent")


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_keys_are_never_logged_or_echoed(serve, folder, keys, log_format):
    daemon = serve(folder / "dense", "--keys", keys, "--access-log", "--log-format", log_format)
    places = [
        "/{}",
        "/v2?key={}",
        "/v2/models/{}",
        "/v2/models/dense/versions/{}",
        "/v2/repository/models/{}/load",
        "/v2/models/dense/summary?{}",
        "/v2/models/dense/summary?format={}",
    ]
    said = ""
    for sent in (None, WRONG_KEY, *KEYS.values()):
        own = sent or KEYS["infer"]
        paths = [place.format(own) for place in places] + [f"/v2/models/{KEYS['inspect']}"]
        for path in paths:
            for method in ("GET", "POST"):
                said += daemon.with_key(sent).request(method, path).text
    daemon.with_key(KEYS["inspect"]).get(MODEL).expect(200)
    daemon.stop()
    for key in KEYS.values():
        assert key[:10] not in said + daemon.log
    assert re.search(f"GET {MODEL} 200, .*, as inspect", daemon.log)


def test_keys_are_reloaded_and_a_bad_file_changes_nothing(serve, folder, tmp_path):
    path = write_keys(tmp_path / "keys")
    daemon = serve(folder / "dense", "--keys", path)
    with closing(daemon.connect()) as connection:

        def statuses():
            tried = (KEYS["admin"], KEYS["infer"], WRONG_KEY)
            return [send(connection, "GET", "/metrics", None, bearer(key)).status for key in tried]

        assert statuses() == [200, 403, 401]
        first_socket = connection.sock
        for spoil, logged in [
            (lambda: path.write_text(f"admin {WRONG_KEY}\n{WRONG_KEY}\n"), "line 2: expected ROLE"),
            (lambda: path.write_text(""), "got none"),
            (path.unlink, "No such file"),
        ]:
            spoil()
            daemon.process.send_signal(signal.SIGHUP)
            daemon.wait_for_log(f"{logged}.*; the old keys stay")
            assert statuses() == [200, 403, 401]

        write_keys(path, {"inspect": KEYS["infer"], "infer": WRONG_KEY})
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("the keys are reloaded: 2 keys")
        assert statuses() == [401, 200, 403]
        assert connection.sock is first_socket
    assert WRONG_KEY not in daemon.log


@pytest.mark.parametrize("command", [["check"], ["serve", "--listen=127.0.0.1:0"]], ids=str)
def test_a_bad_keys_file_stops_the_start(folder, tmp_path, command):
    path = tmp_path / "keys"
    path.write_text(f"# ours\n{KEYS['admin']} admin\n")
    result = run(*command, folder / "dense", "--keys", path, status=1)
    assert f"keys: {path}: line 2: expected ROLE KEY" in result.stderr
    assert KEYS["admin"] not in result.stderr + result.stdout


def test_size_of_the_keys_file(folder, tmp_path):
    path = tmp_path / "keys"
    path.write_text("infer short\n#".ljust(1 << 20))
    assert "line 1: a key of under 16" in run("check", folder / "dense", "--keys", path).stderr
    path.write_text("infer short\n#".ljust((1 << 20) + 1))
    assert "at most 1048576" in run("check", folder / "dense", "--keys", path, status=1).stderr


def test_without_keys_only_a_loopback_listener_loads(serve, folder):
    daemon = serve(folder / "dense", folder / "spare", listen="0.0.0.0:0")
    daemon.host = "127.0.0.1"
    daemon.post(INFER, REQUEST).expect(200)
    daemon.get(f"{MODEL}/summary").expect(200)
    for path in (LOAD, UNLOAD):
        assert "loopback listener" in error(daemon.post(path), 403)
    daemon.get("/v2/models/spare/ready").expect(200)


def page_at(authority):
    """What a browser sends for a page that it takes to be of the server's own origin."""
    return {"Host": authority, "Origin": f"http://{authority}", "Nnservd-Page": "1"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        (page_at("localhost:8000"), 200),
        (page_at("127.0.0.2"), 200),
        (page_at("[::1]:8000"), 200),
        (page_at("rebound.example:8000"), 403),
        (page_at("127.0.0.1.example"), 403),
        (page_at("localhost.example"), 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Forwarded": "for=192.0.2.1"}, 403),
    ],
    ids=str,
)
def test_without_keys_only_this_machine_loads(unguarded, headers, status):
    unguarded.post(LOAD, {}, headers).expect(status)
    unguarded.post(INFER, REQUEST, headers).expect(200)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Nnservd-Page": "1"},
    ],
    ids=str,
)
def test_another_origin_may_post_to_no_route(unguarded, guarded, headers):
    for client in (unguarded, guarded.with_key(KEYS["admin"])):
        for method, path in routes():
            if method == "POST":
                answer = client.post(path, body_for(method, path), headers)
                assert "another origin" in error(answer, 403)
        assert "Access-Control-Allow-Origin" not in client.get("/", headers).expect(200).headers


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://ml.example", "Host": "ML.example"},
        {"Origin": "https://ml.example", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "http://ml.example", "Nnservd-Page": "1"},
    ],
    ids=str,
)
def test_the_servers_own_origin_may_post_through_a_proxy(unguarded, headers):
    unguarded.post(INFER, REQUEST, headers).expect(200)


def test_clients_name_no_files_and_see_no_paths(serve, folder, tmp_path):
    served = tmp_path / "served"
    models.corrupt(served / "corrupt")
    models.unsupported(served / "unsupported")
    (models.dense(served / "configured") / "config.pbtxt").write_text("input [")
    (models.dense(served / "gone") / "model.pdiparams").unlink()
    (served / "dangling.onnx").symlink_to(tmp_path / "nowhere")
    (served / "empty" / "1").mkdir(parents=True)
    outside = models.dense(tmp_path / "outside")
    daemon = serve("--models", served, f"named={folder / 'corrupt'}", "--threads=1")

    names = ["named", "twice", "labelled", *(path.stem for path in served.iterdir())]

    def replies():
        asked = [(method, path) for method, path in routes() if path != "/" and method != "HEAD"]
        with closing(daemon.connect()) as connection:
            return "".join(
                send(connection, method, re.sub("dense|spare", name, path), body).text
                for name in names
                for method, path in asked
                for body in [body_for(method, path)]
            )

    models.dense(served / "twice")
    (served / "twice.onnx").write_text("?")
    (models.dense(served / "labelled") / "labels.txt").mkdir()
    said = replies()
    served.rename(tmp_path / "moved")
    said += replies()
    (tmp_path / "moved").rename(served)
    assert "model.pdiparams" in said
    assert not re.findall(f"{tmp_path.parent.name}.{{0,100}}", said)

    for name in ("..%2Foutside", "%2E%2E", ".", str(outside).replace("/", "%2F")):
        assert daemon.post(f"/v2/repository/models/{name}/load").status in (400, 404)
    assert "outside" not in json.dumps(daemon.post("/v2/repository/index").json())
