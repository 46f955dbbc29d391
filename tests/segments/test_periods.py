"""Returns, periods, filters and movement, against pandas."""

import io

import numpy as np
import pandas as pd
import pytest

import kmexp as api
from kmexp.base.errors import InputError
from kmexp.datasets import feature_sets
from tests.helpers import import_text
from tests.segments.imports import SHOP_CSV

LINES = pd.read_csv(io.StringIO(SHOP_CSV), parse_dates=["date"])


def rfm(lines, first, last):
    lines = lines[(lines["date"] >= first) & (lines["date"] < pd.Timestamp(last) + pd.Timedelta(days=1))]
    baskets = lines.groupby(["customer", "invoice"]).agg(amount=("amount", "sum"), date=("date", "max"))
    visits = baskets[baskets["amount"].round(6) >= 0].groupby("customer")["date"]
    table = lines.groupby("customer")["amount"].sum().to_frame("monetary")
    seen = visits.max().dt.normalize().reindex(table.index, fill_value=pd.Timestamp(first) - pd.Timedelta(days=1))
    frequency = visits.size().reindex(table.index, fill_value=0)
    return table.assign(recency=(pd.Timestamp(last) - seen).dt.days, frequency=frequency)


def check_against_pandas(kmexp, tmp_path, lines, options, before, now):
    out = tmp_path / "s.csv"
    moved = tmp_path / "m.csv"
    model = tmp_path / "model.json"
    assert kmexp("segment", *options, "--k", 4, "--out", out, "--movement", moved, "--save", model)[0] == 0
    written = pd.read_csv(out, index_col="customer")
    expected = rfm(lines, *now)
    pd.testing.assert_frame_equal(
        written[list(expected)], expected, check_dtype=False, check_index_type=False, check_like=True, atol=1e-6
    )
    saved = pd.read_json(model, typ="series")

    def names(table):
        values = table[["recency", "frequency", "monetary"]].to_numpy(float)
        points = (np.sign(values) * np.log1p(np.abs(values)) - saved.scaling["centres"]) / saved.scaling["units"]
        nearest = ((points[:, None] - np.array(saved.centres)) ** 2).sum(axis=2).argmin(axis=1)
        return pd.Series(np.array(saved["names"])[nearest], table.index)

    pairs = pd.DataFrame({"from": names(rfm(lines, *before)), "to": names(expected)})
    counts = pairs.fillna({"from": "(new)", "to": "(lapsed)"}).value_counts()
    assert pd.read_csv(moved, index_col=["from", "to"])["customers"].to_dict() == counts.to_dict()


@pytest.mark.slow
def test_a_period_with_filters_and_its_movement(kmexp, tmp_path):
    lines = LINES.copy()
    lines["Country"] = np.array(["UK", "France", "Spain", None])[lines["customer"].str[1:].astype(int) % 4]
    lines.loc[lines["invoice"].str.endswith("7"), ["amount", "quantity"]] *= -1
    import_text(lines.to_csv(index=False), "shop")
    options = ["--dataset", "shop", "--as-of", "2024-11-30", "--months", 5, "--without", "category=g1"]
    options += ["--only", "country=uk", "--only", "Country=France"]
    kept = lines[lines["Country"].isin(["UK", "France"]) & (lines["category"] != "g1")]
    check_against_pandas(kmexp, tmp_path, kept, options, ("2024-02-01", "2024-06-30"), ("2024-07-01", "2024-11-30"))


def test_online_retail(shared, kmexp, tmp_path):
    source = shared / "retail" / "online_retail.parquet"
    assert kmexp("import", source, "--name", "retail")[0] == 0
    lines = pd.read_parquet(source).query("Country == 'United Kingdom' and StockCode != 'POST'")
    lines = lines.rename(columns={"CustomerID": "customer", "InvoiceNo": "invoice", "InvoiceDate": "date"})
    lines = lines.dropna(subset="customer").astype({"customer": int}).assign(amount=lambda t: t.Quantity * t.UnitPrice)
    options = ["--dataset", "retail", "--as-of", "2011-11-30", "--months", 6]
    options += ["--only", "Country=United Kingdom", "--without", "StockCode=POST"]
    check_against_pandas(kmexp, tmp_path, lines, options, ("2010-12-01", "2011-05-31"), ("2011-06-01", "2011-11-30"))


