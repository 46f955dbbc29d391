"""Each view of the Results page, for sweeps of awkward shapes."""

import shutil
import tomllib

import pytest

import kmexp
from tests.helpers import by_label, checked, opened
from tests.ui.pages import home_in, traces, words

pytestmark = pytest.mark.slow

SWEEPS = {
    "settings that some algorithms ignore": {
        "k": [2, 3],
        "beta": [1, 2],
        "init": ["random", "grow"],
        "algorithms": ["standard", "improved", "robust", "sklearn"],
    },
    "one fit of one cluster": {"k": 1, "algorithms": ["robust"], "repeats": 1},
    "several tables": {
        "features": ["rfm", "lines"],
        "scaling": ["none", "log"],
        "outliers": [0, 0.1],
        "sizes": 60,
        "algorithms": ["robust", "sklearn"],
    },
    "stop rules and searches": {"tol": [0, 0.1], "max_iter": [1, 50], "search": ["kdtree", "auto"], "sizes": 60},
}


@pytest.fixture(scope="module", params=SWEEPS.values(), ids=SWEEPS)
def finished_sweep(request, home_with_datasets, tmp_path_factory):
    """Its home, and its fits."""
    settings = {"dataset": "shop", "sizes": [60, 120], "k": 3, "repeats": 2} | request.param
    with home_in(shutil.copytree(home_with_datasets, tmp_path_factory.mktemp("sweep") / "home")) as folder:
        return folder, kmexp.run(**settings).fits


@pytest.fixture
def fits(finished_sweep, home, monkeypatch):
    folder, fits = finished_sweep
    monkeypatch.setenv("KMEXP_HOME", str(folder))
    return fits


def view(name):
    app = opened("Results", view=name)
    assert not app.error
    return app


def at_each_option(app, label):
    """The page with each option of a box chosen in turn."""
    options = by_label(app.selectbox, label).options
    for index in range(len(options)):
        if index != by_label(app.selectbox, label).index:
            checked(by_label(app.selectbox, label).select_index(index).run())
        assert not app.error
        yield app


def algorithms_drawn(app):
    return {trace["name"] for trace in traces(app) if trace.get("name")}


def test_overview_draws_every_algorithm(fits):
    assert algorithms_drawn(view("Overview")) == set(fits["algorithm"])


def test_explore_draws_what_its_table_holds_against_each_setting(fits):
    app = view("Explore")
    for label in ("Against", "One panel per"):
        for _ in at_each_option(app, label):
            assert algorithms_drawn(app) == set(app.dataframe[0].value["algorithm"])


def test_the_heat_map_has_a_cell_for_each_row_of_its_table(fits):
    app = view("Heat map")
    if fits["algorithm"].nunique() == 1:
        assert words(app.info) == "A heat map needs two algorithms."
        return
    for _ in at_each_option(app, "Across"):
        [heat_map] = traces(app)
        assert len(heat_map["x"]) * len(heat_map["y"]) == len(app.dataframe[0].value)


def test_one_fit_lists_a_centre_for_each_cluster(fits):
    centres = view("One fit").dataframe[0].value
    assert len(centres) == fits["k"].min()


def test_the_table_lists_every_fit(fits):
    assert view("Table").dataframe[0].value["fit"].tolist() == fits["fit"].tolist()


def test_the_spec_names_the_algorithms_that_ran(fits):
    spec = tomllib.loads(view("Spec").code[0].value)
    assert set(spec["algorithms"]) == set(fits["algorithm"])
