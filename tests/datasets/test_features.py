"""Features from SQL against the same features from pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import RobustScaler, StandardScaler

from kmexp.base.errors import InputError
from kmexp.datasets import library, limits
from kmexp.datasets.features import build_features, feature_shape, open_features
from kmexp.datasets.scaling import fit_scaling
from tests.helpers import import_text, shop_csv, shop_lines

LINES = pd.DataFrame(shop_lines(), columns=["customer", "basket", "date", "item", "category", "quantity", "amount"])


def as_frame(dataset, name):
    table = build_features(dataset, name, identified=True)
    return pd.DataFrame(table.values, table.ids.to_pylist(), table.columns)


def test_each_feature_set(shop):
    baskets, customers = LINES.groupby("basket"), LINES.groupby("customer")
    expected = {
        "basket-mix": LINES.pivot_table("amount", "basket", "category", "sum", 0),
        "basket-size": baskets.agg(
            spend=("amount", "sum"), lines=("item", "size"), **{"distinct categories": ("category", "nunique")}
        ),
        "rfm": customers.agg(
            recency=("date", lambda days: (LINES["date"].max() - days.max()).days),
            frequency=("basket", "nunique"),
            monetary=("amount", "sum"),
        ),
        "pool": LINES.pivot_table("basket", "customer", "item", "nunique", 0),
    }
    for name, table in expected.items():
        pd.testing.assert_frame_equal(as_frame(shop, name), table.astype(float), check_like=True, check_names=False)
    assert_allclose(as_frame(shop, "lines"), LINES[["quantity", "amount"]])


@pytest.mark.slow
def test_the_shipped_dataset():
    dataset = library.open_dataset("supermarket")
    assert [dataset.about.totals[name] for name in ("rows", "baskets", "customers", "amount_total")] == [
        1_469_307,
        155_848,
        2469,
        4_596_039.58,
    ]
    shapes = {name: feature_shape(dataset, name) for name in ("basket-mix", "basket-size", "lines", "pool")}
    assert [(rows, len(columns)) for rows, columns in shapes.values()] == [
        (155_848, 12),
        (155_848, 4),
        (1_469_307, 4),
        (2469, 302),
    ]


def test_the_order_depends_on_the_seed_and_not_on_the_file(shop):
    def order(dataset, **options):
        return open_features(dataset, "basket-size", identified=True, **options).ids.to_pylist()

    backwards = import_text(shop_csv(shop_lines()[::-1]))
    assert order(shop, order="shuffle") == order(backwards, order="shuffle") != order(shop, order="shuffle", seed=1)
    assert LINES.groupby("basket")["date"].min()[order(shop, order="time")].is_monotonic_increasing


@pytest.mark.parametrize(
    ("theta", "fills"), [("item-mean", [3, 5]), ("global-mean", [11 / 3] * 2), (2.5, [2.5] * 2), (0.0, [0, 0])]
)
def test_the_pool_of_explicit_ratings_is_filled_with_theta(theta, fills):
    table = build_features(import_text("user,item,rating\n1,a,2\n2,a,4\n3,b,5"), "pool")
    assert_allclose(
        table.fit_scaling("default", theta).apply(table.values), [[2, fills[1]], [4, fills[1]], [fills[0], 5]]
    )


def test_the_pool_of_purchases_is_logged_ignores_returns_and_keeps_the_commonest_items(monkeypatch):
    monkeypatch.setattr(limits, "POOL_ITEMS", 1)
    table = build_features(
        import_text("customer,basket,item,amount\nx,1,a,1\nx,2,a,1\nx,3,a,-1\ny,4,a,1\ny,4,b,1\n,5,b,1"), "pool"
    )
    assert_allclose(table.fit_scaling("default", 0.0).apply(table.values), np.log1p([[2], [1]]))
    assert "1 most common of 2 items" in table.notes[0]
    assert table.notes[-1] == "Left out for having no customer: 1 line."


def test_scalings():
    X = np.column_stack([np.random.default_rng(0).normal(3, 9, 99), np.full(99, 0.1)])
    logged = np.sign(X) * np.log1p(abs(X))
    expected = {
        "none": X,
        "log": logged,
        "robust": RobustScaler().fit_transform(X),
        "log-standard": StandardScaler().fit_transform(logged),
    }
    for name, scaled in expected.items():
        scaling = fit_scaling(X, name)
        assert_allclose(scaling.apply(X.copy()), scaled, atol=1e-12)
        assert_allclose(scaling.invert(scaled), X)


def test_what_is_missing_is_named():
    with pytest.raises(InputError, match=r"rfm needs a column for customer.*basket-mix"):
        build_features(import_text("a,b\nc", layout="baskets"), "rfm")
