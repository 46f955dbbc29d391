"""A chart's words are true of the fits that it draws. The references here are plain loops over those fits."""

from itertools import product
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

import kmexp
from kmexp.experiments.analysis import choices, overlay, overlay_words, summary
from kmexp.experiments.analysis.overlay import View
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.storage import records as stored
from kmexp.experiments.storage.fits import fits_table
from kmexp.reports.sweep_figures import measure_chart

SETTINGS = ["dataset", "n_rows", "k", "beta_multiple", "Own.depth"]
MEASURE = "silhouette"


def made_up(
    name,
    datasets=("iris",),
    sizes=(500,),
    k=(3,),
    algorithms=("standard", "improved"),
    beta=(1.0,),
    depth=(None,),
    repeats=2,
    outliers=0.0,
    fails=(),
    unmeasured=(),
    file="first",
    environment=None,
    **spec,
):
    """An experiment and its fits. `sizes` may be given by dataset. `fails` holds pairs of algorithm and k."""
    own = {"improved": [{"beta_multiple": one} for one in beta], "Own": [{"Own.depth": one} for one in depth]}
    rows = []
    for dataset, clusters, algorithm, repeat in product(datasets, k, algorithms, range(repeats)):
        for size, values in product(sizes[dataset] if isinstance(sizes, dict) else sizes, own.get(algorithm, [{}])):
            failed = (algorithm, clusters) in fails
            score = None if failed or algorithm in unmeasured else len(rows) + 10_000.0 * len(name)
            data = {"dataset": dataset, "features": "columns", "n_rows": size, "outliers": outliers, "k": clusters}
            how = {"algorithm": algorithm, "search": "auto", "beta_multiple": None, "Own.depth": None} | values
            result = {"converged": True, MEASURE: score, "host": "here", "error": "gave up" if failed else None}
            rows.append({"fit": len(rows)} | data | how | {"repeat": repeat} | result)
    fits = pd.DataFrame(rows).astype({"beta_multiple": float, MEASURE: float, "error": "str"})
    if fits["Own.depth"].isna().all():
        fits = fits.drop(columns="Own.depth")
    sources = [Source(dataset, file, "columns", ()) for dataset in datasets]
    return SimpleNamespace(name=name, spec=Spec(**spec), sources=sources, environment=environment or {}, fits=fits)


def both_of(runs):
    return overlay.side_by_side({run.name: run.fits for run in runs})


def drawn(*runs, x="n_rows", panel=None, most_panels=None, **chosen):
    return overlay.draw(runs, both_of(runs), View(MEASURE, x, panel, chosen, most_panels))


def said(drawing):
    parts = (overlay_words.differences, overlay_words.omissions, overlay_words.failures)
    return " ".join(sentence for part in parts for sentence in part(drawing))


def some(*values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=3, unique=True)


def experiments(name):
    return st.builds(
        made_up,
        st.just(name),
        datasets=some("iris", "wine", "digits"),
        sizes=some(100, 500) | st.fixed_dictionaries(dict.fromkeys(["iris", "wine", "digits"], some(100, 500, 4000))),
        k=some(2, 3, 4),
        algorithms=some("standard", "improved", "Own"),
        beta=some(1.0, 2.0),
        depth=st.just([None]) | some(1, 2),
        repeats=st.integers(1, 2),
        fails=st.just(()) | some(("Own", 2), ("Own", 3), ("improved", 3)),
        unmeasured=st.sampled_from([(), (), ("Own",)]),
        seed=st.integers(0, 1),
    )


@st.composite
def charts(draw):
    """Two experiments, and any choices that the page would offer."""
    runs = [draw(experiments("a")), draw(experiments("bb"))]
    fits = both_of(runs)
    swept = sorted({name for run in runs for name in summary.swept(run.fits)})
    x = draw(st.sampled_from(swept or ["n_rows"]))
    panel = draw(st.sampled_from([None, *(name for name in swept if name != x)]))
    chosen = {}
    for name in choices.in_order_of_asking([name for name in swept if name not in (x, panel)]):
        if offer := choices.offer(fits, name):
            chosen[name] = draw(st.just(offer.default) | st.sampled_from(offer.options))
            fits = choices.at(fits, name, chosen[name])
    return runs, drawn(*runs, x=x, panel=panel, most_panels=2, **chosen)


def records(fits):
    return [{name: value for name, value in row.items() if pd.notna(value)} for row in fits.to_dict("records")]


