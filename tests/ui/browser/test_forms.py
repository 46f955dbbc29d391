"""Typing into Compare and Sweep and then clicking, with no Enter."""

import pytest
from playwright.sync_api import expect

from kmexp.experiments.storage import records
from tests.helpers import wait_until
from tests.ui.browser.actions import press, settle, type_in, visit


def error(page, text):
    return page.get_by_test_id("stAlertContentError").filter(has_text=text).filter(visible=True)


def gap_under(page, label, message):
    """In pixels, from the field down to its message."""
    field, below = page.get_by_role("textbox", name=label).first.bounding_box(), message.bounding_box()
    return below["y"] - field["y"] - field["height"]


def test_compare_runs_only_the_k_that_was_typed(page, shop):
    page.goto("/?dataset=shop&repeats=2&sizes=all")
    for typed, message in (("4, 8", "use the Sweep page"), ("abc", "not 'abc'"), ("99999", "is more than the")):
        type_in(page, "Clusters (k)", typed)
        press(page, "Run comparison")
        expect(error(page, message)).to_be_in_viewport()
        assert 0 < gap_under(page, "Clusters (k)", error(page, message)) < 50
    assert records.experiments() == []
    type_in(page, "Clusters (k)", "3")
    press(page, "Run comparison")
    assert [one.spec.k for one in wait_until(records.experiments)] == [(3,)]


def test_a_list_under_more_is_refused_in_plain_sight_and_carried_to_sweep(page, shop):
    page.goto("/?dataset=shop")
    press(page, "More")
    type_in(page, "β", "1, 2")
    press(page, "Run comparison")
    expect(page.get_by_role("textbox", name="β")).to_be_hidden()
    expect(error(page, "use the Sweep page")).to_be_in_viewport()
    press(page, "More")
    inside = error(page.get_by_test_id("stPopoverBody"), "use the Sweep page")
    expect(inside).to_be_in_viewport()
    page.keyboard.press("Escape")
    visit(page, "Open these settings in Sweep")
    expect(page.get_by_text("2 values: 1 · 2")).to_be_visible()
    assert records.experiments() == []


def test_sweep_puts_each_error_under_its_field_and_starts_once_they_are_mended(page, shop):
    page.goto("/Sweep?dataset=shop&repeats=2")
    for label, bad, message, good in (("Sizes", "99999", "rows of", "all"), ("Seed", "x", "not 'x'", "4")):
        type_in(page, label, bad)
        press(page, "Start sweep")
        expect(page.get_by_text(f"See the message under {label}")).to_be_visible()
        expect(error(page, message)).to_be_in_viewport()
        assert 0 < gap_under(page, label, error(page, message)) < 50
        type_in(page, label, good)
    press(page, "Start sweep")
    assert [one.spec.seed for one in wait_until(records.experiments)] == [4]


def test_a_name_that_is_taken_is_said_under_the_name(page, shop, kmexp):
    kmexp("run", "--name", "mine", "--dataset", "shop", "--sizes", "all", "--repeats", 1)
    page.goto("/Sweep?dataset=shop")
    type_in(page, "Name", "mine")
    press(page, "Start sweep")
    assert 0 < gap_under(page, "Name", error(page, "already exists")) < 50


@pytest.mark.parametrize("width", [1280, 900])
def test_the_form_of_compare_is_one_row(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("/?dataset=iris")
    button = page.get_by_role("button", name="Run comparison")
    button.wait_for()
    settle(page)
    dataset = page.get_by_role("combobox", name="Dataset").bounding_box()
    assert abs(button.bounding_box()["y"] - dataset["y"]) < 15
