"""Every call against scikit-learn in the same precision, on shapes drawn at random."""

import argparse
import math
import secrets
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import sklearn.cluster

from benchmarks.tables import print_machine, print_table
from kmexp import ExpKMeans, KMeans
from kmexp.base.arrays import Reals

ITERATIONS = 40
MOST_WORK = 1e9  # rows × columns × k, above which a shape is drawn again, to keep a run to minutes
CALLS = ("fit", "k-means++", "predict", "transform", "Exp iteration", "Exp k-means++")
HAS_INTELEX = find_spec("sklearnex") is not None


def draw_case(rng: np.random.Generator, precision: type) -> tuple[Reals, int, str]:
    """Sizes are log-uniform. The rows are overlapping blobs, skewed values, or noise with no structure at all."""

    def between(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    count, width, k = between(700, 200_000), between(2, 600), between(5, 300)
    if count * width * k > MOST_WORK or count < 5 * k:
        return draw_case(rng, precision)
    kind, rows = str(rng.choice(["blobs", "skewed", "noise"])), rng.standard_normal((count, width))
    if kind == "blobs":
        rows += rng.normal(scale=max(0.5, 4 / width**0.5), size=(k, width))[rng.integers(k, size=count)]
    elif kind == "skewed":
        rows = np.exp((rows + rng.standard_normal((count, 2)) @ rng.standard_normal((2, width))) / 3)
    return rows.astype(precision), k, kind


def race(rounds: int, *calls: Callable[[], object]) -> list[float]:
    """The shortest time of each. They take turns, in bursts, so that none runs beside another's spinning threads."""
    best = [math.inf] * len(calls)
    for _ in range(rounds):
        for number, call in enumerate(calls):
            time.sleep(0.12)
            until = time.perf_counter() + 0.03
            while (began := time.perf_counter()) < until:
                call()
                best[number] = min(best[number], time.perf_counter() - began)
    return best


def from_one_start(builders: Sequence[Any], rows: Reals, k: int) -> list[Any]:
    start = rows[np.random.default_rng(0).choice(len(rows), k, replace=False)]
    return [build(k, init=start, n_init=1, max_iter=ITERATIONS, tol=0) for build in builders]


def speed_up_over_intelex(rows: Reals, k: int, rounds: int) -> float:
    from sklearnex.cluster import KMeans as IntelKMeans

    models = from_one_start((IntelKMeans, KMeans), rows, k)
    theirs, ours = race(rounds, *(partial(model.fit, rows) for model in models))
    return theirs / ours


def speed_ups(rows: Reals, k: int, rounds: int) -> list[float]:
    builders: tuple[Any, ...] = (sklearn.cluster.KMeans, KMeans, ExpKMeans)
    given = from_one_start(builders, rows, k)
    seeded = [build(k, max_iter=1, random_state=0) for build in builders]

    def timed(models: list[Any], method: str) -> list[float]:
        return race(rounds, *(partial(getattr(model, method), rows) for model in models))

    fit, seeding = timed(given, "fit"), timed(seeded, "fit")
    predict, transform = timed(given[:2], "predict"), timed(given[:2], "transform")
    iteration = (fit[0] / given[0].n_iter_) / (fit[2] / given[2].n_iter_)
    standard = [times[0] / times[1] for times in (fit, seeding, predict, transform)]
    intelex = [speed_up_over_intelex(rows, k, rounds)] if HAS_INTELEX else []
    return [*standard, iteration, seeding[0] / seeding[2], *intelex]


def peers(rows: Reals, k: int) -> dict[str, Callable[[], object]]:
    """Default fits of 20 iterations, each from its own start. The optional ones are raced if they are installed."""
    fits: dict[str, Callable[[], object]] = {
        "KMeans": lambda: KMeans(k, max_iter=20, tol=0, random_state=0).fit(rows),
        "scikit-learn": lambda: sklearn.cluster.KMeans(k, max_iter=20, tol=0, random_state=0).fit(rows),
    }
    if find_spec("fastkmeanspp"):
        import fastkmeanspp

        fits["fastkmeanspp"] = lambda: fastkmeanspp.KMeans(k, n_iter=20, random_state=0).fit(rows)
    if find_spec("superkmeans"):
        from superkmeans import SuperKMeans

        options = {"iters": 20, "sampling_fraction": 1.0, "early_termination": False}
        fits["SuperKMeans"] = lambda: SuperKMeans(k, rows.shape[1], **options).train(rows)
    return fits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--shapes", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    rng, table, ratios = np.random.default_rng(0), [], []
    for precision in (np.float64, np.float32):
        speed_ups(rng.random((3000, 100)).astype(precision), 40, 1)
        ExpKMeans(2, np.array([[0.0], [1e3]]), beta=1.0).fit(rng.random((9, 1)).astype(precision))
        speed_ups(rng.random((300, 3)).astype(precision), 3, 1)
    rng = np.random.default_rng(options.seed)
    for number in range(options.shapes):
        rows, k, kind = draw_case(rng, (np.float64, np.float32)[number % 2])
        ratios.append(speed_ups(rows, k, options.rounds))
        table.append([f"{len(rows):,} × {rows.shape[1]}, k = {k}, {rows.dtype}, {kind}", *ratios[-1]])
    for name, summary in (("Geometric mean", statistics.geometric_mean), ("Worst", min)):
        table.append([f"**{name}**", *map(summary, zip(*ratios, strict=True))])
    print(f"Times as fast as scikit-learn. Seed {options.seed}.\n")
    header = ["Shape", *CALLS, *(["fit, against intelex"] if HAS_INTELEX else [])]
    print_table(header, ([row[0], *(f"{ratio:.1f}" for ratio in row[1:])] for row in table))
    fits = peers(rng.standard_normal((50_000, 128), np.float32), 50)
    print("Milliseconds for 20 iterations on 50,000 × 128 singles of noise, with k = 50.\n")
    print_table(list(fits), [[f"{seconds * 1e3:,.0f}" for seconds in race(options.rounds, *fits.values())]])


if __name__ == "__main__":
    main()
