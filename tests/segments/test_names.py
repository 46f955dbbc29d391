"""Names are read back as a user would read them, and checked against the exported rows with pandas."""

import re

import numpy as np
import pandas as pd
import pytest

import kmexp as api
from kmexp.segments.wording.headers import header_labels
from tests.helpers import import_text
from tests.segments.customer_tables import customer_table

LAST_DAY = pd.Timestamp("2025-06-30")
SALES_WORDS = {  # the share of rows, and what they must have
    "lapsed": (0.95, lambda rows: rows.recency >= 60),
    "one-time": (0.95, lambda rows: rows.frequency == 1),
    "(?<!mostly )returns only": (1, lambda rows: rows.frequency == 0),
    "new": (0.95, lambda rows: rows.tenure <= 90),
    "(?<!less )recent": (0.5, lambda rows: rows.recency < rows.recency.median()),
    "active": (0.5, lambda rows: rows.recency <= 90),
    "repeat": (0.5, lambda rows: rows.frequency > 1),
    "frequent": (0.5, lambda rows: rows.frequency > rows.frequency.median()),
    "occasional": (0.5, lambda rows: rows.frequency <= rows.frequency.median()),
    "(big|top) spenders": (0.5, lambda rows: rows.monetary > rows.monetary.median()),
    "(small|tiny) spenders": (0.5, lambda rows: rows.monetary < rows.monetary.median()),
}


def segments_of(frame, features=None, k=2, **options):
    import_text(frame.to_csv(index=False), "data")
    return api.segment("data", features, k, algorithm="standard", **options)


def assert_readable(names):
    assert len({name.casefold() for name in names}) == len(names)
    assert [name for name in names if len(name) > 40 or re.search(r"[,…]|^Segment \d", name)] == []


def false_claims(found, tests):
    """`tests` gives, for a pattern of words, the share of a segment's rows that must pass and the test on rows."""
    rows = found.rows
    tested = 0
    false = []
    for number, name in enumerate(found.names, start=1):
        for words, (share, test) in tests.items():
            if not re.search(rf"\b{words}\b", name.lower()):
                continue
            tested += 1
            passes = test(rows).fillna(False).astype(bool)
            inside = passes[rows.segment == number].mean()
            outside = passes[rows.segment != number].mean()
            if inside < share or inside <= outside:
                false.append((name, words))
    assert tested >= len(found.names) / 2
    return false


def claims_about_measures(table):
    """The words for a high and a low value of each measure, each with its test for `false_claims`."""
    special = {"total_spend": ("(big|top) spenders", "(small|tiny) spenders")}
    if not {"age", "year_of_birth"} <= set(table.kinds):  # with both, "older" could be about either
        special |= {"age": ("older", "younger"), "year_of_birth": ("younger", "older")}
    tests = {}
    for column in (name for name, kind in table.kinds.items() if kind == "measure"):
        subject = column.replace("_", " ")
        high, low = special.get(column, (f"(high|many|more) {subject}", f"(low|few) {subject}"))
        tests[high] = 0.5, lambda rows, column=column: rows[column] > rows[column].median()
        tests[low] = 0.5, lambda rows, column=column: rows[column] < rows[column].median()
    return tests


def sales(seed, repeat_visits):
    rng = np.random.default_rng(seed)
    customer = np.repeat(np.arange(300), 1 + rng.poisson(repeat_visits * rng.exponential(size=300)))
    days = rng.uniform(0, 500, 300)[customer] * rng.random(len(customer)) ** 0.3
    total = np.exp(rng.normal(3, 1, 300))[customer] * rng.choice([1, -1], len(customer), p=[0.96, 0.04])
    dates = LAST_DAY - pd.to_timedelta(days.round(), unit="D")
    return pd.DataFrame({"order_id": range(len(days)), "customer_id": customer, "date": dates, "total": total.round(2)})


def two_groups(header, low, high, rows=(60, 60), spread=0.02):
    rng = np.random.default_rng(0)
    return pd.DataFrame({header: (np.repeat([high, low], rows) * rng.normal(1, spread, sum(rows))).round(2)})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8), ids="seed {}".format)
def test_names_of_mixed_tables_are_true(seed):
    table = customer_table(100 + seed, rows=400, groups=1 + seed % 3)
    found = segments_of(table.frame, k=3 + seed % 6)
    assert_readable(found.names)
    assert false_claims(found, claims_about_measures(table)) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("features", "repeat_visits", "k"),
    [
        pytest.param("rfm", 0, 2, id="nobody returns"),
        pytest.param("rfm", 0.1, 5, id="a few return"),
        pytest.param("customer", 4, 8, id="most return"),
    ],
)
def test_names_of_customers_are_true(features, repeat_visits, k):
    found = segments_of(sales(k, repeat_visits), features, k)
    assert_readable(found.names)
    assert false_claims(found, SALES_WORDS) == []


def test_nobody_is_new_within_a_period():
    names = segments_of(sales(0, 3), "customer", 8, months=6).names
    assert [name for name in names if re.search(r"\bnew\b", name.lower())] == []


def test_a_few_days_are_no_absence():
    lines = sales(0, 0).assign(date=lambda t: LAST_DAY - pd.to_timedelta(t.customer_id % 12, unit="D"))
    assert not segments_of(lines, "rfm", 4).profiles["description"].str.contains("lately").any()


