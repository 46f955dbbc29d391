from types import SimpleNamespace

import pytest

from kmexp.experiments.storage import records

LONG = "n" * 110


@pytest.mark.parametrize(
    ("wanted", "taken", "expected"),
    [
        pytest.param("x", [], "x", id="a free name"),
        pytest.param("x (3)", ["x"], "x (3)", id="a free name with a number"),
        pytest.param("x", ["x"], "x (2)", id="a rerun"),
        pytest.param("x (3)", ["x", "x (3)"], "x (4)", id="a rerun of a rerun"),
        pytest.param("x (2)", ["x", "x (2)", "x (3)"], "x (4)", id="the next number is taken"),
        pytest.param("sales (2024)", ["sales (2024)"], "sales (2024) (2)", id="a year is no rerun's number"),
        pytest.param(f"{LONG} (2)", [f"{LONG} (2)"], f"{LONG} (3)", id="a name near the limit"),
    ],
)
def test_a_name_that_is_taken_gets_the_next_free_number(monkeypatch, wanted, taken, expected):
    monkeypatch.setattr(records, "experiments", lambda: [SimpleNamespace(name=name) for name in taken])
    assert records.free_name(wanted) == expected
