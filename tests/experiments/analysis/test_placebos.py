"""A placebo must not win. See placebos.py for the cases, and for running them more often."""

import pytest
from scipy import stats

from tests.experiments.analysis import placebos
from tests.experiments.analysis.placebos import calls_mine_better, claims_anything, coverage, share_of_experiments

pytestmark = pytest.mark.slow

RUNS = 50
# A rate of 5% gives more false claims than this in one set of runs out of a hundred.
MOST_FALSE = stats.binom.ppf(0.99, RUNS, 0.05) / RUNS


@pytest.mark.parametrize("name", placebos.NULLS)
def test_where_nothing_differs_a_claim_is_rare(name):
    assert share_of_experiments(placebos.NULLS[name], claims_anything, RUNS) <= MOST_FALSE


@pytest.mark.parametrize("name", placebos.LOSERS)
def test_a_loser_is_rarely_called_better(name):
    assert share_of_experiments(placebos.LOSERS[name], calls_mine_better, RUNS) <= MOST_FALSE


@pytest.mark.parametrize("repeats", [30, 120])
@pytest.mark.parametrize("name", placebos.KNOWN_EFFECTS)
def test_quoted_intervals_cover_the_truth(name, repeats):
    assert coverage(name, RUNS, repeats) >= 0.93


@pytest.mark.parametrize("name", placebos.REAL)
def test_a_real_effect_is_found(name):
    assert share_of_experiments(placebos.REAL[name], calls_mine_better, 10) >= 0.8
