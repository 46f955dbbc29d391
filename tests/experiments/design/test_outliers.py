import numpy as np
import pytest

from kmexp.datasets.scaling import fit_scaling
from kmexp.experiments.design.outliers import OUTLIER_KINDS, plant

RAW = np.random.default_rng(0).uniform(1, 2, (200, 3))
SCALING = fit_scaling(RAW, "log-standard")


@pytest.mark.parametrize("kind", OUTLIER_KINDS)
def test_planting_adds_far_rows_and_changes_none(kind):
    rows = SCALING.apply(RAW.copy())
    planted = plant(rows, 0.05, kind, SCALING, np.random.default_rng(0))
    assert len(planted) == 210
    assert (planted[:200] == rows).all()
    assert np.abs(planted[200:]).max() > 2 * np.abs(rows).max()


def test_a_slipped_decimal_makes_one_value_of_a_row_too_large():
    planted = plant(SCALING.apply(RAW.copy()), 0.05, "slipped-decimal", SCALING, np.random.default_rng(0))
    too_large = SCALING.invert(planted[200:]) >= 10
    assert too_large.sum(axis=1).tolist() == [1] * 10
