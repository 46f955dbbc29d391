"""One browser, one tab and one server do for nearly all of these tests, since starting any of them takes seconds.

Each test still has a home and a Streamlit session of its own, and finds the tab with no history and nothing stored.
A page that is opened with no dataset in its address builds the supermarket, which takes seconds. So tests name one.
"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from kmexp.experiments.storage import records
from tests.ui.browser.actions import leave
from tests.ui.browser.runs import PATIENCE_MS, follow_runs
from tests.ui.browser.servers import SharedServer

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
VIEWPORT = {"width": 1366, "height": 768}
# Without a graphics card, drawing spinners and fades takes more processor time than all the rest of a test.
NO_ANIMATIONS = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important }");
    document.adoptedStyleSheets = [sheet];
}"""


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="package")
def shared_server(browser, tmp_path_factory):
    with SharedServer(tmp_path_factory.mktemp("server") / "home") as server:
        yield server


@pytest.fixture(scope="package")
def new_context(browser, shared_server):
    """Makes what amounts to another browser, with its own tabs and storage."""

    def make():
        context = browser.new_context(base_url=shared_server.address, viewport=VIEWPORT, reduced_motion="reduce")
        context.add_init_script(NO_ANIMATIONS)
        context.set_default_timeout(PATIENCE_MS)
        context.on("page", follow_runs)
        return context

    return make


@pytest.fixture(scope="package")
def shared_tab(new_context):
    with new_context() as context:
        yield context.new_page()


@pytest.fixture
def server(shared_server, home):
    shared_server.use_home(home)
    yield shared_server
    shared_server.end_experiments()


@pytest.fixture
def page(shared_tab, server):
    """Fails the test if the page shows an exception or asks anything of another address."""
    requests = []

    def note(request):
        requests.append(request.url)

    shared_tab.context.on("request", note)
    yield shared_tab
    shared_tab.context.remove_listener("request", note)
    exceptions = shared_tab.get_by_test_id("stException").all_inner_texts()
    reset(shared_tab)
    assert exceptions == []
    assert [url for url in requests if not url.startswith((server.address, "data:", "blob:", "file:"))] == []
    assert [url for url in requests if "x.png" in url] == []  # the image in HOSTILE


@pytest.fixture
def run_on_shop(shop, kmexp):
    """Runs a small experiment from the command line, for a page to show."""

    def run(name, *options):
        status, _, errors = kmexp("run", "--name", name, "--dataset", "shop", "--repeats", 2, *options)
        assert status == 0, errors
        return records.named(name)

    return run


def reset(tab):
    for other in tab.context.pages:
        if other is not tab:
            other.close()
    tab.context.set_offline(False)
    leave(tab)
    tab.evaluate("localStorage.clear(); sessionStorage.clear()")
    tab.set_viewport_size(VIEWPORT)
    tab.emulate_media(color_scheme="light")
    tab.mouse.move(0, 0)
    devtools = tab.context.new_cdp_session(tab)
    devtools.send("Page.resetNavigationHistory")
    devtools.detach()
