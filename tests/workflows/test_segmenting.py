"""The command and Python take one path to segments."""

import io

import pandas as pd
import pytest

import kmexp as api
from kmexp.base.errors import InputError
from tests.helpers import import_text
from tests.segments.imports import SHOP_CSV, start_with

LINES = pd.read_csv(io.StringIO(SHOP_CSV), parse_dates=["date"])


@pytest.fixture
def shop():
    return start_with(SHOP_CSV, "shop")


@pytest.fixture
def french(shop):
    """A saved segmentation with a filter on a column that `shop` lacks."""
    countries = LINES["customer"].str[-1].map(lambda digit: "France" if digit < "7" else "Spain")
    import_text(LINES.assign(Country=countries).to_csv(index=False), "abroad")
    api.segment("abroad", k=3, only={"Country": "France"}, without={"category": "g0"}).save("french")


@pytest.mark.slow
def test_python_and_the_command_recommend_the_same(shop, kmexp, tmp_path):
    kmexp("segment", "--dataset", "shop", "--k", 3, "--recommendations", tmp_path / "r.csv")
    written = pd.read_csv(tmp_path / "r.csv")
    assert api.segment("shop", k=3).recommendations.to_numpy().tolist() == written.to_numpy().tolist()


@pytest.mark.slow
@pytest.mark.parametrize("scope", [{"months": 4}, {"only": {"quantity": 1}}], ids=["a period", "a filter"])
def test_what_was_bought_out_of_scope_is_not_recommended(shop, scope):
    recommended = api.segment("shop", k=3, **scope).recommendations
    assert len(recommended) > 0
    assert recommended.merge(LINES, on=["customer", "item"]).empty


@pytest.mark.parametrize("choice", [{"max_k": 5}, {"k": 3}, {"months": 2}, {"seed": 1}], ids=str)
def test_applying_refuses_a_choice_that_it_would_ignore(choice):
    with pytest.raises(InputError, match=f"choice of {next(iter(choice))}"):
        api.segment("shop", apply="any", **choice)


@pytest.mark.slow
def test_the_error_for_a_saved_filter_on_an_absent_column_gives_the_way_out(french, kmexp):
    assert "--drop-filters Country" in kmexp("segment", "--dataset", "shop", "--apply", "french")[2]


@pytest.mark.slow
def test_dropping_one_saved_filter_keeps_the_others(french):
    rows = api.segment("shop", apply="french", drop_filters="country").rows
    assert rows["monetary"].sum() == pytest.approx(LINES.query("category != 'g0'")["amount"].sum())


@pytest.mark.slow
def test_a_mistyped_filter_to_drop_is_refused(french):
    with pytest.raises(InputError, match="no filter on 'Contry'"):
        api.segment("abroad", apply="french", drop_filters=["Contry"])


@pytest.mark.parametrize("features", ["rfm", "customer"])
def test_a_last_day_far_past_the_data_is_refused(shop, features):
    with pytest.raises(InputError, match="would seem to have stayed away"):
        api.segment("shop", features, 4, as_of="2025-04-30")


def test_a_last_day_just_past_the_data_is_taken(shop):
    assert api.segment("shop", k=3, as_of="2025-01-15").rows["recency"].min() >= 15


def test_python_and_the_command_write_the_same_rules(shop, kmexp, tmp_path):
    output = kmexp("segment", "--dataset", "shop", "--k", 3, "--rules", tmp_path / "command.sql")[1]
    segments = api.segment("shop", k=3)
    segments.export(tmp_path / "python.sql")
    assert (tmp_path / "python.sql").read_text() == (tmp_path / "command.sql").read_text()
    assert all(rule in output for rule in segments.rules["rule"])


@pytest.fixture
def members():
    rows = (f"m{n},{n * n % 97 / 3},{n % 7},{'yes' if n % 3 else 'no'}" for n in range(120))
    start_with("\n".join(["member_id,spend,children,member", *rows]), "members")


def test_the_command_says_what_it_did_with_each_column(members, kmexp):
    choices = ["--kind", "children=category", "--weight", "member=1"]
    _, output, _ = kmexp("segment", "--dataset", "members", "--k", 2, *choices)
    assert "defined by the measure spend; the flag member.\nThey are described by the category children." in output


def test_a_kind_can_be_changed_in_python(members):
    columns = api.segment("members", k=2, kinds={"children": "id"}).columns.set_index("column")
    assert columns.loc["children", "use"] == "unused"
