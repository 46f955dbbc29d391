"""What a person does on a page."""

from tests.ui.browser.runs import settle, starting_a_run


def press(page, name):
    page.get_by_role("button", name=name).filter(visible=True).first.click()
    settle(page)


def visit(page, name):
    page.get_by_role("link", name=name).first.click()
    settle(page)


def type_in(page, label, text, role="textbox"):
    box = page.get_by_role(role, name=label).first
    box.fill(text)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label).filter(visible=True).first
    box.scroll_into_view_if_needed()  # scrolling closes an open list, so it is done first
    settle(page)
    box.click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def download(page, name, folder, delay=0, menu="Download"):
    """From a Download menu, or from a button of its own."""
    with page.expect_download() as started:
        if name.startswith("Download"):
            page.get_by_role("button", name=name).first.click(delay=delay)
        else:
            menus = page.get_by_test_id("stMenuButton").filter(has_text=menu).filter(visible=True)
            menus.first.get_by_role("button").click(delay=delay)
            page.get_by_role("menuitem", name=name, exact=True).click(delay=delay)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def upload(page, name, content, label=""):
    box = page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input").first
    with starting_a_run(page):
        box.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
    settle(page)
