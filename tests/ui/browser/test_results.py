"""The Results page."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import kmexp
from kmexp.datasets import library
from kmexp.experiments.storage import records
from tests.helpers import import_text, shop_csv, shop_lines
from tests.ui.browser.actions import (
    choose,
    double_click,
    download,
    error,
    field,
    open_offline,
    open_tab,
    press,
    settle,
    verdict,
)


def open_results(page, experiment, view=None):
    page.goto(f"/Results?experiment={experiment.id}" + (f"&view={view}" if view else ""))
    settle(page)


def chosen_experiment(page):
    return field(page, "Experiment", "combobox")


def silhouettes(table):
    return table.filter(like="silhouette")


def texts_in(svg):
    return re.findall(r">([^<]+)<", svg.read_text())


def test_a_sweep_downloads_in_every_format(page, run_on_shop, tmp_path):
    open_results(page, run_on_shop("sweep", "--sizes", "all", "--k", "3..5", "--outliers", "0,0.05"))
    exact = pd.read_parquet(download(page, "Fits Parquet", tmp_path))
    sheets = pd.read_excel(download(page, "All tables Excel", tmp_path), sheet_name=None, engine="openpyxl")
    fits = pd.read_csv(download(page, "Fits CSV", tmp_path))
    summary = pd.read_csv(download(page, "Summary CSV", tmp_path))
    assert len(summary) == 2 * 3 * 2  # algorithms, values of k, shares of outliers
    assert len(fits) == 2 * len(summary)
    pd.testing.assert_frame_equal(silhouettes(sheets["fits"]), silhouettes(exact))
    pd.testing.assert_frame_equal(silhouettes(sheets["fits"]), silhouettes(fits))
    pd.testing.assert_frame_equal(silhouettes(sheets["summary"]), silhouettes(summary))

    open_tab(page, "Heat map")
    expect(page.locator(".heatmap-label")).to_have_count(3 * 2)

    report = open_offline(page, download(page, "HTML report", tmp_path))
    expect(report.locator(".js-plotly-plot .scatterlayer .trace").first).to_be_attached()
    verdict_settings_and_versions = re.compile("Compared with standard.*outlier_kind.*numba", re.DOTALL)
    expect(report.locator("body")).to_contain_text(verdict_settings_and_versions)


def test_the_files_for_a_paper_follow_rank_by(page, tmp_path):
    result = kmexp.run(dataset="iris,wine", k="true", sizes="all", repeats=3)
    for kind in ("tex", "svg"):
        result.export(tmp_path / f"expected.{kind}", "ranks", measure="silhouette")
    open_results(page, records.named(result.name))
    choose(page, "Rank by", "Silhouette (higher is better)")

    table = download(page, "LaTeX table", tmp_path)
    assert table.read_text() == (tmp_path / "expected.tex").read_text()
    diagram = download(page, "Diagram SVG", tmp_path, menu="For a paper")
    assert texts_in(diagram) == texts_in(tmp_path / "expected.svg")
    assert "Mean rank by silhouette" in texts_in(diagram)


def test_an_overlay_is_drawn_at_shared_settings_or_says_why_not(page, run_on_shop):
    run_on_shop("sweep", "--k", "4..6", "--sizes", "60,all", "--seed", 4)
    run_on_shop("far", "--k", "8,9", "--sizes", "60,all")
    open_results(page, run_on_shop("five", "--k", 5, "--sizes", "60,all"), "Explore")

    choose(page, "Overlay", "sweep")
    legend = ["standard", "improved", "standard · overlay", "improved · overlay"]
    expect(page.locator(".legendtext")).to_have_text(legend)
    expect(page.get_by_role("combobox", name="k", exact=True)).to_have_value("5")
    expect(page.get_by_text("They differ in seed. This experiment has 0, and the overlay has 4.")).to_be_visible()

    choose(page, "Overlay", "far")
    expect(page.get_by_text("“far” is not drawn, because it has no fit at k = 5.")).to_be_visible()


def test_a_double_click_reruns_once(page, run_on_shop):
    open_results(page, run_on_shop("first", "--sizes", "all"))
    double_click(page, "Rerun")
    expect(chosen_experiment(page)).to_have_value("first (2)")
    expect(verdict(page)).to_be_visible()
    expect(error(page)).to_have_count(0)
    assert len(records.experiments()) == 2


def test_back_undoes_a_button_that_leads_to_another_page(page, run_on_shop):
    older = run_on_shop("older", "--sizes", "all", "--seed", 5)
    run_on_shop("newer", "--sizes", "all")
    open_results(page, older)
    press(page, "Edit as new")
    expect(field(page, "Seed")).to_have_value("5")
    double_click(page, "Start sweep")
    expect(chosen_experiment(page)).to_have_value("older (2)")

    page.go_back()
    expect(field(page, "Seed")).to_have_value("5")
    page.go_back()
    expect(chosen_experiment(page)).to_have_value("older")
    assert len(records.experiments()) == 3


def test_no_other_experiment_is_rerun_in_place_of_a_deleted_one(page, run_on_shop):
    run_on_shop("kept", "--sizes", "all")
    deleted = run_on_shop("deleted", "--sizes", "all")
    open_results(page, deleted)
    expect(verdict(page)).to_be_visible()
    records.delete(deleted.id)
    press(page, "Rerun")
    expect(page.get_by_text("has been deleted")).to_be_visible()
    assert [one.name for one in records.experiments()] == ["kept"]


@pytest.mark.parametrize("action", ["Rerun", "Edit as new"])
def test_a_new_dataset_of_the_same_name_does_not_stand_in(page, run_on_shop, action):
    experiment = run_on_shop("kept", "--sizes", "all")
    library.delete("shop")
    import_text(shop_csv(shop_lines(seed=1)), "shop")
    open_results(page, experiment)
    press(page, action)
    expect(page.get_by_text("'shop' has been deleted or replaced")).to_be_visible()
    assert len(records.experiments()) == 1
