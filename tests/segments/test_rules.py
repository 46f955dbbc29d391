"""The rules' SQL is run by DuckDB on the exported rows, and must agree as often as kmexp says."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmexp
from kmexp.datasets import library
from kmexp.datasets.importing.sources.databases import quoted
from kmexp.datasets.kinds import ColumnKind
from kmexp.reports.files import table_bytes
from kmexp.segments.columns import SegmentColumn
from kmexp.segments.finding import find_segments
from kmexp.segments.recipe import Recipe
from kmexp.segments.rules import find_rules
from kmexp.segments.rules.conditions import Condition, Variable
from kmexp.segments.rules.tree import _round_cut
from kmexp.segments.tables import rows_table
from tests.helpers import HOSTILE, import_text
from tests.segments.customer_tables import customer_table
from tests.segments.imports import start_with


def segments_of(dataset, k, features="columns", **recipe):
    return find_segments(dataset, Recipe(features, **recipe), k).segmented


def by_sql(segmented, rules, path):
    path.write_bytes(table_bytes({"rows": rows_table(segmented)}, path.suffix[1:]))
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE data AS FROM '{path}'")
        return connection.sql(rules.sql(segmented.model.names)).df()


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(["csv", "parquet"] * 3)))
def test_the_sql_agrees_as_often_as_is_said(seed, kind, tmp_path):
    segmented = segments_of(import_text(customer_table(seed).frame.to_csv(index=False)), 4)
    rules = find_rules(segmented)
    rows = by_sql(segmented, rules, tmp_path / f"rows.{kind}")
    assert rows["rule_segment"].notna().all()
    assert (rows["rule_segment"] == rows["segment"]).mean() == pytest.approx(rules.agreement)
    assert rules.agreement >= 0.75


@pytest.mark.parametrize("features", ["rfm", "basket-mix", "pool"])
def test_segments_of_sales_have_rules(shop, features, tmp_path):
    segmented = segments_of(shop, 3, features)
    rules = find_rules(segmented)
    rows = by_sql(segmented, rules, tmp_path / "rows.parquet")
    assert (rows["rule_segment"] == rows["segment"]).mean() == pytest.approx(rules.agreement)


def test_a_planted_threshold_comes_back_as_a_round_number():
    rng = np.random.default_rng(0)
    income = np.concatenate([rng.uniform(10_000, 38_000, 200), rng.uniform(63_000, 90_000, 200)])
    kmexp.import_data(pd.DataFrame({"income": income}), "incomes")
    rules = find_rules(segments_of(library.open_dataset("incomes"), 2))
    assert rules.in_words == ["income 50,000 or more", "income under 50,000"]
    assert rules.held_out_agreement == 1


@pytest.mark.slow
def test_agreement_on_held_out_rows_is_not_flattered_by_the_tree():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 30))).add_prefix("x")
    rules = find_rules(segments_of(import_text(values.to_csv(index=False)), 6))
    assert rules.held_out_agreement < rules.agreement - 0.05


@pytest.mark.parametrize("column", [HOSTILE[2], "{title}'"], ids=["a measure", "a category"])
def test_names_and_values_stay_text(column, tmp_path):
    group = np.arange(200) % 2
    texts = np.array(["it's; DROP TABLE data --", 'back\\slash"'])[group]
    table = pd.DataFrame({HOSTILE[2]: np.random.default_rng(0).normal(size=200), "{title}'": texts, "n": group * 0.01})
    dataset = start_with(table.to_csv(index=False), "hostile")
    segmented = segments_of(dataset, 2, columns=(column,)).renamed(["a */ --", "b' END"])
    rules = find_rules(segmented)
    rows = by_sql(segmented, rules, tmp_path / "rows.parquet")
    assert (rows["rule_segment"] == rows["segment"]).mean() == pytest.approx(rules.agreement)
    assert rules.agreement > 0.95
    assert all(column in words for words in rules.in_words)


@pytest.mark.parametrize(("content", "k"), [("x\n1\n2\n5", 2), ("x\n1\n2\n5\n7\n8\n9", 1)], ids=["three rows", "k = 1"])
def test_the_smallest_cases_still_give_a_query(content, k, tmp_path):
    segmented = segments_of(import_text(content), k)
    assert by_sql(segmented, find_rules(segmented), tmp_path / "rows.csv")["rule_segment"].notna().all()


@pytest.mark.slow
@given(st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=2, max_size=40, unique=True), st.data())
def test_among_few_rows_rounding_moves_none(values, data):
    below = data.draw(st.integers(1, len(values) - 1))
    assert (np.array(values) < _round_cut(np.array(values), below, is_integer=False)).sum() == below


def test_postgresql_gives_the_same_segments_as_duckdb(postgres, tmp_path):
    frame = customer_table(0).frame.rename(columns=lambda name: f'{name} "%')
    segmented = segments_of(import_text(frame.to_csv(index=False)), 4).renamed(["it's", "a\\b", "5%", "*/ --"])
    rules = find_rules(segmented)
    expected = by_sql(segmented, rules, tmp_path / "rows.csv")
    with duckdb.connect() as reader, postgres.connect() as connection:
        rows = reader.sql(f"FROM '{tmp_path / 'rows.csv'}'")
        kinds = [str(kind).replace("DOUBLE", "float8") for kind in rows.types]
        columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in zip(rows.columns, kinds, strict=True))
        connection.execute(f"CREATE TABLE data ({columns})")
        with connection.cursor().copy("COPY data FROM STDIN") as copy:
            for row in rows.fetchall():
                copy.write_row(row)
        found = [row[-1] for row in connection.execute(rules.sql(segmented.model.names))]
    assert len(set(found)) == 4
    assert found == expected["rule_segment"].tolist()


@pytest.mark.parametrize(
    ("other", "words"), [("Yes", "member is Yes"), (None, "member is not No")], ids=["no gaps", "a gap"]
)
def test_of_two_values_a_rule_names_the_other(other, words):
    values = pd.Series(["No", "No", "Yes", other], dtype="category")
    variable = Variable(SegmentColumn("member", "member", ColumnKind.FLAG, values, defines=True), "No")
    assert Condition(variable, high=1).in_words() == words
