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


def expected_features(name):
    if name == "basket-mix":
        return LINES.pivot_table("amount", "basket", "category", "sum", 0)
    if name == "pool":
        return LINES.pivot_table("basket", "customer", "item", "nunique", 0)
    if name == "basket-size":
        categories = {"distinct categories": ("category", "nunique")}
        return LINES.groupby("basket").agg(spend=("amount", "sum"), lines=("item", "size"), **categories)
    return LINES.groupby("customer").agg(
        recency=("date", lambda days: (LINES["date"].max() - days.max()).days),
        frequency=("basket", "nunique"),
        monetary=("amount", "sum"),
    )


@pytest.mark.parametrize("name", ["basket-mix", "basket-size", "rfm", "pool"])
def test_a_feature_set_matches_pandas(shop, name):
    expected = expected_features(name).astype(float)
    pd.testing.assert_frame_equal(as_frame(shop, name), expected, check_like=True, check_names=False)


def test_the_features_of_lines_are_their_own_numbers(shop):
    assert_allclose(as_frame(shop, "lines"), LINES[["quantity", "amount"]])


@pytest.mark.slow
def test_the_shipped_dataset_has_its_known_totals_and_shapes():
    dataset = library.open_dataset("supermarket")
    totals = dataset.about.totals
    assert totals["rows"] == 1_469_307
    assert totals["baskets"] == 155_848
    assert totals["customers"] == 2469
    assert totals["amount_total"] == 4_596_039.58
    shapes = {"basket-mix": (155_848, 12), "basket-size": (155_848, 4), "lines": (1_469_307, 4), "pool": (2469, 302)}
    for name, (rows, width) in shapes.items():
        found_rows, columns = feature_shape(dataset, name)
        assert found_rows == rows
        assert len(columns) == width


@pytest.mark.slow
def test_the_order_depends_on_the_seed_and_not_on_the_file(shop):
    def order(dataset, **options):
        return open_features(dataset, "basket-size", identified=True, **options).ids.to_pylist()

    backwards = import_text(shop_csv(shop_lines()[::-1]))
    assert order(shop, order="shuffle") == order(backwards, order="shuffle") != order(shop, order="shuffle", seed=1)
    assert LINES.groupby("basket")["date"].min()[order(shop, order="time")].is_monotonic_increasing


@pytest.mark.parametrize(
    ("theta", "fills"),
    [
        pytest.param("item-mean", [3, 5], id="each item's mean"),
        pytest.param("global-mean", [11 / 3] * 2, id="the mean of all"),
        pytest.param(2.5, [2.5] * 2, id="a number"),
        pytest.param(0.0, [0, 0], id="zero"),
    ],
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


def test_each_scaling_matches_its_reference_and_can_be_undone():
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
