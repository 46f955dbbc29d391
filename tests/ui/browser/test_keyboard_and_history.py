"""The pages for someone who uses the keyboard, presses Back, or needs text to stand out."""

import re

import pytest
from playwright.sync_api import expect

import kmexp
from tests.ui.browser.actions import settle, type_in, visit

# Each visible text with its contrast, as WCAG defines it, against all that lies behind it.
CONTRASTS = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    function luminance(layers) {
        for (const [colour, opacity] of [["white", 1], ...layers]) {
            canvas.fillStyle = colour;
            canvas.globalAlpha = opacity;
            canvas.fillRect(0, 0, 1, 1);
        }
        const linear = share => share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4;
        const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(value => linear(value / 255));
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    }
    function contrast(element, colour) {
        const backgrounds = [];
        let opacity = 1;
        for (let node = element; node; node = node.parentElement) {
            backgrounds.unshift([getComputedStyle(node).backgroundColor, 1]);
            opacity *= getComputedStyle(node).opacity;
        }
        const both = [luminance(backgrounds), luminance([...backgrounds, [colour, opacity]])];
        return (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05);
    }
    const found = [];
    for (const element of document.querySelectorAll("body *")) {
        const isShown = element.checkVisibility({visibilityProperty: true, opacityProperty: true});
        if (!isShown || element.closest(":disabled, [aria-hidden=true], canvas, .heatmap-label")) continue;
        const style = getComputedStyle(element);
        const ownText = [...element.childNodes].filter(node => node instanceof Text).map(node => node.data).join("");
        if (ownText.trim() && ownText !== "●") {
            found.push([ownText, contrast(element, element instanceof SVGElement ? style.fill : style.color)]);
        }
        if (element.placeholder && !element.value) {
            found.push([element.placeholder, contrast(element, getComputedStyle(element, "::placeholder").color)]);
        }
    }
    return found;
}"""


@pytest.fixture
def comparison():
    kmexp.run(name="small", dataset="iris", k=3, sizes="all", repeats=2)


def field(page, label):
    return page.get_by_role("textbox", name=label).first


def edit(page, label, text):
    type_in(page, label, text)
    page.keyboard.press("Tab")
    page.wait_for_url(re.compile(f"={text}(&|$)"))
    settle(page)


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize(
    ("address", "button"),
    [("/", "Run comparison"), ("/Sweep?dataset=iris&seed=x", "Start sweep"), ("/Results?view=Spec", "Edit as new")],
    ids=["a verdict", "a form with an error", "a spec"],
)
def test_all_text_has_a_contrast_of_four_and_a_half(page, comparison, theme, address, button):
    page.emulate_media(color_scheme=theme)
    page.goto(address)
    expect(page.get_by_role("button", name=button)).to_be_visible()
    settle(page)
    contrasts = page.evaluate(CONTRASTS)
    assert button in dict(contrasts)
    assert [(text, contrast) for text, contrast in contrasts if contrast < 4.5] == []


def test_a_download_by_keyboard_leaves_the_focus_on_its_menu(page, comparison):
    page.goto("/")
    menu = page.get_by_test_id("stMenuButtonButton").filter(has_text="Download").first
    menu.press("Enter")
    expect(page.get_by_role("menuitem", name="Fits CSV")).to_be_focused()
    with page.expect_download() as started:
        page.keyboard.press("Enter")
    settle(page)
    assert started.value.suggested_filename == "small-fits.csv"
    expect(menu).to_be_focused()


def test_the_keyboard_reaches_play(page):
    page.goto("/How_it_works")
    expect(page.get_by_text("▶ Play")).to_be_visible()
    page.get_by_role("slider").last.press("Tab")
    play = page.get_by_role("button", name="Play")
    for _ in range(5):  # the chart's own buttons may come first
        if not play.evaluate("play => play === document.activeElement"):
            page.keyboard.press("Tab")
    expect(play).to_be_focused()
    page.locator(".js-plotly-plot").first.evaluate("chart => chart.on('plotly_animated', () => window.played = true)")
    page.keyboard.press("Enter")
    page.wait_for_function("window.played")


def test_one_press_of_back_leaves_all_the_edits_of_a_form_behind(page):
    page.goto("/Sweep?dataset=iris")
    edits = {"Clusters (k)": "3", "Repeats": "4", "Seed": "5"}
    before = {label: field(page, label).input_value() for label in edits}
    for label, text in edits.items():
        edit(page, label, text)
    page.go_back()
    for label, text in before.items():
        expect(field(page, label)).to_have_value(text)
    page.go_forward()
    for label, text in edits.items():
        expect(field(page, label)).to_have_value(text)


def test_one_press_of_back_leaves_a_page_that_filled_in_its_own_address(page, comparison):
    page.goto("/Sweep?dataset=iris")
    edit(page, "Seed", "5")
    visit(page, "Results")
    page.wait_for_url(re.compile("experiment="))
    page.go_back()
    expect(field(page, "Seed")).to_have_value("5")
