import numpy as np
import pandas as pd
import pytest

from kmexp.base.errors import InputError
from kmexp.datasets.scope import EVERYTHING
from kmexp.segments import recommending
from kmexp.segments.rankers import RANKERS
from kmexp.segments.recipe import Recipe
from tests.helpers import import_text, shop_csv, shop_lines

LINES = pd.DataFrame(shop_lines()).set_axis(
    ["customer", "basket", "date", "item", "category", "quantity", "amount"], axis=1
)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["pool", "rfm"])
def test_nothing_from_the_held_out_period_is_fitted(shop, features):
    period, later = recommending.held_out(shop, EVERYTHING)
    earlier = [line for line in shop_lines() if line[2] < later.first]
    future = [(f"c{n % 300}", f"x{n}", later.first, ("new", "i7")[n % 2], "g0", 9, 999.0) for n in range(900)]
    truthful, *others = (
        recommending.history_during(dataset, Recipe(features), 3, period)
        for dataset in (shop, import_text(shop_csv(earlier), "cut"), import_text(shop_csv(earlier + future), "altered"))
    )
    assert len(earlier) < len(LINES)
    for other in others:
        assert other.customers == truthful.customers
        assert other.items == truthful.items
        assert other.labels.tolist() == truthful.labels.tolist()
        for ranker in RANKERS.values():
            np.testing.assert_array_equal(ranker.learn(other)(slice(None)), ranker.learn(truthful)(slice(None)))


def test_popularitys_precision_matches_a_plain_count_and_real_tastes_beat_it(shop):
    later = LINES["date"] >= recommending.held_out(shop, EVERYTHING)[1].first
    had, got = (LINES[period].groupby("customer")["item"].agg(set) for period in (~later, later))
    buyers = LINES[~later].groupby("item")["customer"].nunique()
    popular = sorted(buyers.index, key=lambda item: (-buyers[item], item))
    new = {customer: got[customer] - had[customer] for customer in had.index if customer in got}
    hits = []
    for customer, items in new.items():
        recommended = [item for item in popular if item not in had[customer]][:10]
        if items:
            hits.append(len(items & set(recommended)) / 10)
    tested = recommending.evaluate(shop, Recipe("pool", theta=0.0), 3)
    assert tested.table.set_index("ranking").loc["popularity", "precision_at_10"] == pytest.approx(np.mean(hits))
    assert "beats plain popularity" in tested.verdict


@pytest.mark.slow
def test_with_no_tastes_to_learn_it_says_that_popularity_is_not_beaten():
    rng = np.random.default_rng(0)
    items = rng.zipf(1.3, len(LINES)) % 60
    dataset = import_text(LINES.assign(item=items).to_csv(index=False))
    verdict = recommending.evaluate(dataset, Recipe("pool"), 3).verdict
    assert "Nothing beats" in verdict or "does not clearly beat" in verdict


@pytest.mark.slow
def test_only_items_not_yet_bought_are_recommended(shop, kmexp, tmp_path):
    status, output, _ = kmexp(
        "segment", "--dataset", "shop", "--features", "pool", "--k", 3, "--recommendations", tmp_path / "r.csv"
    )
    written = pd.read_csv(tmp_path / "r.csv")
    assert status == 0
    assert "popularity" in output
    assert len(written) == 120 * 10
    assert written.merge(LINES, on=["customer", "item"]).empty


def test_missing_dates_are_named():
    with pytest.raises(InputError, match="date column"):
        recommending.evaluate(import_text("customer,item\na,x\nb,y"), Recipe("pool"), 2)
