"""An outside algorithm that crashes or hangs, in a sweep that the page started."""

import json

import pytest
from playwright.sync_api import expect

from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from tests.helpers import CRASHER, wait_until
from tests.ui.browser.actions import press, upload
from tests.ui.browser.servers import Server


@pytest.fixture
def server(home, tmp_path):
    """The real one, since only a worker process can be interrupted."""
    (tmp_path / "crasher.py").write_text(CRASHER)
    with Server(home, "--algorithm", "crasher.py:Crasher") as server:
        yield server
        server.end_experiments()


def start_sweep(page, server, end):
    spec = {"dataset": "iris", "sizes": "all", "k": 3, "repeats": 3, "algorithms": "standard, improved, Crasher"}
    lines = [f'"{name}" = {json.dumps(value)}' for name, value in (spec | {"Crasher.end": end}).items()]
    page.goto(f"{server.address}/Sweep")
    press(page, "Load TOML")
    upload(page, "spec.toml", "\n".join(lines).encode())
    page.keyboard.press("Escape")
    expect(page.get_by_text("9 fits")).to_be_visible()
    page.get_by_role("button", name="Start sweep").click()


def test_a_crash_is_shown_as_a_failed_fit_and_a_hang_can_be_cancelled(page, server, tmp_path):
    start_sweep(page, server, "segfault")
    expect(page.get_by_text("Verdict: Compared with standard")).to_be_visible()
    expect(page.get_by_text("Crasher crashed: SIGSEGV").first).to_be_attached()
    assert fits_table(records.experiments()[0])["error"].isna().sum() == 6

    start_sweep(page, server, "never")
    wait_until(lambda: "never" in (tmp_path / "calls").read_text())
    page.get_by_role("button", name="Cancel").click()
    wait_until(lambda: {one.state for one in records.experiments()} == {"finished", "cancelled"})
