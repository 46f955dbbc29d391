"""The Sweep page, and the sweeps that it starts."""

import re
import tomllib

from playwright.sync_api import expect

from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from tests.helpers import wait_until
from tests.ui.browser.actions import (
    button,
    download,
    error,
    field,
    is_right_under,
    load_toml,
    press,
    settle,
    type_in,
    visit,
)


def test_each_error_is_under_its_field_until_it_is_mended(page, shop):
    def expect_refusal(label, message):
        press(page, "Start sweep")
        expect(page.get_by_text(f"See the message under {label}")).to_be_visible()
        expect(error(page, message)).to_be_in_viewport()
        assert is_right_under(error(page, message), field(page, label))

    page.goto("/Sweep?dataset=shop&repeats=2")
    type_in(page, "Sizes", "99999")
    expect_refusal("Sizes", "rows of")

    type_in(page, "Sizes", "all")
    type_in(page, "Seed", "x")
    expect_refusal("Seed", "not 'x'")

    type_in(page, "Seed", "4")
    press(page, "Start sweep")
    assert [one.spec.seed for one in wait_until(records.experiments)] == [4]


def test_a_name_that_is_taken_is_said_under_the_name(page, run_on_shop):
    run_on_shop("mine", "--sizes", "all")
    page.goto("/Sweep?dataset=shop")
    type_in(page, "Name", "mine")
    press(page, "Start sweep")
    assert is_right_under(error(page, "already exists"), field(page, "Name"))


def test_a_comma_that_could_be_either_is_asked_about(page, shop):
    page.goto("/Sweep?dataset=shop")
    type_in(page, "Sizes", "1,500")
    press(page, "Start sweep")
    expect(page.get_by_text("Sizes: Is “1,500” one number or a list? Write 1500")).to_be_visible()

    type_in(page, "Sizes", "100, 0.5k")
    page.get_by_role("heading", name="Sweep").click()
    expect(page.get_by_text("2 values: 100 · 500")).to_be_visible()
    assert records.experiments() == []


def test_the_toml_holds_what_was_typed_last(page, shop, tmp_path):
    """The click ends the typing, so two runs race. A slow click lets the first one get ahead."""
    page.goto("/Sweep?dataset=shop")
    for seed, click_ms in enumerate([0, 300] * 3, start=1):
        type_in(page, "Seed", str(seed))
        spec = tomllib.loads(download(page, "Download TOML", tmp_path, delay=click_ms).read_text())
        assert spec["seed"] == seed


def test_an_edited_preset_goes_on_through_a_reload_and_a_visit_elsewhere(page, server, tmp_path):
    page.goto("/Sweep?dataset=iris")
    press(page, "Resistance to outliers")
    type_in(page, "Sizes", "200")
    type_in(page, "Repeats", "2")
    spec = download(page, "Download TOML", tmp_path).read_bytes()
    load_toml(page, spec.replace(b"k = [8]", b'k = "7..8"'))
    expect(page.get_by_text("100 fits")).to_be_visible()

    with server.holding_experiments():
        press(page, "Start sweep")
        page.wait_for_url(re.compile("Results.*experiment="))
        wait_until(lambda: records.experiments()[0].done)
        page.reload()
        expect(button(page, "Cancel")).to_be_visible()
        visit(page, "Sweep")
    visit(page, "Results")
    expect(page.get_by_text(re.compile("Verdict: Compared with standard.*robust"))).to_be_visible()
    assert records.experiments()[0].spec.k == (7, 8)


def test_the_preset_ranks_the_algorithms_and_its_diagram_is_saved(page):
    page.goto("/Sweep?dataset=iris")
    press(page, "Which algorithm is best?")
    type_in(page, "Sizes", "150")
    type_in(page, "Repeats", "2")
    press(page, "Start sweep")
    expect(page.get_by_text("the best mean rank").first).to_be_visible()
    expect(button(page, "Cancel")).to_have_count(0)
    settle(page)
    page.locator(".js-plotly-plot").first.hover()
    with page.expect_download() as started:
        page.locator(".modebar-btn").first.click()
    assert started.value.suggested_filename.endswith(".svg")
    diagram = started.value.path().read_text()

    fits = fits_table(records.experiments()[0])
    means = fits.groupby(["dataset", "algorithm"])["adjusted_rand"].mean().unstack().round(9)
    assert means.shape == (16, 6)
    mean_ranks = means.rank(axis="columns", ascending=False).mean()
    for algorithm, rank in mean_ranks.items():
        assert f"{algorithm} ({rank:.2f})" in diagram
