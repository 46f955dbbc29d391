"""Each view of the Segments page."""

from urllib.parse import urlencode

import pytest

from kmexp.datasets import library
from tests.helpers import opened
from tests.ui.pages import figure, traces, words

pytestmark = pytest.mark.slow

FORMS = {
    "customers, with k suggested": {"features": "rfm", "max_k": 5},
    "the pool of six months": {"features": "pool", "k": 3, "months": 6, "max_k": 5},
    "baskets in one segment": {"features": "basket-mix", "k": 1, "max_k": 5},
}


@pytest.fixture(params=FORMS.values(), ids=FORMS)
def form(request, home_with_datasets, home, monkeypatch):
    monkeypatch.setenv("KMEXP_HOME", str(home_with_datasets))  # and no copy, so that the views share their segments
    return {"dataset": library.id_of("shop")} | request.param


def view(form, name):
    app = opened("Segments", dataset="shop", made=urlencode(form), view=name)
    assert not app.error
    assert app.subheader[0].value.startswith(f"{len(names(app))} segment")
    return app


def names(app):
    return [box.value for box in app.text_input if box.label.startswith("Name of segment")]


def row_labels(app):
    return figure(app)["layout"]["yaxis"]["ticktext"]


def tabs(app):
    return [tab.label for tab in app.tabs]


def test_profiles_have_a_row_for_each_segment_and_one_for_all(form):
    app = view(form, "Profiles")
    assert row_labels(app)[:-1] == names(app)
    assert row_labels(app)[-1].startswith("All ")


def test_rules_are_listed_under_the_names_of_the_segments(form):
    app = view(form, "Rules")
    for name in names(app):
        assert f"· {name}" in words(app.markdown)


def test_movement_needs_customers_and_a_number_of_months(form):
    app = view(form, "Movement")
    if form["features"] == "basket-mix":
        assert "Movement" not in tabs(app)
    elif "months" in form:
        assert traces(app)[0]["type"] == "sankey"
    else:
        assert "fill in Months" in words(app.info)


def test_the_map_has_silhouettes_if_there_are_several_segments(form):
    app = view(form, "Map")
    assert len(app.get("plotly_chart")) == (1 if form.get("k") == 1 else 2)


def test_choosing_k_charts_what_it_measured(form):
    app = view(form, "Choosing k")
    assert "Stability is" in words(app.caption)
    assert traces(app)


def test_as_many_outliers_are_listed_as_are_counted(form):
    app = view(form, "Outliers")
    listed = len(app.dataframe[0].value) if app.dataframe else 0
    assert f"**{listed}** of the" in words(app.markdown)


def test_the_overlap_has_a_row_for_each_segment(form):
    app = view(form, "Overlap")
    assert row_labels(app) == names(app)


def test_recommendations_are_for_customers_and_are_tested_against_popularity(form):
    app = view(form, "Recommendations")
    if form["features"] == "basket-mix":
        assert "Recommendations" not in tabs(app)
    else:
        assert "popularity" in app.dataframe[0].value["ranking"].tolist()
