import pytest

from kmexp.base.errors import InputError
from kmexp.experiments.design.plan import auto_sizes, plan
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.storage import records
from tests.helpers import import_text


def test_an_oversized_sweep_is_refused_before_any_data_is_read(home):
    with pytest.raises(InputError, match="above the limit of 100,000"):
        plan(parse_spec({"k": "1..50000", "beta": "1..50000", "max_iter": "1..50000"}))
    assert not home.exists()


BAD_INPUT = {
    "no clusters": (["--k", 0], "--k: Give a whole number"),
    "a slice smaller than k": (["--k", 3, "--sizes", 2], "distinct rows"),
    "too few distinct rows": (["--k", 4], "3 distinct rows"),
    "a slice larger than the data": (["--k", 2, "--sizes", 6], "more than the 5 rows"),
    "not a number": (["--beta", "nan"], "beta"),
    "features that the data cannot give": (["--features", "rfm"], "customer"),
    "an unknown dataset": (["--dataset", "nope"], "Unknown dataset"),
    "an unknown kind of file": (["--k", 2, "--out", "x.doc"], ".csv"),
    "a missing folder": (["--k", 2, "--out", "/no/such/folder/x.csv"], "folder"),
    "a missing spec": (["missing.toml"], "missing.toml"),
}


@pytest.mark.parametrize(("arguments", "cause"), BAD_INPUT.values(), ids=BAD_INPUT)
def test_bad_input_gets_one_message_before_any_work(kmexp, arguments, cause):
    import_text("x,y\n1,1\n1,1\n2,2\n3,3\n3,3", "tiny")
    status, output, errors = kmexp("run", "--dataset", "tiny", *arguments)
    assert status == 2
    assert output == ""
    assert len(errors.splitlines()) == 1
    assert cause in errors
    assert records.experiments() == []


def test_the_default_sizes_are_eight_from_a_thousand_rows_to_all():
    sizes = auto_sizes(155_848)
    assert len(sizes) == 8
    assert sizes[0] == 1000
    assert sizes[-1] == 155_848


def test_a_tiny_table_has_one_default_size():
    assert auto_sizes(7) == [7]
