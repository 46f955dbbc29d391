"""Tables of fits whose truth is known."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd

SIZES = (1000, 3000, 10_000, 30_000, 100_000)
SETTINGS = ["dataset", "n_rows", "k"]


def grid(algorithms=("standard", "mine"), datasets=1, sizes=(1000,), ks=(8,), repeats=30, betas=None):
    """Fits with no figures yet. `betas` gives the values that an algorithm is swept over, by its name."""
    variants = tuple((name, beta) for name in algorithms for beta in (betas or {}).get(name, [np.nan]))
    return _grid(variants, datasets, tuple(sizes), tuple(ks), repeats).copy()


@cache
def _grid(variants, datasets, sizes, ks, repeats):
    places = product([f"d{number}" for number in range(datasets)], sizes, ks, range(repeats), variants)
    rows = [
        (data, "columns", size, 0.0, k, name, "random", "auto", beta, 1e-4, repeat)
        for data, size, k, repeat, (name, beta) in places
    ]
    columns = "dataset features n_rows outliers k algorithm init search beta_multiple tol repeat"
    fits = pd.DataFrame(rows, columns=columns.split()).reset_index(names="fit")
    return fits.assign(converged=True, error=pd.Series(dtype="str"))


def shared(fits, by, draw):
    """One draw for each group of fits."""
    groups = fits.groupby(by, dropna=False).ngroup().to_numpy()
    return draw(groups.max() + 1)[groups]


def is_mine(fits):
    return fits["algorithm"] == "mine"


def measured(fits, rng, time=1.0, silhouette=0.0, noise=0.05):
    """`time` and `silhouette` are the true ratio and difference of `mine`, or functions of the fits that give them."""
    time, silhouette = (truth(fits) if callable(truth) else truth for truth in (time, silhouette))
    luck = shared(fits, [*SETTINGS, "repeat"], lambda count: rng.lognormal(0, 1, count))  # larger than any effect
    mood = shared(fits, ["algorithm", "repeat"], lambda count: rng.lognormal(0, noise / 2, count))  # of nested slices
    return fits.assign(
        runtime_s=np.where(is_mine(fits), time, 1) * fits["n_rows"] * luck * mood * rng.lognormal(0, noise, len(fits)),
        silhouette=0.3 + np.where(is_mine(fits), silhouette, 0) + rng.normal(0, noise / 10, len(fits)),
    )


def made_up(time=1.0, silhouette=0.0, noise=0.05, seed=0, sizes=SIZES, **design):
    return measured(grid(sizes=sizes, **design), np.random.default_rng(seed), time, silhouette, noise)


def failing(fits, which, reason="RuntimeError: gave up"):
    figures = [name for name in ("runtime_s", "iterations", "silhouette", "adjusted_rand") if name in fits]
    fits = fits.copy()
    fits.loc[which, figures] = np.nan
    fits.loc[which, "error"] = reason
    return fits