@pytest.mark.parametrize(
    ("header", "plain"),
    [
        ("MonthlyCharges", "monthly charges"),
        ("total_value", "total value"),
        ("MntWines", "spend on wines"),
        ("NumWebPurchases", "web purchases"),
        ("Annual Income (k$)", "annual income"),
        ("AVG_TXN_AMT", "average transaction amount"),
        ("order_count", "orders"),
        ("NumOfProducts", "products"),
        ("HasCrCard", "has cr card"),
        ("Anzahl Bestellungen", "bestellungen"),
        ("NPS", "NPS"),
        ("年收入", "年收入"),
        ("How likely are you to not renew the contract next year?", "likely not renew contract next"),
    ],
)
def test_headers_become_plain_words(header, plain):
    assert header_labels([header])[0].short == plain


def test_long_headers_keep_what_tells_them_apart():
    question = "Overall satisfaction rating given in the yearly survey for "
    one, other = header_labels([question + "delivery", question + "price"])
    assert one.short.endswith("delivery")
    assert other.short.endswith("price")


@pytest.mark.slow
@pytest.mark.parametrize(
    "header",
    ["Kundenzufriedenheitsbefragungsgesamtergebnis", "a, {b} <i>", "(k$)", "ß" * 34],
    ids=["one long word", "punctuation", "only a unit", "longer when folded"],
)
def test_any_header_gives_names_that_fit(header):
    assert_readable(segments_of(two_groups(header, 10, 50, spread=0.2), k=5).names)


def test_a_later_year_of_birth_is_younger():
    found = segments_of(two_groups("Year_Birth", 1950, 1990, spread=0.001).round())
    assert found.rows.groupby("segment_name")["Year_Birth"].mean().idxmax() == "Younger"


def test_a_segment_with_most_rows_is_set_against_the_others():
    assert segments_of(two_groups("income", 20, 90, rows=(20, 180))).names[1] == "Low income"


def test_a_difference_too_small_to_matter_is_given_in_figures():
    names = segments_of(two_groups("fee", 59, 60, spread=0.001)).names
    assert all(re.fullmatch(r"Fee [\d.]+ to [\d.]+", name) for name in names)


def described(frame):
    return " ".join(segments_of(frame).profiles["description"])


def test_a_difference_that_is_small_beside_the_spread_is_not_mentioned():
    score = np.r_[np.linspace(1, 10, 15), np.full(70, 46), np.linspace(90, 99, 15)]
    frame = two_groups("fee", 20, 90, rows=(100, 100)).assign(score=np.r_[score, score + 8])
    assert "score" not in described(frame)


def test_equal_medians_are_told_apart_by_shares():
    frame = two_groups("fee", 20, 90, rows=(100, 100))
    frame["advance"] = np.r_[np.zeros(90), np.ones(10), np.zeros(20), np.linspace(1, 2, 80)]
    assert "low advance (0 for 90% of them against 55%)" in described(frame)


def test_purchases_with_decimals_are_money():
    assert segments_of(two_groups("purchases", 20, 90)).names == ["High purchases", "Low purchases"]


def test_a_share_under_a_percent_header_is_shown_in_percent():
    assert "high margin % (30% against" in described(two_groups("Margin %", 0.1, 0.3).assign(plan="a"))


@pytest.mark.parametrize(("header", "noun"), [("CustomerID", "customers"), ("Order ID", "rows")])
def test_rows_are_customers_if_their_id_says_so(header, noun):
    assert described(two_groups("fee", 20, 90).assign(**{header: range(120)})).startswith(f"60 {noun} (50%)")


def test_a_segment_with_a_few_visitors_is_not_returns_only():
    total = np.r_[np.full(98, -50), 1, 1, np.linspace(400, 500, 100)]
    lines = pd.DataFrame({"order_id": range(200), "customer_id": range(200), "date": LAST_DAY, "total": total})
    found = segments_of(lines, "rfm", weights={"recency": 0, "frequency": 0.01}, scaling="standard")
    assert "Mostly returns only" in found.names


def test_a_category_is_described_by_what_is_unusual():
    contract = ["Month-to-month"] * 85 + ["Yearly"] * 15 + ["Month-to-month"] * 25 + ["Yearly"] * 75
    found = segments_of(two_groups("fee", 20, 90, rows=(100, 100)).assign(Contract=contract))
    assert "Contract: Month-to-month 85%, against 55%." in found.profiles["description"][0]


def test_chance_in_a_small_segment_is_not_described():
    rng = np.random.default_rng(0)
    flags = {f"noise{n}": rng.choice(["yes", "no"], 108) for n in range(20)}
    found = segments_of(two_groups("fee", 20, 90, rows=(8, 100)).assign(**flags))
    assert "noise" not in " ".join([*found.names, *found.profiles["description"]]).lower()


def test_a_basket_segment_says_what_it_holds():
    lines = pd.DataFrame({"orderID": range(60), "productID": [23] * 20 + [38] * 40, "unitPrice": 5, "quantity": 1})
    found = segments_of(lines, "basket-mix")
    described = dict(zip(found.names, found.profiles["description"], strict=True))
    assert described["Baskets with item 23"].endswith("of sales. They hold item 23 (100% against 33%).")


@pytest.mark.slow
@pytest.mark.parametrize("level", [0, 50], ids=["around zero", "amounts"])
def test_beside_a_far_segment_noise_among_the_others_is_not_mentioned(level):
    columns = ["north", "south", "east", "west"]
    values = level + np.random.default_rng(0).normal(size=(60, 4)) + 9 * np.eye(4).repeat(15, axis=0)
    import_text(pd.DataFrame(values, columns=columns).to_csv(index=False), "far")
    for sentence in api.segment("far", k=4).profiles["description"]:
        assert "low " not in sentence
