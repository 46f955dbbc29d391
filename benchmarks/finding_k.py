"""How often the suggested k is the true one, and how often data with no clusters is said to have none."""

import argparse
from collections.abc import Callable

import numpy as np

from benchmarks.hard_sets import HARD_SETS, Generator, separated
from benchmarks.tables import print_table
from kmexp.clustering.compiling import Floats
from kmexp.datasets.scaling import fit_scaling
from kmexp.segments.choosing import advise

CLUSTERED = {
    "3 to 12 clusters": separated,
    "3 to 40 clusters": lambda rng: separated(rng, most=40),
    **{name: draw for name, draw in HARD_SETS.items() if name not in ("far clumps of errors", "a sentinel of 9999")},
}
UNCLUSTERED: dict[str, Callable[[Generator, tuple[int, int]], Floats]] = {
    "uniform": lambda rng, shape: rng.random(shape),
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "counts": lambda rng, shape: rng.poisson(3, shape).astype(float),
}


def suggested(rows: Floats, scaling: str = "standard") -> int | None:
    """None for "no clear clusters"."""
    advice = advise(fit_scaling(rows, scaling).apply(rows.copy()))
    return advice.k if advice.clear else None


def unclustered(kind: str, seed: int) -> Floats:
    rng = np.random.default_rng(seed)
    return UNCLUSTERED[kind](rng, (int(rng.choice([100, 300, 1000, 5000])), int(rng.choice([1, 2, 2, 3, 5, 10, 40]))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--seeds", type=int, default=10)
    given = parser.parse_args()
    seeds, table = range(given.first, given.first + given.seeds), []
    for name, draw in CLUSTERED.items():
        sets = (draw(np.random.default_rng(seed)) for seed in seeds)
        table.append([name, sum(suggested(rows) == len(true) for rows, true in sets)])
    for name in UNCLUSTERED:
        table.append([f"no clusters: {name}", sum(suggested(unclustered(name, seed)) is None for seed in seeds)])
    print_table(["Set", f"Right, of {given.seeds}"], table)


if __name__ == "__main__":
    main()
