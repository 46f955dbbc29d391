"""Recommendations from the pool, always measured against popularity on a later period."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from kmexp.base.arrays import Flags, Floats, Indices
from kmexp.base.errors import InputError
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.features import build_features
from kmexp.datasets.overview import item_descriptions, purchases
from kmexp.datasets.scope import Period, Scope
from kmexp.segments.preparing import prepare
from kmexp.segments.rankers import POPULARITY, RANKERS, History, segment_means, top_unbought
from kmexp.segments.recipe import Recipe
from kmexp.segments.segmenting import fit_segments

TOP = 10
HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Evaluation:
    table: pd.DataFrame  # ranking, precision_at_10, and the difference from popularity with its 95% interval
    best: str
    verdict: str
    basis: str


class Recommender:
    def __init__(self, dataset: Dataset, recipe: Recipe, segments: "pd.Series[int]", k: int) -> None:
        check_recommendable(dataset, recipe.features)
        self._dataset = dataset
        self._recipe = recipe
        self._segments = segments
        self._k = k

    @cached_property
    def evaluation(self) -> Evaluation:
        return evaluate(self._dataset, self._recipe, self._k)

    @cached_property
    def history(self) -> History:
        return history_of(self._dataset, self._recipe, self._segments, self._k)

    def table(self, ranker: str | None = None) -> pd.DataFrame:
        """By the ranking that tested best, unless another is given."""
        ranker = ranker or self.evaluation.best
        return recommendations(self._dataset, self.history, ranker)


def check_recommendable(dataset: Dataset, features: str) -> None:
    if missing := FEATURE_SETS["pool"].missing(dataset.about):
        raise InputError(f"Recommendations need {missing}, which {dataset.name!r} lacks.")
    if FEATURE_SETS[features].row != "customer":
        raise InputError("Recommendations need segments of customers. Choose the feature set rfm, customer or pool.")
    if "date" not in dataset.about.fields:
        raise InputError(
            f"Recommendations are tested on a later period, which needs a date column. {dataset.name!r} has none."
        )


def held_out(dataset: Dataset, scope: Scope) -> tuple[Period, Period]:
    """The period's first three quarters, and its last."""
    whole = scope.covered(dataset)
    assert whole
    if whole.days < 2:
        raise InputError(f"Recommendations are tested on a later period, and {dataset.name!r} covers only one day.")
    day = whole.last - timedelta(int(HELD_OUT_SHARE * (whole.days - 1)))
    return Period(whole.first, day - timedelta(1)), Period(day, whole.last)


def history_during(dataset: Dataset, recipe: Recipe, k: int, period: Period) -> History:
    """Items, θ, scaling and segments, all fitted on nothing outside the period."""
    recipe = replace(recipe, scope=recipe.scope.during(period))
    segments = fit_segments(prepare(dataset, recipe), recipe, k).by_id()
    return history_of(dataset, recipe, segments, k)


def history_of(dataset: Dataset, recipe: Recipe, segments: "pd.Series[int]", k: int) -> History:
    pool = build_features(dataset, "pool", identified=True, scope=recipe.scope)
    assert pool.ids is not None
    customers = pool.ids.to_pylist()
    bought = pool.values != 0
    labels = segments.reindex(customers, fill_value=-1).to_numpy().astype(np.int64)
    ratings = pool.fit_scaling("none", recipe.theta).apply(pool.values)
    until_last_day = Scope(recipe.scope.as_of)
    ever_bought = bought
    if recipe.scope != until_last_day:
        ever_bought = _bought_in(dataset, until_last_day, customers, pool.columns)
    return History(
        customers=customers,
        items=pool.columns,
        bought=bought,
        ever_bought=ever_bought,
        labels=labels,
        shares=segment_means(bought, labels, k),
        ratings=segment_means(ratings, labels, k),
    )


def _bought_in(dataset: Dataset, scope: Scope, customers: list[str], items: list[str]) -> Flags:
    pairs = purchases(dataset, scope, customers, items)
    bought = np.zeros((len(customers), len(items)), bool)
    bought[pairs["customer"], pairs["item"]] = True
    return bought


