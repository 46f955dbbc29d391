"""How it works, as a student uses it."""

from playwright.sync_api import expect

from tests.ui.browser.actions import choose, settle

# A step lasts 450 ms and Playwright looks every 500, so the page itself keeps the list of the steps that it showed.
RECORD_STEPS = """slider => {
    window.steps = [];
    new MutationObserver(() => {
        const step = slider.querySelector(".slider-label").textContent;
        if (step !== steps.at(-1)) steps.push(step);
    }).observe(slider, {subtree: true, childList: true, characterData: true});
}"""


def test_play_shows_every_step_in_order(page):
    page.goto("/How_it_works")
    settle(page)
    last = page.locator(".slider-label").first.text_content()
    page.locator(".slider-container").evaluate(RECORD_STEPS)
    page.get_by_text("▶ Play").click()
    page.wait_for_function("last => steps.includes('Step 0') && steps.at(-1) === last", arg=last)
    shown = page.evaluate("steps.slice(steps.indexOf('Step 0'))")
    last_number = int(last.removeprefix("Step "))
    assert shown == [f"Step {number}" for number in range(last_number + 1)]


def test_the_captions_follow_the_example_and_the_algorithm(page):
    page.goto("/How_it_works")
    choose(page, "Example", "Uneven sizes")
    expect(page.get_by_text("improved cuts the large group")).to_contain_text("Its own loss prefers this")
    choose(page, "Right", "robust")
    expect(page.get_by_text("robust gives each group a cluster of its own")).to_be_visible()
    expect(page.get_by_text("the shared start")).to_have_count(0)
