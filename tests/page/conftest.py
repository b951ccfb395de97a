import shutil
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page import models
from tests.page.parts import PLAIN_HOST
from tests.server.models import corrupt, pair, unsupported
from tests.support.daemon import Daemon

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# As long as Playwright waits for a click. Its 5 s for an assertion are few on a busy machine.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def page_models(tmp_path_factory):
    root = tmp_path_factory.mktemp("page")
    writers = (models.encoder, models.faulty, models.clipping, models.branching, models.deep)
    for write in (*writers, corrupt, pair, unsupported):
        write(root / write.__name__)
    models.hostile(root / models.HOSTILE)
    return root


@pytest.fixture(scope="module")
def daemon(page_models):
    with Daemon("--models", page_models, "--threads", 1) as shared:
        yield shared


# One tab, since a new one costs more than most tests. Not for the whole session, or Playwright's
# event loop would still be running in other suites.
@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium")
    assert chromium, "there is no chromium: `make deps test` installs it"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[*OFFLINE, "--disable-gpu"]
        )
        yield browser.new_page(permissions=["clipboard-read"], reduced_motion="reduce")


@pytest.fixture
def visit(tab, daemon):
    """Opens a view. The test then fails on any error in the console or request to elsewhere.

    The browser itself logs each failed request, so a test that means to cause some says `failures`.
    """
    problems = []

    def listen(event, handler):
        tab.on(event, handler)
        cleanup.callback(tab.remove_listener, event, handler)

    def open_page(
        model=None, view="summary", *, base=daemon.url, width=1280, theme="light", failures=False
    ):
        def on_console(message):
            if not (failures and message.text.startswith("Failed to load resource")):
                problems.append(message.text)

        listen("console", on_console)
        listen("pageerror", lambda error: problems.append(error))
        listen("request", lambda sent: sent.url.startswith(base) or problems.append(sent.url))
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=theme)
        tab.goto(f"{base}#{urlencode({'model': model, 'view': view}) if model else ''}")
        return tab

    with ExitStack() as cleanup:
        yield open_page
        tab.unroute_all(behavior="wait")
        tab.goto("about:blank")
    assert not problems
