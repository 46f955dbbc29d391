"""What is on a page is what ran and what is downloaded, however people click."""

import io
import re
import tomllib

import pandas as pd
import pytest
from playwright.sync_api import expect

from kmexp.datasets import library
from kmexp.experiments.storage import records
from tests.helpers import import_text, shop_csv, shop_lines, wait_until
from tests.ui.browser.actions import choose, download, press, settle, type_in, visit


@pytest.fixture
def run(shop, kmexp):
    def run_on_the_shop(name, *arguments):
        assert kmexp("run", "--name", name, "--dataset", "shop", "--repeats", 2, *arguments)[0] == 0
        return records.named(name)

    return run_on_the_shop


def box(page, label, role="textbox"):
    return page.get_by_role(role, name=label).first


def find_three_segments(page):
    page.goto("/Segments?dataset=shop&k=3")
    press(page, "Find segments")
    expect(box(page, "Name of segment 3")).to_be_visible()


def test_a_download_holds_what_was_typed_last(page, shop, tmp_path):
    find_three_segments(page)
    for turn in range(20):
        type_in(page, "Name of segment 1", f"Try {turn}")
        path = download(page, "Segments Excel", tmp_path, delay=turn % 2 * 300)
        assert pd.read_excel(path, "profiles", engine="openpyxl")["segment_name"][0] == f"Try {turn}"
    type_in(page, "Name of segment 2", "Try 19")
    page.get_by_role("heading", name="3 segments").click()
    expect(page.get_by_text("Give 3 different names")).to_be_visible()
    expect(page.get_by_role("button", name="Download")).to_be_disabled()

    page.goto("/Sweep?dataset=shop")
    for turn in range(20):
        type_in(page, "Seed", str(turn + 1))
        assert tomllib.loads(download(page, "Download TOML", tmp_path, turn % 2 * 300).read_text())["seed"] == turn + 1


def test_a_fits_centres_and_its_segments_have_the_same_numbers(page, run, tmp_path):
    page.goto(f"/Results?experiment={run('x', '--features', 'rfm', '--k', 5).id}&view=One+fit")
    centres = download(page, "Centres CSV", tmp_path, menu="Download centres")
    name, expected = centres.name, pd.read_csv(io.BytesIO(centres.read_bytes()))
    visit(page, "Open this fit as segments")
    segments = download(page, "Centres CSV", tmp_path)
    assert name == segments.name
    assert "-fit-" in name
    assert pd.read_csv(segments)["monetary"].tolist() == pytest.approx(expected["monetary"].tolist())

    page.goto(f"/Segments?experiment={records.named('x').id}&fit=9999")
    expect(page.get_by_test_id("stAlertContentError")).to_be_visible()
    expect(box(page, "Name of segment 1")).to_have_count(0)


def test_compares_form_is_that_of_its_result_after_a_reload_or_back(page, run):
    run("first", "--k", 3, "--seed", 7, "--sizes", "all")
    page.goto("/")
    expect(page.get_by_text("k = 3 · 2 repeats · Sizes: all · Seed: 7")).to_be_visible()
    type_in(page, "Clusters (k)", "4")
    press(page, "Run comparison")
    expect(page.get_by_text("Saved as “shop basket-mix”")).to_be_visible()
    assert records.experiments()[0].spec.seed == 7
    page.reload()
    expect(box(page, "Clusters (k)")).to_have_value("4")
    page.go_back()
    settle(page)
    if "k=" in page.url:  # the typing is a step of its own, unless the click overtook it
        page.go_back()
    expect(page.get_by_text("Saved as “first”")).to_be_visible()
    expect(box(page, "Clusters (k)")).to_have_value("3")


def test_every_address_shows_the_same_in_a_new_browser_after_a_restart(page, new_context, server, run):
    def seen(page):
        settle(page)
        values = page.locator("input").evaluate_all("boxes => boxes.map(box => box.value)")
        return page.get_by_test_id("stMain").inner_text().split(), values

    experiment, shown = run("x", "--k", "2,3"), {}
    page.goto("/Segments?dataset=shop")
    page.get_by_text("Filters, columns and method").click()
    type_in(page, "Weight of monetary", "2")
    press(page, "Find segments")
    type_in(page, "Name of segment 2", "Mine")
    page.get_by_role("tab", name="Outliers").click()
    page.get_by_text("Filters, columns and method").click()
    expect(page.get_by_text("monetary × 2")).to_be_visible()
    shown[page.url] = seen(page)
    visit(page, "Sweep")
    type_in(page, "Clusters (k)", "2..5")
    choose(page, "Order of rows", "time")
    shown[page.url] = seen(page)
    page.goto(f"/Results?experiment={experiment.id}")
    page.get_by_role("tab", name="Explore").click()
    choose(page, "Against", "k")
    shown[page.url] = seen(page)

    server.stop()
    server.start()
    with new_context() as context:
        fresh = context.new_page()
        for address, expected in shown.items():
            fresh.goto(address)
            expect(fresh.get_by_test_id("stMain")).to_contain_text(expected[0][-1])
            wait_until(lambda expected=expected: seen(fresh) == expected, 60)
    assert len(shown) == 3


