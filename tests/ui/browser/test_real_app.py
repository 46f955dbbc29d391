"""`kmexp app` as users start it, with nothing replaced: experiments run in its worker processes."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from tests.helpers import CRASHER, wait_until
from tests.ui.browser.actions import button, choose, download, load_toml, press, verdict, visit
from tests.ui.browser.servers import Server

BASKETS = 155_848  # of the supermarket


@pytest.fixture
def options():
    return []


@pytest.fixture
def server(home, tmp_path, options):
    (tmp_path / "crasher.py").write_text(CRASHER)
    with Server(home, *options) as server:
        yield server
        server.end_experiments()


def ratio_on_all_rows(fits, measure):
    """Of improved to standard, as a geometric mean."""
    largest = fits[fits["n_rows"] == BASKETS]
    mean_logs = np.log(largest[measure]).groupby(largest["algorithm"]).mean()
    return np.exp(mean_logs["improved"] - mean_logs["standard"])


def y_axis(page, title):
    return page.locator(".ytitle", has_text=title)


def test_one_click_gives_the_default_comparison(page, server, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(server.address)
    press(page, "Run comparison")

    # The form, the verdict and three charts fit on the screen.
    expect(verdict(page)).to_be_visible()
    expect(page.locator(".js-plotly-plot .xtitle")).to_have_count(3)
    for part in (button(page, "Run comparison"), verdict(page), *page.locator(".js-plotly-plot").all()):
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(button(page, re.compile(r"Add [\d,]+ repeats"))).to_be_visible()

    # The download has 30 repeats of two algorithms at eight sizes.
    fits = pd.read_csv(download(page, "Fits CSV", tmp_path))
    assert fits.groupby(["n_rows", "algorithm"]).size().tolist() == [30] * 16
    assert fits["n_rows"].min() == 1000
    assert fits["n_rows"].max() == BASKETS
    assert set(fits["k"]) == {8}
    for measure in ("plain_runtime_s", "runtime_s", "iterations", "inertia", "silhouette"):
        assert (fits[measure] > 0).all(), measure

    # The sentences give the figures of the download.
    iterations = ratio_on_all_rows(fits, "iterations")
    on_iterations = page.get_by_text(f"the iterations at 1,000 rows and {iterations:.2f}× at 155,848 rows")
    expect(on_iterations).to_be_visible()
    expect(y_axis(page, "Plain time (s)")).to_be_visible()
    page.get_by_text("Runtime", exact=True).click()
    expect(y_axis(page, "Runtime (s)")).to_be_visible()
    runtime = ratio_on_all_rows(fits, "runtime_s")
    expect(page.get_by_text(f"{runtime:.2f}× at 155,848 rows").first).to_be_visible()

    # The page is found as it was left.
    choose(page, "Quality score", "Davies–Bouldin (lower is better)")
    visit(page, "Sweep")
    visit(page, "Compare")
    expect(on_iterations).to_be_visible()
    expect(y_axis(page, "Davies–Bouldin")).to_be_visible()


def start_sweep_with_crasher(page, server, end):
    spec = {
        "dataset": "iris",
        "sizes": "all",
        "k": 3,
        "repeats": 3,
        "algorithms": "standard, improved, Crasher",
        "Crasher.end": end,
    }
    page.goto(f"{server.address}/Sweep?dataset=iris")
    load_toml(page, "\n".join(f'"{name}" = {json.dumps(value)}' for name, value in spec.items()).encode())
    expect(page.get_by_text("9 fits")).to_be_visible()
    press(page, "Start sweep")


@pytest.mark.parametrize("options", [["--algorithm", "crasher.py:Crasher"]], ids=["outside algorithm"])
def test_a_crash_is_a_failed_fit_and_a_hang_can_be_cancelled(page, server, tmp_path):
    start_sweep_with_crasher(page, server, "segfault")
    expect(verdict(page)).to_be_visible()
    expect(page.get_by_text("Crasher crashed: SIGSEGV").first).to_be_attached()
    fits = fits_table(records.experiments()[0])
    assert fits["error"].isna().sum() == 6  # those of the two other algorithms

    start_sweep_with_crasher(page, server, "never")
    wait_until(lambda: "never" in (tmp_path / "calls").read_text())
    press(page, "Cancel")
    wait_until(lambda: not any(one.is_active for one in records.experiments()))
    assert {one.state for one in records.experiments()} == {"finished", "cancelled"}