def at_the_choices(run, view):
    fits = records(run.fits)
    for name, choice in view.chosen.items():
        if choice == choices.LARGEST:
            fits = [
                fit
                for fit in fits
                if fit["n_rows"] == max(one["n_rows"] for one in fits if one["dataset"] == fit["dataset"])
            ]
        elif choice != choices.POOLED:
            fits = [fit for fit in fits if fit.get(name, choice) == choice]
    return fits


def fits_behind_each_point(run, drawing):
    """Pairs of a row of the chart's table and the run's own fits at its values."""
    fits = [fit for fit in at_the_choices(run, drawing.view) if MEASURE in fit]
    keys = ["algorithm", *drawing.view.shown]
    points = [point for point in records(drawing.table()) if point["experiment"] == run.name]
    return [(point, [f for f in fits if all(f.get(key, point[key]) == point[key] for key in keys)]) for point in points]


@pytest.mark.slow
@given(charts())
def test_each_point_is_the_median_of_fits_that_its_run_had_at_those_values(chart):
    runs, drawing = chart
    for run in runs:
        for point, fits in fits_behind_each_point(run, drawing):
            assert point[f"{MEASURE}_median"] == pd.Series([fit[MEASURE] for fit in fits]).median()
            for name in drawing.view.shown:
                assert point[name] in set(run.fits[name])


def values_by_point(run, drawing, name):
    keys = ["algorithm", *drawing.view.shown]
    return {
        tuple(point[key] for key in keys): {point[name]} if name in keys else {fit.get(name) for fit in fits}
        for point, fits in fits_behind_each_point(run, drawing)
    }


def differ(ours, theirs):
    """In the values that they have at all, in those of an algorithm that both have, or at a point that both have."""

    def values(points, algorithm=None):
        return {value for point, own in points.items() if algorithm in (None, point[0]) for value in own}

    here, there = values(ours) - {None}, values(theirs) - {None}
    algorithms = {point[0] for point in ours} & {point[0] for point in theirs}
    return (
        bool(here and there and here != there)
        or any(values(ours, one) != values(theirs, one) for one in algorithms)
        or any(ours[point] != theirs[point] for point in ours.keys() & theirs.keys())
    )


@pytest.mark.slow
@settings(max_examples=100)
@given(charts())
def test_the_settings_named_are_exactly_those_on_which_the_drawn_fits_differ(chart):
    runs, drawing = chart
    if drawing.table()["experiment"].nunique() < 2:
        assert drawing.differences is None
        return
    nouns = {name: summary.noun(name) for name in SETTINGS} | {"algorithm": "algorithms"}
    expected = {nouns[name] for name in nouns if differ(*(values_by_point(run, drawing, name) for run in runs))}
    expected |= {"seed"} if runs[0].spec.seed != runs[1].spec.seed else set()
    expected |= {"repeats"} if runs[0].fits["repeat"].max() != runs[1].fits["repeat"].max() else set()
    assert {one.what for one in drawing.differences} == expected


@pytest.mark.slow
@given(charts())
def test_exactly_the_datasets_and_algorithms_that_are_not_drawn_are_named(chart):
    runs, drawing = chart
    for run, layer in zip(runs, drawing.layers, strict=True):
        fits = [fit for _, own in fits_behind_each_point(run, drawing) for fit in own]
        named = {value for one in layer.left_out for value in one.values}
        assert (run.name in named) == (not fits)
        for name in ("dataset", "algorithm") if fits else ():
            assert named & set(run.fits[name]) == set(run.fits[name]) - {fit[name] for fit in fits}
        assert all(summary.format_value(value) in said(drawing) for value in named)


@pytest.mark.slow
@given(charts())
def test_what_is_pooled_is_named_with_the_values_of_its_own_run(chart):
    runs, drawing = chart
    for run, layer in zip(runs, drawing.layers, strict=True):
        points = {name: values_by_point(run, drawing, name).values() for name in SETTINGS}
        pooled = [name for name in SETTINGS if any(len(values) > 1 for values in points[name])]
        assert layer.pooled == {name: sorted(set().union(*points[name]) - {None}) for name in pooled}


