"""The whole page with hostile names, a large model, a keyboard, a phone, a proxy and no server."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import Error, expect

from tests.page.models import DEEP_LAYERS, FAULTY_LAYER, HOSTILE_AS_SHOWN, SLOW_LAYER
from tests.page.parts import PLAIN_HOST, details, figure, go_to, names, press, rows, selected

ACTIONS = [("Summary", "Apply"), ("Profile", "Run profile"), ("Trial", "Send")]
PHONE = 360
PREFIX = "/tools/nn"

SHOWN_TEXT = "document.body.innerText + (document.querySelector('textarea')?.value ?? '')"

# The least ratio of luminance between any text and what lies behind it, as WCAG defines that.
LEAST_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (colors) => {
    for (pen.fillStyle of colors) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (at) =>
    at ? [...behind(at.parentElement), getComputedStyle(at).backgroundColor] : [];
  return Math.min(...[...document.querySelectorAll("header *, main *")]
    .filter((at) => [...at.childNodes].some((child) => child instanceof Text))
    .map((at) => luminance([getComputedStyle(at).color]) / luminance(behind(at)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def tour(page, model):
    """Goes from the list of models through each view, and yields when one has its content."""
    link = page.get_by_role("link", name=model, exact=True)
    link.wait_for()
    yield
    link.click()
    for view, action in ACTIONS:
        go_to(page, view)
        press(page, action)
        rows(page).first.click()
        expect(details(page).get_by_role("heading").first).to_be_in_viewport()
        yield
        press(page, "Close")
    go_to(page, "Live")
    expect(page.locator(".stages")).to_be_visible()
    yield


@pytest.mark.parametrize(("width", "theme"), [(PHONE, "dark"), (1280, "light")])
def test_hostile_names_stay_text_and_every_view_fits_and_can_be_read(visit, width, theme):
    page = visit(width=width, theme=theme)
    for _ in tour(page, HOSTILE_AS_SHOWN):
        text = page.evaluate(SHOWN_TEXT)
        assert HOSTILE_AS_SHOWN in text
        assert not re.search("[\x1b\u202e]|undefined|\\[object", text)
        assert page.locator("img").count() == 0
        assert page.evaluate("document.body.scrollWidth") <= width
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (theme == "dark")


@pytest.mark.full
@pytest.mark.parametrize("folder", ["onnx", "paddle", "tflite"])
def test_every_published_model_shows_its_layers_or_the_servers_error(
    serve, visit, models_dir, folder
):
    daemon = serve("--models", models_dir / folder, "--threads", 1)
    page = visit(base=daemon.url, failures=True)
    for entry in daemon.post("/v2/repository/index", {"ready": True}).json():
        page.get_by_role("link", name=entry["name"], exact=True).click()
        for view, action in ACTIONS:
            go_to(page, view)
            press(page, action)
            expect(rows(page).first.or_(page.get_by_text("Error 400."))).to_be_visible()
            assert not re.search(r"undefined|\[object|NaN%", page.evaluate(SHOWN_TEXT))
        page.get_by_role("link", name="nnservd").click()


def test_the_policy_is_strict_and_the_browser_enforces_it(tab, daemon):
    policy = tab.goto(daemon.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert policy != daemon.get("/").headers["Content-Security-Policy"]
    with pytest.raises(Error, match="TrustedHTML"):
        tab.evaluate("document.body.innerHTML = '<b>'")
    tab.goto("about:blank")


def test_only_the_rows_in_sight_of_a_large_model_are_drawn(visit):
    page = visit("deep")
    expect(page.get_by_role("treegrid")).to_have_attribute("aria-rowcount", str(DEEP_LAYERS + 1))
    page.mouse.wheel(0, 1e6)
    expect(names(page).last).to_have_text(f"step{DEEP_LAYERS - 1}")
    expect(names(page).last).to_be_in_viewport()

    for view, action in ACTIONS:
        go_to(page, view)
        press(page, action)
        rows(page).first.wait_for()
        page.locator(".list").press("End")
        expect(selected(page)).to_be_in_viewport()
        assert int(selected(page).get_attribute("aria-rowindex")) > DEEP_LAYERS / 2
        assert page.locator("*").count() < 2000


def tab_to(page, target, key="Tab"):
    target.wait_for()
    for _ in range(30):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail(f"{key} never reaches {target}")


def test_the_keyboard_does_it_all(visit):
    page = visit()
    keys = page.keyboard
    tab_to(page, page.get_by_role("link", name="faulty"))
    keys.press("Enter")
    tab_to(page, page.get_by_role("treegrid"))
    for key, name, count in [
        ("ArrowDown", "encoder", 18),
        ("ArrowLeft", "encoder", 2),
        ("End", "/head/Softmax", 2),
        ("ArrowUp", "encoder", 2),
        ("ArrowRight", "encoder", 18),
        ("ArrowRight", "layer.0/dense", 18),
        ("Enter", "layer.0/dense", 16),
        ("ArrowLeft", "encoder", 16),
    ]:
        keys.press(key)
        expect(selected(page).locator("bdi")).to_have_text(name)
        expect(rows(page)).to_have_count(count)
    cursor = selected(page).get_attribute("id")
    expect(page.get_by_role("treegrid")).to_have_attribute("aria-activedescendant", cursor)
    keys.press("Escape")
    expect(selected(page)).to_have_count(0)

    for target, key in [
        (page.get_by_role("link", name="Profile"), "Shift+Tab"),
        (page.get_by_role("button", name="Run profile"), "Tab"),
        (page.get_by_role("link", name="Trial"), "Shift+Tab"),
        (page.get_by_role("button", name="Send"), "Tab"),
        (page.locator(".answer").get_by_role("link").first, "Tab"),
    ]:
        tab_to(page, target, key)
        keys.press("Enter")
    expect(page.get_by_role("grid")).to_be_focused()
    expect(selected(page)).to_contain_text(FAULTY_LAYER)
    keys.press("ArrowDown")
    expect(details(page).get_by_role("heading").first).to_have_text("/encoder/layer.2/dense/Add")


@pytest.fixture
def proxy(daemon):
    """The address of a reverse proxy that has the daemon under PREFIX, and rewrites Host."""

    class Forward(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {**self.headers, "Host": daemon.address}
            path = self.path.removeprefix(PREFIX) or "/"
            answer = daemon.request(self.command, path, body, headers)
            self.send_response_only(answer.status)
            for header in answer.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.body)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}{PREFIX}"
        server.shutdown()


@pytest.mark.parametrize(("host", "slash"), [("127.0.0.1", ""), (PLAIN_HOST, "/")])
def test_behind_a_path_prefix(proxy, visit, host, slash):
    proxy = proxy.replace("127.0.0.1", host)
    page = visit("encoder", "trial", base=proxy + slash)
    press(page, "Send")
    expect(names(page).filter(has_text=SLOW_LAYER)).to_be_visible()
    expect(page.get_by_label("curl line")).to_contain_text(f"curl '{proxy}/v2/models/encoder/")


def test_a_server_that_goes_and_comes_back(serve, visit, page_models):
    first = serve(page_models / "encoder")
    page = visit("clipping", base=first.url, failures=True)
    expect(page.get_by_text("There is no model “clipping”")).to_be_visible()
    first.stop()
    expect(page.get_by_role("alert")).to_have_text("The server does not answer.")
    serve(page_models / "clipping", listen=first.address)
    expect(figure(page, "Layers")).to_have_text("4onnx")
    expect(page.get_by_role("alert")).to_be_empty()