def test_the_customer_feature_set_by_hand():
    import_text(
        "customer,invoice,date,amount,discount\n"
        "a,1,2024-01-01,30,10\na,2,2024-01-05,60,0\na,2,2024-01-05,-10,0\na,3,2024-01-09,-35,0\nb,4,2024-01-10,-5,0",
        "small",
    )
    rows = api.segment("small", "customer", 1).rows.iloc[:, 1:8]
    assert rows.to_numpy().tolist() == [[5, 2, 45, 9, 40, 0.1, 0.5], [10, 0, -5, 0, 0, 0, 1]]


def test_a_saved_segmentation_keeps_its_length_and_filters(shop):
    api.segment("shop", k=3, as_of="2024-06-30", months=6, without={"category": "g0"}).save("half")
    applied = api.segment("shop", apply="half", as_of="2024-12-31").rows
    spend = LINES.query("date.dt.month > 6 and category != 'g0'")["amount"].sum()
    assert applied["monetary"].sum() == pytest.approx(spend)


def test_applying_past_the_end_of_the_data_is_refused(shop):
    api.segment("shop", k=3, as_of="2024-06-30", months=6).save("half")
    with pytest.raises(InputError, match="would seem to have stayed away"):
        api.segment("shop", apply="half", as_of="2025-01-15")


@pytest.fixture
def march(shop):
    import_text(LINES.query("date.dt.month == 3").to_csv(index=False), "march")


def test_applying_to_much_shorter_data_is_refused(march):
    api.segment("shop", k=3).save("year")
    with pytest.raises(InputError, match="covers only 31 days"):
        api.segment("march", apply="year")


def test_applying_to_much_longer_data_takes_the_saved_length(march):
    api.segment("march", k=2).save("month")
    assert api.segment("shop", apply="month").rows["recency"].max() < 31


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        pytest.param(
            ["--as-of", "2020-01-31", "--months", 1],
            "no lines in the period 1 January 2020 to 31 January 2020",
            id="an empty period",
        ),
        pytest.param(["--as-of", "03/04/2024"], "year-month-day", id="an ambiguous day"),
        pytest.param(["--months", 0], "--months: Give a whole number", id="no months"),
        pytest.param(["--only", "Country=UK"], "no column 'Country'", id="an unknown column"),
        pytest.param(["--without", "category=g99"], "'g99' in category", id="an unknown value"),
        pytest.param(["--only", "category"], "COLUMN=VALUE", id="a filter with no value"),
        pytest.param(["--movement", "m.csv"], "length in months", id="movement with no period"),
        pytest.param(
            ["--movement", "m.csv", "--months", 11], "needs the period before", id="movement with no period before"
        ),
    ],
)
def test_what_cannot_be_done_is_named(shop, kmexp, options, cause):
    status, _, error = kmexp("segment", "--dataset", "shop", "--k", 2, *options)
    assert status == 2
    assert cause in error


@pytest.mark.slow
def test_a_new_filter_replaces_the_saved_one_under_either_name_of_its_column():
    import_text(SHOP_CSV.replace(",item,", ",StockCode,"), "coded")
    api.segment("coded", k=2, only={"StockCode": "i1", "quantity": 1}).save("one item")
    found = api.segment("coded", apply="one item", only={"item": "i30"}).rows
    assert set(found["customer"]) == set(LINES.query("item == 'i30'")["customer"])


@pytest.mark.slow
def test_an_experiment_is_not_resumed_on_a_changed_feature_table(shop, kmexp, monkeypatch):
    api.run(name="x", dataset="shop", features="rfm", sizes="all", repeats=1)
    monkeypatch.setattr(feature_sets, "exact_sum", lambda expression, where="": f"max({expression})")
    status, _, error = kmexp("resume", "x", "--add-repeats", 1)
    assert status == 2
    assert "has changed" in error
    assert api.load("x").spec["repeats"] == 1
