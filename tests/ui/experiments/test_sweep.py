"""The Sweep page's presets, and its count of fits."""

import re

import pytest

from kmexp.experiments.design.presets import PRESETS
from tests.helpers import opened
from tests.ui.pages import press, type_in, words

pytestmark = pytest.mark.usefixtures("datasets")


def fits_counted(app):
    return int(re.search(r"(\d+) fits\** will run", words(app.markdown))[1])


@pytest.mark.slow
def test_presets_fill_the_form_and_count_their_fits():
    app = opened("Sweep")
    assert {name: fits_counted(press(app, name)) for name in PRESETS} == {
        "The paper's experiment": 480,
        "Which k?": 220,
        "How much does β matter?": 600,
        "Resistance to outliers": 750,
        "Which algorithm is best?": 960,
        "How does time grow?": 240,
        "The paper's whole procedure": 60,
    }


@pytest.mark.parametrize(
    ("k", "message"),
    [
        pytest.param("1..90000", "above the limit", id="too many fits"),
        pytest.param("200000", "is more than the", id="more clusters than rows"),
    ],
)
def test_a_sweep_that_cannot_run_is_refused_as_it_is_typed(k, message):
    app = type_in(opened("Sweep", dataset="iris"), "Clusters (k)", k)
    assert message in words(app.error)
