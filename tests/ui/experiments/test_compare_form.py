"""The form of the Compare page."""

import pytest

import kmexp
from kmexp.experiments.storage import records
from tests.helpers import by_label, opened
from tests.ui.pages import press, type_in, words

pytestmark = pytest.mark.usefixtures("datasets")


def test_a_bad_setting_gets_one_message_and_starts_nothing():
    app = press(type_in(opened("Compare", dataset="iris"), "Clusters (k)", "0"), "Run comparison")
    [error] = app.error
    assert "at least 1" in error.value
    assert records.experiments() == []


REFUSALS = {
    "a list of k": ("k", "4, 8", "Clusters (k): A comparison takes one value. To try several, use the Sweep page."),
    "a range of k": ("k", "2..5", "Clusters (k): A comparison takes one value."),
    "k in words": ("k", "eight", "Clusters (k): Give a whole number of at least 1"),
    "a fraction for k": ("k", "4.5", "Clusters (k): Give a whole number of at least 1"),
    "more clusters than rows": ("k", "999999", "Clusters (k): k = 999,999 is more than the"),
    "a list of repeats": ("repeats", "3, 4", "Repeats: Give one value, not 2."),
    "a thousands separator": ("repeats", "1.000", "Repeats: Write “1.000” without separators, as 1000."),
    "no repeats": ("repeats", "", "Repeats: Give a value."),
    "a list of beta": ("beta", "1, 2", "β (× auto): A comparison takes one value."),
    "a size above the rows": ("sizes", "999999", "Sizes: 999,999 is more than the"),
    "a size below k": ("sizes", "3", "Sizes: k = 8 is more than the distinct rows"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "typed", "message"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_the_field(name, typed, message):
    app = press(opened("Compare", dataset="iris", **{name: typed}), "Run comparison")
    assert message in words(app.error)
    assert records.experiments() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithms", "start"),
    [
        pytest.param(["standard", "improved"], "auto", id="auto would be random"),
        pytest.param(["standard", "robust"], "random", id="auto would not be random"),
    ],
)
def test_a_comparison_with_a_random_start_opens_with_a_form_that_would_repeat_it(algorithms, start):
    kmexp.run(dataset="iris", k=3, sizes=100, repeats=2, init="random", algorithms=algorithms)
    app = opened("Compare")
    assert by_label(app.text_input, "Repeats").value == "2"
    assert by_label(app.selectbox, "Start").value == start
