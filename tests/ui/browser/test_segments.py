"""The Segments page."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from kmexp.datasets import library
from tests.helpers import import_text, shop_csv, shop_lines
from tests.ui.browser.actions import (
    button,
    choose,
    close_popover,
    download,
    error,
    field,
    open_offline,
    open_tab,
    press,
    type_in,
    visit,
)

APPLY = re.compile("^Apply$")
COLUMNS_OF_SHOP = ["customer", "basket", "date", "item", "category", "quantity", "amount"]


@pytest.fixture
def three_segments(page, shop):
    page.goto("/Segments?dataset=shop&k=3")
    press(page, "Find segments")
    expect(field(page, "Name of segment 3")).to_be_visible()


def test_from_a_period_to_named_segments_movement_and_the_report(page, shop, tmp_path):
    page.goto("/Segments?dataset=iris")
    choose(page, "Dataset", "shop")
    page.get_by_text("Filters, columns and method").click()
    choose(page, "Without", "category=g0")
    close_popover(page)
    type_in(page, "Months", "6")
    type_in(page, "As of", "2024-12-31")
    type_in(page, "Segments (k)", "2")
    press(page, "Find segments")
    expect(page.get_by_text("1 July 2024 to 31 December 2024 (6 months); without category = g0")).to_be_visible()
    expect(field(page, "Name of segment 1")).to_have_value("Frequent big spenders")
    type_in(page, "Name of segment 1", "Regulars")
    open_tab(page, "Movement")
    expect(page.locator(".sankey .node-label", has_text="Regulars")).to_have_count(2)

    # The downloads agree with the sales file, and with each other.
    lines = pd.DataFrame(shop_lines(), columns=COLUMNS_OF_SHOP).query("category != 'g0'")
    second_half = lines[pd.to_datetime(lines["date"]).dt.month > 6]
    customers = pd.read_csv(download(page, "Segments CSV", tmp_path))
    movement = pd.read_csv(download(page, "Movement CSV", tmp_path))
    regulars = (customers["segment_name"] == "Regulars").sum()
    assert customers["monetary"].sum() == pytest.approx(second_half["amount"].sum())
    assert movement["customers"].sum() == lines["customer"].nunique()
    assert regulars > 0
    assert movement.loc[movement["to"] == "Regulars", "customers"].sum() == regulars
    report_file = download(page, "HTML report", tmp_path)

    # Saved and applied to the same data, it gives the same segments.
    press(page, "Save")
    press(page, "Save segmentation")
    close_popover(page)
    open_tab(page, "Apply a saved segmentation")
    choose(page, "Saved segmentation", "shop rfm")
    press(page, APPLY)
    expect(page.get_by_text("The saved segmentation “shop rfm”, applied to")).to_be_visible()
    pd.testing.assert_frame_equal(pd.read_csv(download(page, "Segments CSV", tmp_path)), customers)

    report = open_offline(page, report_file)
    expect(report.locator(".sankey .node-label", has_text="Regulars")).to_have_count(2)
    expect(report.locator("body")).to_contain_text(re.compile("1 July 2024.*g0.*Share of sales.*Recency is", re.DOTALL))


def test_a_download_holds_the_name_that_was_typed_last(page, three_segments, tmp_path):
    """The click ends the typing, so two runs race. A slow click lets the first one get ahead."""
    for turn, click_ms in enumerate([0, 300] * 3):
        type_in(page, "Name of segment 1", f"Try {turn}")
        workbook = download(page, "Segments Excel", tmp_path, delay=click_ms)
        profiles = pd.read_excel(workbook, "profiles", engine="openpyxl")
        assert profiles["segment_name"][0] == f"Try {turn}"


def test_two_segments_of_one_name_cannot_be_downloaded(page, three_segments):
    type_in(page, "Name of segment 1", "Twin")
    type_in(page, "Name of segment 2", "Twin")
    page.get_by_role("heading", name="3 segments").click()
    expect(page.get_by_text("Give 3 different names")).to_be_visible()
    expect(button(page, "Download")).to_be_disabled()


def test_two_tabs_keep_their_own_names(page, three_segments, tmp_path):
    def name_and_download(tab, name):
        type_in(tab, "Name of segment 1", name)
        return pd.read_csv(download(tab, "Profiles CSV", tmp_path))["segment_name"][0]

    other = page.context.new_page()
    other.goto(page.url)
    assert name_and_download(page, "Left") == "Left"
    assert name_and_download(other, "Right") == "Right"
    assert name_and_download(page, "Left again") == "Left again"
    other.reload()
    expect(field(other, "Name of segment 1")).to_have_value("Right")


def test_typed_names_outlast_a_refused_form_and_saving_over_what_is_applied(page, three_segments):
    type_in(page, "Name of segment 1", "Mine")
    type_in(page, "As of", "30/11/2024")
    press(page, "Find segments")
    expect(error(page)).to_be_visible()
    type_in(page, "As of", "")
    press(page, "Find segments")
    expect(field(page, "Name of segment 1")).to_have_value("Mine")
    press(page, "Save")
    press(page, "Save segmentation")

    page.goto("/Segments?dataset=shop&form=Apply+a+saved+segmentation&saved=shop+rfm")
    press(page, APPLY)
    type_in(page, "Name of segment 2", "Yours")
    press(page, "Save")
    page.get_by_text("Replace a saved one").click()
    press(page, "Save segmentation")
    page.reload()
    expect(field(page, "Name of segment 2")).to_have_value("Yours")
    expect(page.get_by_test_id("stAlert")).to_have_count(0)


def test_a_new_dataset_of_the_same_name_does_not_stand_in(page, three_segments):
    library.delete("shop")
    import_text(shop_csv(shop_lines(seed=1)), "shop")
    open_tab(page, "Map")
    expect(page.get_by_text("deleted or replaced").first).to_be_visible()
    expect(page.get_by_role("button", name="Download")).to_have_count(0)


def test_a_fit_opened_as_segments_has_the_same_centres(page, run_on_shop, tmp_path):
    experiment = run_on_shop("x", "--features", "rfm", "--k", 5)
    page.goto(f"/Results?experiment={experiment.id}&view=One+fit")
    of_the_fit = download(page, "Centres CSV", tmp_path / "fit", menu="Download centres")
    visit(page, "Open this fit as segments")
    of_the_segments = download(page, "Centres CSV", tmp_path / "segments")
    assert "-fit-" in of_the_fit.name
    assert of_the_segments.name == of_the_fit.name
    expected = pd.read_csv(of_the_fit)["monetary"].tolist()
    assert pd.read_csv(of_the_segments)["monetary"].tolist() == pytest.approx(expected)


def test_a_link_to_a_fit_that_is_not_there_shows_no_segments(page, run_on_shop):
    experiment = run_on_shop("x", "--features", "rfm", "--k", 5)
    page.goto(f"/Segments?dataset=shop&experiment={experiment.id}&fit=9999")
    expect(error(page)).to_be_visible()
    expect(field(page, "Name of segment 1")).to_have_count(0)
