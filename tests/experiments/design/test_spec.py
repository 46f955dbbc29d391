import pytest

from kmexp.base.errors import InputError
from kmexp.experiments.design.spec import parse_spec

WELL_FORMED = {
    "any separator, and a repeated value": ("k", "4, 8 8;2", [4, 8, 2]),
    "ranges with spaces or a dash": ("k", "2 .. 4, 6-7", [2, 3, 4, 6, 7]),
    "a step, inside a list": ("k", [3, "2..7:2"], [3, 2, 4, 6]),
    "a factor": ("beta", "0.25..4*4", [0.25, 1, 4]),
    "a decimal step": ("tol", "1e-4, 0.1..0.3:0.1", [1e-4, 0.1, 0.2, 0.3]),
    "percentages": ("outliers", "0, 1% 5 %", [0, 0.01, 0.05]),
    "thousands and a word": ("sizes", "1k, 10_000, ALL", [1000, 10_000, "all"]),
    "choices in any case": ("init", "Random, k-means++", ["random", "k-means++"]),
}
MALFORMED = {
    "k of zero": ("k", 0),
    "a fractional k": ("k", 2.5),
    "a truth value for k": ("k", True),
    "no k": ("k", []),
    "k in words": ("k", "eight"),
    "a falling range": ("k", "9..2"),
    "a step of zero": ("k", "1..9:0"),
    "a table for k": ("k", {"a": 1}),
    "a nested list": ("k", [[1]]),
    "an endless range": ("k", "1..1e300"),
    "a huge k": ("k", 10**400),
    "beta of zero": ("beta", 0),
    "a negative beta": ("beta", -1),
    "beta that is no number": ("beta", float("nan")),
    "an infinite beta": ("beta", "inf"),
    "beta that overflows": ("beta", "1e999"),
    "a thousands separator": ("sizes", "1,000"),
    "an unknown algorithm": ("algorithms", "best"),
    "several numbers of repeats": ("repeats", [1, 2]),
    "too many outliers": ("outliers", 5),
    "a negative seed": ("seed", -1),
    "a number for a name": ("name", 7),
    "no dataset": ("dataset", []),
    "a number for a column": ("columns", [1]),
    "an unknown choice": ("theta", "median"),
    "an unknown field": ("colour", "red"),
}


@pytest.mark.parametrize(("field", "typed", "expected"), WELL_FORMED.values(), ids=WELL_FORMED)
def test_lists_and_ranges(field, typed, expected):
    assert parse_spec({field: typed}).as_dict()[field] == expected


@pytest.mark.parametrize(("field", "value"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_spec_names_the_field(field, value):
    with pytest.raises(InputError, match=field):
        parse_spec({field: value})
