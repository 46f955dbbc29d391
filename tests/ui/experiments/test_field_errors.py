"""What the Compare and Sweep forms make of what is typed, without a browser."""

import re

import pytest

from kmexp.base.errors import InputError
from kmexp.experiments.design.spec import fields, parse_spec
from kmexp.experiments.storage import records
from kmexp.methods.parameters import Number
from tests.helpers import by_label, checked, opened

NUMBERS = [name for name, parameter in fields().items() if isinstance(parameter.kind, Number)]


def said(app):
    return " ".join(error.value.replace("\\", "") for error in app.error)


@pytest.mark.parametrize(
    ("name", "typed", "asks"),
    [
        ("sizes", "1,500", True),
        ("sizes", "100, 2,500..3000", True),
        ("beta", "1,5", True),
        ("outliers", "0,5%", True),
        ("k", "4,8", False),
        ("sizes", "1, 500", False),
        ("sizes", "1000,2000", False),
        ("beta", "1,2,4", False),
        ("beta", "0.5,1", False),
        ("beta", "1,2.5", False),
    ],
)
def test_a_form_asks_only_when_a_comma_could_be_either(name, typed, asks):
    assert ("one number or a list" in said(opened("Sweep", dataset="blobs", **{name: typed}))) == asks


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("k", "4, 8", "Clusters (k): A comparison takes one value. To try several, use the Sweep page."),
        ("k", "2..5", "Clusters (k): A comparison takes one value."),
        ("k", "eight", "Clusters (k): Give a whole number of at least 1"),
        ("k", "4.5", "Clusters (k): Give a whole number of at least 1"),
        ("k", "999999", "Clusters (k): k = 999,999 is more than the"),
        ("repeats", "3, 4", "Repeats: Give one value, not 2."),
        ("repeats", "1.000", "Repeats: Write “1.000” without separators, as 1000."),
        ("repeats", "", "Repeats: Give a value."),
        ("beta", "1, 2", "β (× auto): A comparison takes one value."),
        ("sizes", "999999", "Sizes: 999,999 is more than the"),
        ("sizes", "3", "Sizes: k = 8 is more than the distinct rows"),
    ],
)
def test_compare_refuses_and_names_the_field(name, typed, message):
    app = checked(by_label(opened("Compare", dataset="blobs", **{name: typed}).button, "Run comparison").click().run())
    assert message in said(app)
    assert records.experiments() == []


def test_every_bad_field_gets_its_message_at_once():
    app = opened("Sweep", dataset="blobs", k="x", seed="-1", tol="y")
    assert [error.value.split("\\:")[0] for error in app.error] == ["Clusters \\(k\\)", "Tolerance", "Seed"]


@pytest.mark.parametrize("name", NUMBERS)
@pytest.mark.parametrize("typed", ["x", "-1e305", "1e305"])
def test_no_message_quotes_a_limit_of_the_machine(name, typed):
    with pytest.raises(InputError) as refusal:
        parse_spec({name: typed})
    assert not re.search(r"\d(,\d{3}){3}|\de\+", refusal.value.message.text.partition(", not ")[0])


@pytest.mark.parametrize(("algorithms", "shown"), [("standard,improved", "auto"), ("standard,robust", "random")])
def test_a_comparison_with_a_random_start_opens_with_a_form_that_would_repeat_it(kmexp, algorithms, shown):
    kmexp("run", "--dataset", "blobs", "--sizes", 100, "--repeats", 2, "--init", "random", "--algorithms", algorithms)
    app = opened("Compare")
    assert by_label(app.text_input, "Repeats").value == "2"
    assert by_label(app.selectbox, "Start").value == shown
