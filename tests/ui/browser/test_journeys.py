"""The main paths, as a user takes them."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from kmexp.datasets import library
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.design.toml import read_toml
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from tests.helpers import HOSTILE, import_text, shop_lines, stored, wait_until
from tests.ui.browser.actions import choose, download, press, type_in, upload, visit


def test_one_click_gives_the_charts_the_verdict_and_a_csv(page, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("/")
    press(page, "Run comparison")
    answer = page.get_by_text("Verdict: Compared with standard")
    expect(answer).to_be_visible()
    expect(page.locator(".js-plotly-plot .xtitle")).to_have_count(3)
    for part in (page.get_by_role("button", name="Run comparison"), answer, *page.locator(".js-plotly-plot").all()):
        expect(part).to_be_in_viewport(ratio=0.99)
    fits = pd.read_csv(download(page, "Fits CSV", tmp_path))
    assert fits.groupby(["n_rows", "algorithm"]).size().tolist() == [30] * 16
    assert (fits["n_rows"].min(), fits["n_rows"].max(), set(fits["k"])) == (1000, 155_848, {8})
    assert fits[["plain_runtime_s", "runtime_s", "iterations", "inertia", "silhouette"]].gt(0).all(axis=None)
    logs = np.log(fits[fits["n_rows"] == 155_848].set_index("algorithm")[["iterations", "runtime_s"]])
    steps, time = np.exp(logs.loc["improved"].mean() - logs.loc["standard"].mean())
    shown = page.get_by_text(re.compile(rf"the iterations at 1,000 rows and {steps:.2f}× at 155,848 rows"))
    expect(shown).to_be_visible()
    expect(page.get_by_role("button", name=re.compile(r"Add [\d,]+ repeats"))).to_be_visible()

    expect(page.locator(".ytitle", has_text="Plain time (s)")).to_be_visible()
    page.get_by_text("Runtime", exact=True).click()
    expect(page.locator(".ytitle", has_text="Runtime (s)")).to_be_visible()
    expect(page.get_by_text(f"{time:.2f}× at 155,848 rows")).to_be_visible()

    choose(page, "Quality score", "Davies–Bouldin (lower is better)")
    visit(page, "How it works")
    visit(page, "Compare")
    expect(shown).to_be_visible()
    expect(page.locator(".ytitle", has_text="Davies–Bouldin")).to_be_visible()


def test_the_baseline_follows_the_link_to_results_and_repeats_can_be_added(page, shop):
    page.goto("/?dataset=shop&repeats=3&sizes=all")
    press(page, "Run comparison")
    page.get_by_role("tab", name="How sure is this?").click()
    choose(page, "Baseline", "improved")
    visit(page, "More charts and formats in Results")
    expect(page.get_by_text("Verdict: Compared with improved")).to_be_visible()
    add = page.get_by_role("button", name=re.compile(r"Add [\d,]+ repeats"))
    more = int(re.sub(r"\D", "", add.inner_text()))
    add.dblclick(delay=40)
    wait_until(lambda: records.experiments()[0].spec.repeats == 3 + more)


def test_a_sweep_survives_a_reload_and_downloads_in_every_format(page, tmp_path):
    page.goto("/Sweep")
    press(page, "Resistance to outliers")
    type_in(page, "Sizes", "3000")
    type_in(page, "Repeats", "6")
    spec = download(page, "Download TOML", tmp_path).read_bytes().replace(b"k = [8]", b'k = "6..9"')
    press(page, "Load TOML")
    upload(page, "spec.toml", spec)
    page.keyboard.press("Escape")
    expect(page.get_by_text("600 fits")).to_be_visible()
    page.get_by_role("button", name="Start sweep").click()
    wait_until(lambda: any(one.done for one in records.experiments()))
    page.wait_for_url(re.compile("Results.*experiment="))
    page.reload()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    visit(page, "Data")
    visit(page, "Results")
    expect(page.get_by_text(re.compile("Verdict: Compared with standard.*robust"))).to_be_visible()
    assert records.experiments()[0].spec.k == parse_spec(read_toml(spec)).k

    exact = pd.read_parquet(download(page, "Fits Parquet", tmp_path)).filter(like="silhouette")
    sheets = pd.read_excel(download(page, "All tables Excel", tmp_path), sheet_name=None, engine="openpyxl")
    pd.testing.assert_frame_equal(sheets["fits"].filter(like="silhouette"), exact)
    for table, rows in (("fits", 600), ("summary", 100)):
        csv = pd.read_csv(download(page, f"{table.capitalize()} CSV", tmp_path)).filter(like="silhouette")
        assert len(csv) == rows
        pd.testing.assert_frame_equal(sheets[table].filter(like="silhouette"), csv)
    page.get_by_role("tab", name="Heat map").click()
    expect(page.locator(".heatmap-label")).to_have_count(20)

    report = download(page, "HTML report", tmp_path)
    page.context.set_offline(True)
    page.goto(report.as_uri())
    expect(page.locator(".js-plotly-plot .scatterlayer .trace").first).to_be_attached()
    expect(page.locator("body")).to_contain_text(re.compile("Compared with standard.*outlier_kind.*numba", re.DOTALL))


def test_a_european_export_is_corrected_saved_and_compared(page):
    lines = [
        f"{c}ü;{b};{day:%d.%m.%Y};{category};9,99 €;{amount:.2f} €".replace(
            f"{amount:.2f}", f"{amount:.2f}".replace(".", ",")
        )
        for c, b, day, _, category, _, amount in shop_lines()
    ]
    page.goto("/Data")
    upload(page, "kasse.csv", "\r\n".join(["Customer;Invoice;Date;Category;Amount;Netto", *lines]).encode("cp1252"))
    expect(page.get_by_role("button", name="Save dataset")).to_be_visible()
    choose(page, "Amount", "Netto")
    visit(page, "Sweep")
    visit(page, "Data")
    expect(page.get_by_text(f"{sum(line[-1] for line in shop_lines()):,.2f}")).to_be_visible()
    press(page, "Save dataset")
    expect(page.get_by_text("Saved “kasse”")).to_be_visible()
    assert stored(library.open_dataset("kasse"), "customer", "amount")[0] == ("c0ü", shop_lines()[0][-1])
    visit(page, "Compare on this dataset")
    press(page, "Run comparison")
    expect(page.get_by_text("Verdict: Compared with standard")).to_be_visible()
    assert records.experiments()[0].spec.dataset == ("kasse",)


def test_from_a_period_to_named_segments_movement_and_the_report(page, shop, tmp_path):
    page.goto("/Segments")
    choose(page, "Dataset", "shop")
    page.get_by_text("Filters, columns and method").click()
    choose(page, "Without", "category=g0")
    page.keyboard.press("Escape")
    type_in(page, "Months", "6")
    type_in(page, "As of", "2024-12-31")
    type_in(page, "Segments (k)", "2")
    press(page, "Find segments")
    expect(page.get_by_text("1 July 2024 to 31 December 2024 (6 months); without category = g0")).to_be_visible()
    expect(page.get_by_role("textbox", name="Name of segment 1")).to_have_value("Frequent big spenders")
    type_in(page, "Name of segment 1", "Regulars")
    page.get_by_role("tab", name="Movement").click()
    expect(page.locator(".sankey .node-label", has_text="Regulars")).to_have_count(2)

    lines = [line for line in shop_lines() if line[4] != "g0"]
    rows, moved = (pd.read_csv(download(page, f"{name} CSV", tmp_path)) for name in ("Segments", "Movement"))
    assert rows["monetary"].sum() == pytest.approx(sum(line[-1] for line in lines if line[2].month > 6))
    assert moved["customers"].sum() == len({line[0] for line in lines})
    assert moved.loc[moved["to"] == "Regulars", "customers"].sum() == (rows["segment_name"] == "Regulars").sum() > 0
    report = download(page, "HTML report", tmp_path)

    press(page, "Save")
    press(page, "Save segmentation")
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Apply a saved segmentation").click()
    choose(page, "Saved segmentation", "shop rfm")
    press(page, re.compile("^Apply$"))
    expect(page.get_by_text("The saved segmentation “shop rfm”, applied to")).to_be_visible()
    pd.testing.assert_frame_equal(pd.read_csv(download(page, "Segments CSV", tmp_path)), rows)

    page.context.set_offline(True)
    page.goto(report.as_uri())
    expect(page.locator(".sankey .node-label", has_text="Regulars")).to_have_count(2)
    expect(page.locator("body")).to_contain_text(re.compile("1 July 2024.*g0.*Share of sales.*Recency is", re.DOTALL))


def test_text_stays_text(page, tmp_path):
    name = " ".join(HOSTILE) + " :smile: $x$ www.example.com"
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(60, 4)) + 9 * np.eye(4).repeat(15, axis=0), columns=HOSTILE
    )
    import_text(table.assign(customer=HOSTILE * 15).to_csv(index=False), name)

    def shows(*texts):
        for text in texts:
            expect(page.get_by_test_id("stMain")).to_contain_text(text)
        markup = page.get_by_test_id("stMain").locator("img, a[href^=http], b:text-is('t'), strong:text-is('bold')")
        assert markup.evaluate_all("found => found.map(element => element.parentElement.outerHTML)") == []

    page.goto("/Data")
    choose(page, "Dataset", name)
    shows(*HOSTILE)
    press(page, "Delete")
    expect(page.get_by_text(f"Delete “{name}” for good?")).to_be_visible()
    page.keyboard.press("Escape")
    visit(page, "Compare on this dataset")
    press(page, "Run comparison")
    shows(f"Saved as “{name}")
    visit(page, "Results")
    page.get_by_role("tab", name="One fit").click()
    assert [
        cell.value
        for cell in openpyxl.load_workbook(download(page, "Centres Excel", tmp_path, menu="Download centres")).active[1]
    ][1:] == HOSTILE
    report = download(page, "HTML report", tmp_path)
    press(page, "Edit as new")
    shows(*HOSTILE)

    visit(page, "Segments")
    choose(page, "Dataset", name)
    press(page, "Find segments")
    type_in(page, "Name of segment 1", HOSTILE[3])
    page.keyboard.press("Tab")
    shows(name, *(f"high {text}" for text in HOSTILE[:3]), "high **bold**", "<b>t</b>")  # brackets hold a unit
    expect(page.locator(".js-plotly-plot .ytick text").first).to_have_text(HOSTILE[3])
    workbook = openpyxl.load_workbook(download(page, "Segments Excel", tmp_path))
    assert {cell.value for cell in workbook.active["A"][1:]} == set(HOSTILE)
    assert not [cell for sheet in workbook for row in sheet.rows for cell in row if cell.data_type == "f"]
    assert "'=1+1" in set(pd.read_csv(download(page, "Segments CSV", tmp_path))["customer"])

    page.goto(report.as_uri())
    expect(page.locator("h1")).to_contain_text(name)


def test_the_preset_ranks_the_algorithms_and_its_diagram_is_saved(page, tmp_path):
    page.goto("/Sweep")
    press(page, "Which algorithm is best?")
    type_in(page, "Repeats", "3")
    press(page, "Start sweep")
    expect(page.get_by_text("the best mean rank").first).to_be_visible()
    page.locator(".js-plotly-plot").first.hover()
    with page.expect_download() as started:
        page.locator(".modebar-btn").first.click()
    started.value.save_as(saved := tmp_path / started.value.suggested_filename)
    fits = fits_table(records.experiments()[0])
    means = fits.groupby(["dataset", "algorithm"])["adjusted_rand"].mean().unstack().round(9)
    assert (saved.suffix, means.shape) == (".svg", (16, 6))
    for name, rank in means.rank(axis=1, ascending=False).mean().items():
        assert f"{name} ({rank:.2f})" in saved.read_text()
