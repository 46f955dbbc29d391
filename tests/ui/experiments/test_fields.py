"""What a form's fields make of what is typed."""

import re

import pytest

from kmexp.base.errors import InputError
from kmexp.experiments.design.spec import fields, parse_spec
from kmexp.methods.parameters import Number
from tests.helpers import opened
from tests.ui.pages import words

NUMBERS = [name for name, parameter in fields().items() if isinstance(parameter.kind, Number)]


def errors_of_sweep(**typed):
    return opened("Sweep", dataset="iris", **typed).error


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        pytest.param("sizes", "1,500", id="thousands"),
        pytest.param("sizes", "100, 2,500..3000", id="thousands in a range"),
        pytest.param("beta", "1,5", id="a decimal comma"),
        pytest.param("outliers", "0,5%", id="a decimal comma in a percentage"),
    ],
)
def test_a_comma_that_could_be_either_is_asked_about(datasets, name, typed):
    assert "one number or a list" in words(errors_of_sweep(**{name: typed}))


@pytest.mark.parametrize(
    ("name", "typed", "values"),
    [
        pytest.param("k", "4,8", "4 · 8", id="whole numbers"),
        pytest.param("sizes", "1, 500", "1 · 500", id="a space after it"),
        pytest.param("sizes", "1000,2000", "1,000 · 2,000", id="four digits after it"),
        pytest.param("beta", "1,2,4", "1 · 2 · 4", id="two commas"),
        pytest.param("beta", "0.5,1", "0.5 · 1", id="a point before it"),
        pytest.param("beta", "1,2.5", "1 · 2.5", id="a point after it"),
    ],
)
def test_any_other_comma_makes_a_list(datasets, name, typed, values):
    app = opened("Sweep", dataset="iris", **{name: typed})
    assert "one number or a list" not in words(app.error)
    assert f"values: {values}" in words(app.caption)


def test_every_bad_field_gets_its_message_at_once(datasets):
    labels = [words([error]).partition(":")[0] for error in errors_of_sweep(k="x", seed="-1", tol="y")]
    assert labels == ["Clusters (k)", "Tolerance", "Seed"]


@pytest.mark.parametrize("name", NUMBERS)
@pytest.mark.parametrize("typed", ["x", "-1e305", "1e305"])
def test_no_message_quotes_a_limit_of_the_machine(name, typed):
    with pytest.raises(InputError) as refusal:
        parse_spec({name: typed})
    rule, _, _ = refusal.value.message.text.partition(", not ")
    assert not re.search(r"\d(,\d{3}){3}|\de\+", rule)