def evaluate(dataset: Dataset, recipe: Recipe, k: int) -> Evaluation:
    check_recommendable(dataset, recipe.features)
    earlier, last_quarter = held_out(dataset, recipe.scope)
    history = history_during(dataset, recipe, k, earlier)
    day = last_quarter.first
    later = _bought_in(dataset, recipe.scope.during(last_quarter), history.customers, history.items)
    new = np.pad(later & ~history.ever_bought, ((0, 0), (0, 1)))  # the last column stands for "no item"
    tested = new.any(axis=1)
    if tested.sum() < 2:
        raise InputError(
            f"Too few earlier customers bought anything new from {day} on, so recommendations cannot be tested."
        )
    precisions = {}
    for name in RANKERS:
        hits = np.take_along_axis(new, top_unbought(history, name, TOP), axis=1)
        precisions[name] = hits[tested].sum(axis=1) / TOP
    popular = precisions[POPULARITY]
    table = pd.DataFrame([{"ranking": name, **_against_popularity(precisions[name], popular)} for name in RANKERS])
    basis = (
        f"Everything was fitted on purchases before {day}. "
        f"Precision at {TOP} is the share of the top {TOP} items that a "
        "customer then bought for the first time, "
        f"averaged over the {tested.sum():,} customers who bought any new item of the pool."
    )
    best = table.iloc[int(table["precision_at_10"].argmax())]
    return Evaluation(table, best["ranking"], _verdict(best, popular.mean()), basis)


def _against_popularity(precisions: Floats, popular: Floats) -> dict[str, float]:
    gains = precisions - popular
    # Bonferroni's correction, because the best of the challengers is the one that gets quoted.
    challengers = len(RANKERS) - 1
    t_quantile = stdtrit(len(gains) - 1, 1 - 0.025 / challengers)
    margin = t_quantile * gains.std(ddof=1) / np.sqrt(len(gains))
    return {
        "precision_at_10": precisions.mean(),
        "gain": gains.mean(),
        "low": gains.mean() - margin,
        "high": gains.mean() + margin,
    }


def _verdict(best: pd.Series, popular: float) -> str:
    if best["ranking"] == POPULARITY:
        return f"Nothing beats plain popularity here (precision at {TOP}: {popular:.3f}), so popularity is the default."
    beats = "beats" if best["low"] > 0 else "does not clearly beat"
    return (
        f"The best ranking, {best['ranking']}, {beats} plain popularity: "
        f"precision at {TOP} of {best['precision_at_10']:.3f} against {popular:.3f} "
        f"(95% interval of the gain {best['low']:+.3f} to {best['high']:+.3f})."
    )


def top_items(dataset: Dataset, history: History, names: list[str]) -> pd.DataFrame:
    """The items that most of each segment buys, and how that compares with all customers."""
    shares = history.shares
    best = np.argsort(-shares[:-1], axis=1, kind="stable")[:, :TOP]
    segments, ranks = np.indices(best.shape).reshape(2, -1)
    items = best.ravel()
    table = {"segment": segments + 1, "segment_name": np.array(names, object)[segments], "rank": ranks + 1}
    figures = {"share_of_segment": shares[segments, items], "share_of_all": shares[-1, items]}
    return pd.DataFrame(table | _item_columns(dataset, history, items) | figures)


def recommendations(dataset: Dataset, history: History, ranker: str) -> pd.DataFrame:
    """For each customer, the best items that they have not bought yet."""
    top = top_unbought(history, ranker, TOP)
    customers, ranks = np.nonzero(top >= 0)
    table = {"customer": np.array(history.customers, object)[customers], "rank": ranks + 1}
    return pd.DataFrame(table | _item_columns(dataset, history, top[customers, ranks]))


def _item_columns(dataset: Dataset, history: History, items: Indices) -> dict[str, object]:
    names = np.array(history.items, object)[items]
    if "description" not in dataset.about.fields:
        return {"item": names}
    return {"item": names, "description": pd.Series(names).map(item_descriptions(dataset)).to_numpy()}
