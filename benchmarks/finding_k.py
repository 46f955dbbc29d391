"""How often the suggested k is the true one, and how often data with no clusters is said to have none."""

import argparse
from collections.abc import Callable

import numpy as np

from benchmarks.hard_sets import HARD_SETS, Generator, Set, separated
from benchmarks.tables import print_table
from kmexp.base.arrays import Floats
from kmexp.datasets.scaling import fit_scaling
from kmexp.segments.choosing import advise


def with_a_flag(rng: Generator) -> Set:
    rows, true = separated(rng, int(rng.integers(4, 11)), most=8)
    return np.column_stack([rows, rng.random(len(rows)) < rng.uniform(0.2, 0.5)]), true


def own_items(rng: Generator) -> Set:
    """Each group buys its own three items, and hardly ever the others."""
    true = 0.05 + 8 * np.eye(int(rng.integers(3, 13))).repeat(3, axis=1)
    return rng.poisson(true.repeat(200, axis=0)).astype(float), true


def _beside(steps: Callable[[Generator, int], Floats]) -> Callable[[Generator, tuple[int, int]], Floats]:
    """One hump, beside columns that have steps."""
    return lambda rng, shape: np.column_stack([steps(rng, shape[0]), rng.normal(size=(shape[0], shape[1] - 1))])


def _spend_or_none(rng: Generator, count: int) -> Floats:
    return np.log1p(rng.lognormal(5, 0.6, count) * (rng.random(count) < rng.uniform(0.3, 0.9)))


def _visits_and_spend(rng: Generator, count: int) -> Floats:
    visits = 1 + (rng.random(count) < rng.uniform(0.02, 0.4))
    spend = visits * rng.lognormal(3, rng.uniform(0.05, 0.5), count)
    return np.column_stack([np.log(visits), np.log(spend)])


def _months_times_fee(rng: Generator, count: int) -> Floats:
    months, fee = rng.integers(1, 61, count), rng.choice([10, 25, 60], count)
    return np.column_stack([months, fee, months * fee]).astype(float)


CLUSTERED = {
    "3 to 12 clusters": separated,
    "3 to 40 clusters": lambda rng: separated(rng, most=40),
    **{name: draw for name, draw in HARD_SETS.items() if name not in ("far clumps of errors", "a sentinel of 9999")},
    "clusters and a flag": with_a_flag,
    "groups with their own items": own_items,
}
UNCLUSTERED: dict[str, Callable[[Generator, tuple[int, int]], Floats]] = {
    "uniform": lambda rng, shape: rng.random(shape),
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "counts": lambda rng, shape: rng.poisson(3, shape).astype(float),
    "a flag": _beside(lambda rng, count: (rng.random(count) < rng.uniform(0.03, 0.5)).astype(float)),
    "a count of 0, 1 or 2": _beside(lambda rng, count: rng.binomial(2, 0.3, count).astype(float)),
    "a pile of zeros": _beside(_spend_or_none),
    "one visit or two": _beside(_visits_and_spend),
    "months × fee": _beside(_months_times_fee),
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
