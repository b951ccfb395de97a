"""The page before a server that wants a key, and other pages before one that does not."""

import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.page.parts import figure, go_to, press
from tests.server.wire import metrics
from tests.support.credentials import KEYS, write_keys


@pytest.fixture
def guarded(serve, page_models, tmp_path):
    return serve(page_models / "encoder", "--threads=1", "--keys", write_keys(tmp_path / "keys"))


def enter(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def test_the_page_asks_for_a_key_and_keeps_it_for_the_tab(guarded, visit, tmp_path):
    page = visit("encoder", base=guarded.url, failures=True)
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    enter(page, "inspect " + KEYS["inspect"])
    expect(page.get_by_text("one word of ASCII characters, without its role")).to_be_visible()
    enter(page, "wrong")
    expect(page.get_by_text("The server does not know that key.")).to_be_visible()

    enter(page, f" {KEYS['inspect']} ")
    expect(figure(page, "Layers")).to_be_visible()
    page.reload()
    go_to(page, "Trial")
    expect(page.get_by_label("curl line")).to_contain_text('-H "Authorization: Bearer $KEY"')
    elsewhere = page.evaluate("JSON.stringify([location.href, document.cookie, localStorage])")
    assert KEYS["inspect"] not in elsewhere + page.content()

    press(page, "Forget key")
    expect(page.get_by_text("This server needs a key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0
    assert "encoder" not in page.inner_text("body")

    enter(page, KEYS["admin"])
    expect(page.get_by_label("curl line")).to_be_visible()
    write_keys(tmp_path / "keys", {"infer": KEYS["infer"]})
    guarded.process.send_signal(signal.SIGHUP)
    expect(page.get_by_text("The server does not know that key.")).to_be_visible()


def test_an_infer_key_sends_trials_and_is_told_what_it_lacks(guarded, visit):
    page = visit(base=guarded.url, failures=True)
    enter(page, KEYS["infer"])
    expect(page.get_by_text("Summaries, profiles and traffic need a key with")).to_be_visible()
    page.get_by_role("link", name="encoder").click()
    press(page, "Send")
    expect(page.locator(".outputs li")).to_be_visible()
    expect(page.get_by_text("The values after each layer need a key with")).to_be_visible()
    for view in ("Summary", "Profile", "Live"):
        go_to(page, view)
        expect(page.get_by_text("This view needs a key with the role inspect")).to_be_visible()


@contextmanager
def blank_site():
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_page_of_another_origin_cannot_unload(serve, page_models, tab):
    daemon = serve(page_models / "encoder", "--threads=1")
    post = "([url, options]) => fetch(url, {method: 'POST', ...options}).then(() => 1, () => 0)"
    unload = f"{daemon.url}/v2/repository/models/encoder/unload"
    with blank_site() as site:
        tab.goto(site)
        assert tab.evaluate(post, [unload, {"mode": "no-cors"}]) == 1
        assert tab.evaluate(post, [unload, {"headers": {"Nnservd-Page": "1"}}]) == 0
        tab.goto("about:blank")
    assert metrics(daemon)['nnservd_access_refusals_total{code="403"}'] == 2
    daemon.get("/v2/models/encoder/ready").expect(200)
