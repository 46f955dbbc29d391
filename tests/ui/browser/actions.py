"""What a person does on a page, and what they look for on it."""

from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

from kmexp.datasets import library
from tests.ui.browser.runs import settle, starting_a_run


def button(page, name):
    return page.get_by_role("button", name=name).filter(visible=True).first


def field(page, label, role="textbox"):
    return page.get_by_role(role, name=label).first


def error(page, text=""):
    return page.get_by_test_id("stAlertContentError").filter(has_text=text).filter(visible=True)


def verdict(page, baseline="standard"):
    return page.get_by_text(f"Verdict: Compared with {baseline}")


def total_amount(page):
    return page.get_by_test_id("stMetric").filter(has_text="Total amount").get_by_test_id("stMetricValue")


def is_right_under(message, box):
    above, below = box.bounding_box(), message.bounding_box()
    gap = below["y"] - (above["y"] + above["height"])
    return 0 < gap < 50


def press(page, name):
    button(page, name).click()
    settle(page)


def double_click(page, name):
    button(page, name).dblclick(delay=40)
    settle(page)


def visit(page, name):
    page.get_by_role("link", name=name).first.click()
    settle(page)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def close_popover(page):
    page.keyboard.press("Escape")
    settle(page)


def leave(page):
    """For a plain page of the same site. That keeps the tab's process, in which the pages' scripts are compiled."""
    page.goto("/_stcore/health")


def type_in(page, label, text, role="textbox"):
    """With no Enter, so the page learns of it only at the next click."""
    field(page, label, role).fill(text)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label).filter(visible=True).first
    box.focus()  # which ends any typing
    settle(page)
    box.scroll_into_view_if_needed()  # scrolling closes an open list, so it is done first
    settle(page)
    entry = page.get_by_role("option", name=option, exact=True)
    box.click()
    try:
        entry.click(timeout=5000)
    except BrowserTimeout:  # the list closes too if a section that is still unfolding moves its box
        if not entry.is_visible():
            box.click()
        entry.click()
    settle(page)


def download(page, name, folder, delay=0, menu="Download"):
    """From a Download menu, or from a button of its own. `delay` is how many milliseconds each click lasts."""
    with page.expect_download() as started:
        if name.startswith("Download"):
            page.get_by_role("button", name=name).first.click(delay=delay)
        else:
            menus = page.get_by_test_id("stMenuButton").filter(has_text=menu).filter(visible=True)
            menus.first.get_by_role("button").click(delay=delay)
            page.get_by_role("menuitem", name=name, exact=True).click(delay=delay)
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def open_offline(page, path):
    """Gives a new tab that shows this file."""
    tab = page.context.new_page()
    page.context.set_offline(True)
    tab.goto(path.as_uri())
    return tab


def start_upload(page, name, content, label=""):
    box = page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input").first
    box.wait_for(state="attached")
    settle(page)
    with starting_a_run(page):
        box.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def upload(page, name, content, label=""):
    start_upload(page, name, content, label)
    settle(page)


def load_toml(page, content):
    press(page, "Load TOML")
    upload(page, "spec.toml", content)
    close_popover(page)


def open_importer(page):
    """The Data page. Its link names a dataset that is not there, so no time goes on that one's charts."""
    page.goto("/Data?dataset=none")


def save_dataset(page, name):
    """Gives the dataset, whose name is the one on the page."""
    settle(page)
    press(page, "Save dataset")
    expect(page.get_by_text(f"Saved “{name}”")).to_be_visible()
    return library.open_dataset(name)