def test_two_tabs_keep_their_own_names(page, shop, tmp_path):
    find_three_segments(page)
    other = page.context.new_page()
    other.goto(page.url)
    for tab, name in ((page, "Left"), (other, "Right"), (page, "Left again")):
        type_in(tab, "Name of segment 1", name)
        assert pd.read_csv(download(tab, "Profiles CSV", tmp_path))["segment_name"][0] == name
    other.reload()
    expect(box(other, "Name of segment 1")).to_have_value("Right")


def test_a_double_click_starts_one_experiment(page, shop):
    page.goto("/?dataset=shop&repeats=2&sizes=all")
    page.get_by_role("button", name="Run comparison").dblclick(delay=40)
    expect(page.get_by_text("Verdict: Compared with standard")).to_be_visible()
    assert len(records.experiments()) == 1
    visit(page, "Results")
    page.wait_for_timeout(1500)
    page.get_by_role("button", name="Rerun").first.dblclick(delay=40)
    expect(page.get_by_role("combobox", name="Experiment")).to_have_value("shop basket-mix (2)")
    expect(page.get_by_text("Verdict: Compared with standard")).to_be_visible()
    assert (len(records.experiments()), page.get_by_test_id("stAlertContentError").count()) == (2, 0)


def test_nothing_stands_in_for_what_is_gone(page, run):
    kept, deleted = run("kept", "--sizes", "all"), run("deleted", "--sizes", "all")
    page.goto(f"/Results?experiment={deleted.id}")
    expect(page.get_by_text("Verdict")).to_be_visible()
    records.delete(deleted.id)
    press(page, "Rerun")
    expect(page.get_by_text("has been deleted")).to_be_visible()

    find_three_segments(page)
    library.delete("shop")
    import_text(shop_csv(shop_lines(seed=1)), "shop")
    page.get_by_role("tab", name="Map").click()
    expect(page.get_by_text("deleted or replaced").first).to_be_visible()
    expect(page.get_by_role("button", name="Download")).to_have_count(0)
    for button in ("Rerun", "Edit as new"):
        page.goto(f"/Results?experiment={kept.id}")
        press(page, button)
        expect(page.get_by_text("'shop' has been deleted or replaced")).to_be_visible()
    assert len(records.experiments()) == 1


def test_an_overlay_is_drawn_at_shared_settings_or_says_why_not(page, run):
    run("sweep", "--k", "3..6", "--sizes", "60,all", "--seed", 4)
    run("far", "--k", "8,9", "--sizes", "60,all")
    page.goto(f"/Results?experiment={run('five', '--k', 5, '--sizes', '60,all').id}&view=Explore")
    choose(page, "Overlay", "sweep")
    expect(page.locator(".legendtext")).to_have_text(
        ["standard", "improved", "standard · overlay", "improved · overlay"]
    )
    expect(page.get_by_role("combobox", name="k", exact=True)).to_have_value("5")
    expect(page.get_by_text("They differ in seed. This experiment has 0, and the overlay has 4.")).to_be_visible()
    choose(page, "Overlay", "far")
    expect(page.get_by_text("“far” is not drawn, because it has no fit at k = 5.")).to_be_visible()


def test_a_comma_that_could_be_either_is_asked_about(page, shop):
    page.goto("/Sweep?dataset=shop")
    type_in(page, "Sizes", "1,500")
    press(page, "Start sweep")
    expect(page.get_by_text("Sizes: Is “1,500” one number or a list? Write 1500")).to_be_visible()
    type_in(page, "Sizes", "100, 0.5k")
    page.get_by_role("heading", name="Sweep").click()
    expect(page.get_by_text("2 values: 100 · 500")).to_be_visible()
    assert records.experiments() == []


def test_back_undoes_a_button_that_leads_to_another_page(page, run):
    older, _ = run("older", "--sizes", "all", "--seed", 5), run("newer", "--sizes", "all")
    page.goto(f"/Results?experiment={older.id}")
    press(page, "Edit as new")
    expect(box(page, "Seed")).to_have_value("5")
    page.get_by_role("button", name="Start sweep").dblclick(delay=40)
    expect(page.get_by_role("combobox", name="Experiment")).to_have_value("older (2)")
    page.go_back()
    expect(box(page, "Seed")).to_have_value("5")
    page.go_back()
    expect(page.get_by_role("combobox", name="Experiment")).to_have_value("older")
    assert len(records.experiments()) == 3


def test_typed_names_outlast_a_refused_form_and_saving_over_what_is_applied(page, shop):
    find_three_segments(page)
    type_in(page, "Name of segment 1", "Mine")
    for day in ("30/11/2024", ""):
        type_in(page, "As of", day)
        press(page, "Find segments")
    expect(box(page, "Name of segment 1")).to_have_value("Mine")
    press(page, "Save")
    press(page, "Save segmentation")
    page.goto("/Segments?dataset=shop&form=Apply+a+saved+segmentation&saved=shop+rfm")
    press(page, re.compile("^Apply$"))
    type_in(page, "Name of segment 2", "Yours")
    press(page, "Save")
    page.get_by_text("Replace a saved one").click()
    press(page, "Save segmentation")
    page.reload()
    expect(box(page, "Name of segment 2")).to_have_value("Yours")
    assert page.get_by_test_id("stAlert").count() == 0
