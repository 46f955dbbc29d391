import os
import shutil
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from kmexp.experiments.running import queue
from kmexp.experiments.storage import records
from tests.helpers import wait_until

PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 180_000))  # the first test may have to compile the kernels
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WITHOUT_SPARE_WORKER = """
from kmexp.cli import main
from kmexp.experiments.running import worker
worker.keep_one_spare = lambda: None
main()
"""


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


class Server:
    def __init__(self, folder, fits=True):
        self._launcher = ["-m", "kmexp"] if fits else ["-c", WITHOUT_SPARE_WORKER]
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port, self._folder = free.getsockname()[1], folder

    def start(self, *options):
        command = [sys.executable, *self._launcher, "app", "--port", str(self.port), *options]
        self._process = subprocess.Popen(
            command, cwd=self._folder, env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
        )
        self.pid = self._process.pid
        wait_until(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def server(browser, home, tmp_path):
    started = Server(tmp_path)
    try:
        started.start()
        yield started
    finally:
        started.stop()
        for experiment in records.experiments():
            queue.cancel(experiment)


@pytest.fixture
def page(browser, server):
    """Fails the test if the page shows an exception or asks anything of another address."""
    address, requests = f"http://127.0.0.1:{server.port}", []
    context = browser.new_context(base_url=address, viewport={"width": 1366, "height": 768})
    context.set_default_timeout(PATIENCE_MS)
    context.on("request", lambda request: requests.append(request.url))
    opened = context.new_page()
    yield opened
    exceptions = opened.get_by_test_id("stException").all_inner_texts()
    context.close()
    assert exceptions == []
    assert [url for url in requests if not url.startswith((address, "data:", "blob:", "file:")) or "x.png" in url] == []
