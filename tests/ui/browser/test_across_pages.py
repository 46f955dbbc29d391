"""What holds on every page: its address says all that it shows, and users' text stays text."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.helpers import HOSTILE, import_text
from tests.ui.browser.actions import (
    choose,
    close_popover,
    download,
    open_offline,
    open_tab,
    press,
    settle,
    type_in,
    visit,
)

HOSTILE_NAME = " ".join(HOSTILE) + " :smile: $x$ www.example.com"
IS_STILL = """() => document.getAnimations().length === 0
    && !document.querySelector("[data-testid=stPlotlyChart]:not(:has(.main-svg))")"""


def contents(page):
    """The words on a page and the values in its fields, once they have stopped changing."""
    before = None
    while True:
        settle(page)
        page.wait_for_function(IS_STILL)
        now = {
            "words": page.get_by_test_id("stMain").inner_text().split(),
            "values": page.locator("input").evaluate_all("boxes => boxes.map(box => box.value)"),
        }
        if now == before:
            return now
        before = now
        page.wait_for_timeout(200)


def test_an_address_shows_the_same_in_a_new_browser_after_a_restart(page, new_context, server, run_on_shop):
    experiment = run_on_shop("x", "--k", "2,3")
    shown = {}

    page.goto("/Segments?dataset=shop")
    page.get_by_text("Filters, columns and method").click()
    type_in(page, "Weight of monetary", "2")
    press(page, "Find segments")
    type_in(page, "Name of segment 2", "Mine")
    open_tab(page, "Outliers")
    page.get_by_text("Filters, columns and method").click()
    expect(page.get_by_text("monetary × 2")).to_be_visible()
    shown[page.url] = contents(page)

    page.goto("/Sweep?dataset=shop")
    type_in(page, "Clusters (k)", "2..5")
    choose(page, "Order of rows", "time")
    shown[page.url] = contents(page)

    page.goto(f"/Results?experiment={experiment.id}")
    open_tab(page, "Explore")
    choose(page, "Against", "k")
    shown[page.url] = contents(page)
    assert len(shown) == 3

    server.stop()
    server.start()
    with new_context() as context:
        fresh = context.new_page()
        for address, expected in shown.items():
            fresh.goto(address)
            assert contents(fresh) == expected


@pytest.fixture
def hostile_table():
    """Four clear clusters. The dataset, its columns and its rows have names that look like markup or formulas."""
    values = np.random.default_rng(0).normal(size=(60, 4)) + 9 * np.eye(4).repeat(15, axis=0)
    table = pd.DataFrame(values, columns=HOSTILE).assign(customer=HOSTILE * 15)
    return import_text(table.to_csv(index=False), HOSTILE_NAME)


def expect_as_text(page, *texts):
    main = page.get_by_test_id("stMain")
    for text in texts:
        expect(main).to_contain_text(text)
    markup = main.locator("img, a[href^=http], b:text-is('t'), strong:text-is('bold')")
    assert markup.evaluate_all("found => found.map(element => element.parentElement.outerHTML)") == []


def test_text_stays_text_from_a_dataset_to_its_results(page, hostile_table, tmp_path):
    page.goto("/Data?dataset=iris")
    choose(page, "Dataset", HOSTILE_NAME)
    expect_as_text(page, *HOSTILE)
    press(page, "Delete")
    expect(page.get_by_text(f"Delete “{HOSTILE_NAME}” for good?")).to_be_visible()
    close_popover(page)

    visit(page, "Compare on this dataset")
    type_in(page, "Repeats", "2")
    press(page, "Run comparison")
    expect_as_text(page, f"Saved as “{HOSTILE_NAME}")

    visit(page, "Results")
    open_tab(page, "One fit")
    centres = openpyxl.load_workbook(download(page, "Centres Excel", tmp_path, menu="Download centres"))
    headers = [cell.value for cell in centres.active[1]]
    assert headers[1:] == HOSTILE
    report_file = download(page, "HTML report", tmp_path)

    press(page, "Edit as new")
    page.wait_for_url("**/Sweep?*")
    expect_as_text(page, *HOSTILE)
    expect(open_offline(page, report_file).locator("h1")).to_contain_text(HOSTILE_NAME)


def test_text_stays_text_in_segments_and_their_files(page, hostile_table, tmp_path):
    page.goto("/Segments?dataset=iris")
    choose(page, "Dataset", HOSTILE_NAME)
    press(page, "Find segments")
    type_in(page, "Name of segment 1", HOSTILE[3])
    page.keyboard.press("Tab")
    descriptions = [f"high {column}" for column in HOSTILE[:3]]
    expect_as_text(page, HOSTILE_NAME, *descriptions, "high **bold**", "<b>t</b>")  # brackets hold a unit
    expect(page.locator(".js-plotly-plot .ytick text").first).to_have_text(HOSTILE[3])

    workbook = openpyxl.load_workbook(download(page, "Segments Excel", tmp_path))
    assert {cell.value for cell in workbook.active["A"][1:]} == set(HOSTILE)
    for sheet in workbook:
        assert [cell for row in sheet.rows for cell in row if cell.data_type == "f"] == []  # formulas
    customers = pd.read_csv(download(page, "Segments CSV", tmp_path))["customer"]
    assert "'=1+1" in set(customers)
