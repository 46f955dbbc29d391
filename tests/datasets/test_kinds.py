import numpy as np
import pandas as pd
import pytest

from kmexp.datasets.kinds import kind_of_numbers
from kmexp.datasets.table_columns import column_kinds
from tests.helpers import import_text
from tests.segments.customer_tables import customer_table

ROWS = 400
rng = np.random.default_rng(0)
incomes = np.unique(rng.lognormal(10.7, 0.5, ROWS).round())
NUMBERS = {
    "a row counter": ("x", np.arange(ROWS), "id"),
    "a short row counter": ("total", np.arange(1, 6), "id"),
    "a shuffled counter": ("x", 1000 + rng.permutation(ROWS), "id"),
    "a counter in tens": ("x", 10 * rng.permutation(ROWS), "id"),
    "a sample of keys": ("x", rng.choice(5 * ROWS, ROWS, replace=False), "id"),
    "keys of which two come twice": ("x", np.r_[rng.permutation(ROWS), 5, 9], "id"),
    "sorted sparse keys": ("x", np.sort(rng.choice(10**6, ROWS, replace=False)), "id"),
    "phone numbers": ("x", rng.integers(2 * 10**9, 10**10, ROWS), "id"),
    "a unique income": ("x", rng.permutation(incomes), "measure"),
    "a sorted unique income": ("x", incomes, "measure"),
    "an even unique income": ("Income", rng.choice(np.arange(20_000, 23_000), ROWS, replace=False), "measure"),
    "seven-digit amounts": ("x", rng.normal(5e6, 8e5, ROWS).round(), "measure"),
    "a year of birth": ("x", rng.integers(1940, 2005, ROWS), "measure"),
    "a rating": ("x", rng.integers(1, 6, ROWS), "measure"),
    "a count of children": ("x", rng.integers(0, 3, ROWS), "measure"),
    "a count called a number": ("Number of Orders", rng.poisson(4, ROWS), "measure"),
    "a count with number last": ("orders_num", rng.poisson(4, ROWS), "measure"),
    "an account's balance": ("account_balance", rng.integers(0, 9000, ROWS), "measure"),
    "purchases in a store": ("NumStorePurchases", rng.poisson(4, ROWS), "measure"),
    "visits by mobile": ("visits_mobile", rng.poisson(4, ROWS), "measure"),
    "prices": ("x", rng.choice([199, 299, 499, 999], ROWS), "measure"),
    "codes from 1 to 3": ("x", rng.integers(1, 4, ROWS), "category"),
    "named codes": ("Sales Region", rng.integers(1, 12, ROWS), "category"),
    "postcodes": ("x", rng.choice(rng.integers(10_000, 99_999, 40), ROWS), "category"),
    "a day of the month": ("day", rng.integers(1, 32, ROWS), "category"),
    "a month of the year": ("EnrollmentMonth", rng.integers(1, 13, ROWS), "category"),
    "a month's count that ends at 12": ("visits last month", rng.integers(1, 13, ROWS), "measure"),
    "two values and gaps": ("amount", rng.choice([10, 20, np.nan], ROWS), "flag"),
    "a tick box": ("x", rng.choice([1, np.nan], ROWS), "flag"),
    "one value and a gap": ("x", np.r_[np.full(ROWS, 3), np.nan], "constant"),
}


@pytest.mark.parametrize("case", NUMBERS)
def test_the_kind_of_numbers(case):
    header, numbers, kind = NUMBERS[case]
    assert kind_of_numbers(header, numbers.astype(float)) == kind


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_generated_tables_get_the_kinds_that_they_were_made_with(seed):
    table = customer_table(seed, rows=300)
    assert list(column_kinds(import_text(table.frame.to_csv(index=False))).items()) == list(table.kinds.items())


@pytest.mark.slow
def test_dates_are_told_from_what_resembles_them():
    days = pd.Series(pd.date_range("2024-01-01", periods=40, freq="5D"))
    columns = {
        "customer_id": (range(40), "id"),
        "compact": (days.dt.strftime("%Y%m%d"), "date"),
        "seen": (days.dt.strftime("%m/%d/%Y 14:30"), "date"),
        "signup_date": (45_000 + 3 * np.arange(40), "date"),
        "spend_to_date": (rng.integers(21_000, 60_000, 40), "measure"),
        "days_since_date": (rng.integers(0, 300, 40), "measure"),
        "last_seen": (days.dt.strftime("%Y-%m-%d").mask(days.index % 3 == 0, "never"), "date"),
        "income": (["unknown" if n % 3 else n * n for n in range(40)], "measure"),
        "version": (rng.choice(["1.2.3", "1.2.4", "2.0.1"], 40), "category"),
        "remark": ([f"Called about order {n}" for n in range(40)], "id"),
    }
    frame = pd.DataFrame({name: values for name, (values, _) in columns.items()})
    assert column_kinds(import_text(frame.to_csv(index=False))) == {name: kind for name, (_, kind) in columns.items()}


@pytest.mark.parametrize(
    ("header", "repeats", "layout"),
    [
        pytest.param("customer_id,date,amount", 1, "transactions", id="nothing but sales"),
        pytest.param("customer_id,last_order_date,amount", 1, "table", id="a last order's date"),
        pytest.param("customer_id,date,amount", 2, "transactions", id="customers who come back"),
        pytest.param("email,created_at,total_spent", 1, "table", id="a total spent"),
        pytest.param("sno,Dt_Customer,amount", 1, "table", id="a serial number"),
        pytest.param("name,Dt_Customer,amount", 1, "table", id="a bare name"),
        pytest.param("id,order_date,amount", 1, "transactions", id="an order's id"),
    ],
)
@pytest.mark.slow
def test_a_date_and_an_amount_do_not_make_sales(header, repeats, layout):
    rows = [f"{n // repeats},2024-03-{n % 28 + 1:02},{n * 7 % 50}.5" for n in range(40)]
    assert import_text("\n".join([header, *rows])).about.layout == layout
