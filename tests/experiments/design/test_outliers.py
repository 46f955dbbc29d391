import numpy as np
import pytest

from kmexp.datasets.scaling import fit_scaling
from kmexp.experiments.design.outliers import OUTLIER_KINDS, plant


@pytest.mark.parametrize("kind", OUTLIER_KINDS)
def test_planting_adds_rows_and_changes_none(kind):
    raw = np.random.default_rng(0).uniform(1, 2, (200, 3))
    scaling = fit_scaling(raw, "log-standard")
    rows = scaling.apply(raw.copy())
    planted = plant(rows, 0.05, kind, scaling, np.random.default_rng(0))
    assert len(planted) == 210
    assert (planted[:200] == rows).all()
    assert np.abs(planted[200:]).max() > 2 * np.abs(rows).max()
    if kind == "slipped-decimal":
        assert ((scaling.invert(planted[200:]) >= 10).sum(axis=1) == 1).all()
