"""Choosing β, which the paper leaves open."""

import numpy as np

from kmexp.clustering.losses.squared import cluster_means
from kmexp.clustering.rows import Rows
from kmexp.clustering.seeding import distances_to


def auto_beta(rows: Rows) -> float:
    """1 / median‖x − m‖², over the rows that are not at the coordinate-wise median m."""
    return 1 / (rows.median_squared_radius or 1.0)


def variance_beta(rows: Rows) -> float:
    """1 / mean‖x − x̄‖². One wild row can shrink it a thousandfold."""
    weights = rows.weights if rows.weights.size else None
    mean = cluster_means(rows, rows.points(np.zeros(1, np.int64)), np.zeros(rows.count, np.int32))[0]
    return 1 / (float(np.average(distances_to(rows, mean), weights=weights)) or 1.0)


BETA_RULES = {"auto": auto_beta, "variance": variance_beta}
