"""The axes on which the heat map opens."""

import pytest

import kmexp
from tests.helpers import opened
from tests.ui.pages import traces

pytestmark = pytest.mark.usefixtures("datasets")

DATASETS = ["blobs", "iris"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "across"),
    [
        pytest.param({"k": "true", "sizes": "all"}, ["improved"], id="each with its own k and rows"),
        pytest.param({"k": "true", "sizes": [100, "all"]}, ["improved"], id="one size in common"),
        pytest.param({"k": [2, 3], "sizes": "all"}, ["2", "3"], id="a sweep over k"),
    ],
)
def test_the_map_of_several_datasets_opens_with_every_cell_filled(settings, across):
    kmexp.run(dataset=DATASETS, repeats=2, **settings)
    app = opened("Results", view="Heat map")
    [heat_map] = traces(app)
    assert heat_map["y"] == DATASETS
    assert heat_map["x"] == across
    assert len(app.dataframe[0].value) == len(DATASETS) * len(across)