OWN = {"algorithms": ["standard", "Own"]}
CODE = {"source of Own": "sha256:1"}


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        pytest.param({}, {"seed": 4}, "seed. This experiment has 0, and the overlay has 4.", id="seed"),
        pytest.param({}, {"order": "time"}, "has resample, and the overlay has time", id="order"),
        pytest.param({}, {"columns": ("x", "y")}, "has all, and the overlay has x, y", id="columns"),
        pytest.param({}, {"file": "second"}, "the file that was imported as “iris”.", id="file"),
        pytest.param({"outliers": 0.1}, {"outliers": 0.1, "outlier_kind": "far"}, "kind of outliers", id="outliers"),
        pytest.param(OWN | {"depth": [2]}, OWN, "has 2, and the overlay has no value set", id="set in one only"),
        pytest.param(OWN | {"depth": [2]}, OWN | {"depth": ["auto"]}, "2.0, and the overlay has auto", id="a word"),
        pytest.param({"beta": [1.00001]}, {}, "has 1.00001, and the overlay has 1.0.", id="nearly equal"),
        pytest.param(
            OWN | {"environment": CODE}, OWN | {"environment": {"source of Own": "sha256:2"}}, "code of Own", id="code"
        ),
        pytest.param(
            OWN | {"environment": CODE | {"parameters of Own": "a=1, b=2"}},
            OWN | {"environment": CODE | {"parameters of Own": "a=1, b=3"}},
            "fixed parameters of Own. This experiment has b=2, and the overlay has b=3.",
            id="fixed parameters",
        ),
    ],
)
def test_the_one_difference_is_named(ours, theirs, words):
    (sentence,) = overlay_words.differences(drawn(made_up("a", **ours), made_up("b", **theirs)))
    assert words in sentence


@pytest.mark.parametrize(
    "theirs",
    [
        pytest.param({"outlier_kind": "far"}, id="a kind of outliers with none planted"),
        pytest.param({"theta": 0}, id="theta without a pool"),
        pytest.param({"k": [3, 4]}, id="values that are not chosen"),
        pytest.param({"environment": {"source of Own": "sha256:2"}}, id="code that is not drawn"),
    ],
)
def test_what_has_no_bearing_on_the_drawn_fits_is_no_difference(theirs):
    assert drawn(made_up("a", environment=CODE), made_up("b", **theirs), k=3).differences == []


@pytest.mark.slow
def test_two_real_runs_differ_in_the_parameters_that_their_estimators_came_with():
    for name, eps in (("near", 0.3), ("far", 0.9)):
        kmexp.run(name=name, dataset="iris", algorithms=[DBSCAN(eps, min_samples=4)], sizes="all", repeats=1)
    runs = [stored.named("near"), stored.named("far")]
    fits = overlay.side_by_side({run.name: fits_table(run) for run in runs})
    assert overlay_words.differences(overlay.draw(runs, fits, View(MEASURE, "n_rows"))) == [
        "They differ in the fixed parameters of DBSCAN. This experiment has eps=0.3, and the overlay has eps=0.9."
    ]


def test_the_largest_sizes_differ_in_rows():
    drawing = drawn(made_up("a", sizes=[4000]), made_up("b", sizes=[200, 500]), x="k", n_rows=choices.LARGEST)
    assert "They differ in rows. This experiment has 4,000, and the overlay has 500." in said(drawing)


def test_a_run_that_lacks_the_axis_is_not_drawn_along_it():
    drawing = drawn(made_up("a", beta=[1, 2]), made_up("b", algorithms=["standard"]), x="beta_multiple")
    assert said(drawing) == "“b” is not drawn, because it has no value of β (× auto)."


def test_panels_past_the_limit_are_named_without_an_overlay():
    drawing = drawn(made_up("a", k=[2, 3, 4, 5]), panel="k", most_panels=2)
    assert said(drawing) == "The panels for k = 4 and 5 are not drawn, because a chart holds at most 2 panels."


def test_failures_are_counted_once_at_the_chosen_settings():
    run = made_up("a", k=[2, 3], beta=[1, 2, 3], repeats=7, fails=[("standard", 2), ("improved", 3)])
    (paragraph,) = overlay_words.failures(drawn(run, x="beta_multiple", k=2))
    assert "standard" in paragraph
    assert " 7 " in paragraph
    assert "improved" not in paragraph


def test_the_overlay_stays_dashed_when_it_is_drawn_alone():
    table = drawn(made_up("z", k=[2]), made_up("a", k=[3]), k=3).table()
    names = [trace["name"] for trace in measure_chart(table, "n_rows", MEASURE).data if trace["name"]]
    assert names == ["standard · overlay", "improved · overlay"]


def test_the_default_choice_is_one_that_both_have():
    offer = choices.offer(both_of([made_up("a", k=[2, 3]), made_up("b", k=[3, 4])]), "k")
    assert offer == choices.Offer([2, 3, 4, choices.POOLED], 3)
