"""The Compare page. Its default comparison is in test_real_app.py."""

import re

import pytest
from playwright.sync_api import expect

from kmexp.experiments.storage import records
from tests.helpers import wait_until
from tests.ui.browser.actions import (
    button,
    choose,
    close_popover,
    double_click,
    error,
    field,
    is_right_under,
    open_tab,
    press,
    settle,
    type_in,
    verdict,
    visit,
)

SMALL_COMPARISON = "/?dataset=shop&repeats=2&sizes=all"


@pytest.mark.parametrize("width", [1280, 900])
def test_the_form_is_one_row(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("/?dataset=iris")
    settle(page)
    first = field(page, "Dataset", "combobox").bounding_box()
    last = button(page, "Run comparison").bounding_box()
    assert abs(last["y"] - first["y"]) < 15


def test_only_the_k_that_was_typed_is_run(page, shop):
    refusals = {"4, 8": "use the Sweep page", "abc": "not 'abc'", "99999": "is more than the"}
    page.goto(SMALL_COMPARISON)
    for typed, message in refusals.items():
        type_in(page, "Clusters (k)", typed)
        press(page, "Run comparison")
        expect(error(page, message)).to_be_in_viewport()
        assert is_right_under(error(page, message), field(page, "Clusters (k)"))
    assert records.experiments() == []

    type_in(page, "Clusters (k)", "3")
    press(page, "Run comparison")
    assert [one.spec.k for one in wait_until(records.experiments)] == [(3,)]


def test_a_list_under_more_is_refused_in_plain_sight_and_carried_to_sweep(page, shop):
    page.goto("/?dataset=shop")
    press(page, "More")
    type_in(page, "β", "1, 2")
    press(page, "Run comparison")
    expect(field(page, "β")).to_be_hidden()
    expect(error(page, "use the Sweep page")).to_be_in_viewport()

    press(page, "More")
    expect(error(page.get_by_test_id("stPopoverBody"), "use the Sweep page")).to_be_in_viewport()
    close_popover(page)

    visit(page, "Open these settings in Sweep")
    expect(page.get_by_text("2 values: 1 · 2")).to_be_visible()
    assert records.experiments() == []


def test_a_double_click_starts_one_comparison(page, shop):
    page.goto(SMALL_COMPARISON)
    double_click(page, "Run comparison")
    expect(verdict(page)).to_be_visible()
    assert len(records.experiments()) == 1


def test_the_form_is_that_of_the_result_after_a_reload_or_back(page, run_on_shop):
    run_on_shop("first", "--k", 3, "--seed", 7, "--sizes", "all")
    page.goto("/")
    expect(page.get_by_text("k = 3 · 2 repeats · Sizes: all · Seed: 7")).to_be_visible()
    type_in(page, "Clusters (k)", "4")
    press(page, "Run comparison")
    expect(page.get_by_text("Saved as “shop basket-mix”")).to_be_visible()
    assert records.experiments()[0].spec.seed == 7

    page.reload()
    expect(field(page, "Clusters (k)")).to_have_value("4")

    page.go_back()
    settle(page)
    if "k=" in page.url:  # the typing is a step of its own, unless the click overtook it
        page.go_back()
    expect(page.get_by_text("Saved as “first”")).to_be_visible()
    expect(field(page, "Clusters (k)")).to_have_value("3")


def test_the_baseline_follows_the_link_to_results_where_repeats_are_added(page, run_on_shop):
    run_on_shop("first", "--sizes", "all", "--repeats", 3)
    page.goto("/")
    open_tab(page, "How sure is this?")
    choose(page, "Baseline", "improved")
    visit(page, "More charts and formats in Results")
    expect(verdict(page, "improved")).to_be_visible()

    add_repeats = re.compile(r"Add [\d,]+ repeats")
    added = int(re.sub(r"\D", "", button(page, add_repeats).inner_text()))
    double_click(page, add_repeats)
    wait_until(lambda: records.named("first").spec.repeats > 3)
    assert records.named("first").spec.repeats == 3 + added
