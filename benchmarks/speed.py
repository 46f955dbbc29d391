"""Whole fits against other libraries: the same float64 rows, start, iterations and threads, interleaved."""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import sklearn.cluster
from scipy.cluster.vq import kmeans2
from threadpoolctl import threadpool_limits

from benchmarks.tables import print_machine, print_table
from kmexp import ExpKMeans, KMeans
from kmexp.base.arrays import Floats
from kmexp.clustering.losses import SquaredLoss
from kmexp.clustering.machinery.threads import thread_count
from kmexp.clustering.rows import Rows
from kmexp.clustering.starts import random_start
from kmexp.datasets import library
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.design.tables import scaled_table

WORKLOADS = [("basket-mix", 8), ("basket-mix", 64), ("basket-size", 8), ("lines", 8), ("pool", 8)]
MOST_ITERATIONS = 100
OURS, BOUNDED, LLOYD, ELKAN = "KMeans", "ExpKMeans", "sklearn Lloyd", "sklearn Elkan"

Fit = Callable[[Floats, Floats, int], tuple[Floats, int]]  # rows, start, iterations → centres, iterations run


def _estimator(build: Callable[..., object], **options: object) -> Fit:
    def fit(rows: Floats, start: Floats, iterations: int) -> tuple[Floats, int]:
        model = build(len(start), init=start, n_init=1, max_iter=iterations, tol=0, **options).fit(rows)  # type: ignore[attr-defined]
        return model.cluster_centers_, model.n_iter_

    return fit


def _scipy(rows: Floats, start: Floats, iterations: int) -> tuple[Floats, int]:
    return kmeans2(rows, start.copy(), iterations, minit="matrix")[0], iterations


def _faiss(rows: Floats, start: Floats, iterations: int) -> tuple[Floats, int]:
    import faiss

    model: Any = faiss.Kmeans(rows.shape[1], len(start), niter=iterations, max_points_per_centroid=len(rows))
    model.train(rows.astype(np.float32), init_centroids=start.astype(np.float32))
    return model.centroids.astype(float), len(model.iteration_stats)


def contenders() -> dict[str, Fit]:
    fits = {
        OURS: _estimator(KMeans),
        BOUNDED: _estimator(ExpKMeans),
        LLOYD: _estimator(sklearn.cluster.KMeans, algorithm="lloyd"),
        ELKAN: _estimator(sklearn.cluster.KMeans, algorithm="elkan"),
        "SciPy": _scipy,
    }
    if find_spec("faiss"):
        fits["faiss"] = _faiss
    if find_spec("sklearnex"):
        from sklearnex.cluster import KMeans as IntelKMeans

        fits["intelex"] = _estimator(IntelKMeans)
    return fits


def measure(rows: Floats, k: int, rounds: int) -> tuple[dict[str, float], dict[str, int], dict[str, float]]:
    """Each contender's median seconds, its iterations, and its inertia."""
    start = random_start(Rows(rows), k, SquaredLoss(), np.random.default_rng(0))
    iterations = _estimator(KMeans)(rows, start, MOST_ITERATIONS)[1]
    fits = contenders()
    warm = {name: fit(rows, start, iterations) for name, fit in fits.items()}
    seconds: dict[str, list[float]] = {name: [] for name in fits}
    for turn in range(rounds):
        for name in list(fits)[:: -1 if turn % 2 else 1]:
            time.sleep(0.15)  # lets the previous library's threads stop spinning
            began = time.perf_counter()
            fits[name](rows, start, iterations)
            seconds[name].append(time.perf_counter() - began)
    inertia = {name: _inertia(rows, centres) for name, (centres, _) in warm.items()}
    return (
        {name: statistics.median(times) for name, times in seconds.items()},
        {n: w[1] for n, w in warm.items()},
        inertia,
    )


def _inertia(rows: Floats, centres: Floats) -> float:
    nearest = np.full(len(rows), np.inf)
    for centre in centres:
        np.minimum(nearest, ((rows - centre) ** 2).sum(axis=1), out=nearest)
    return float(nearest.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    warnings.simplefilter("ignore")
    threadpool_limits(thread_count())
    print_machine()
    dataset, peers = (
        library.open_dataset(library.SUPERMARKET),
        [name for name in contenders() if name not in (OURS, BOUNDED)],
    )
    whole, per_pass, speed_ups, pass_speed_ups = [], [], [], []
    for features, k in WORKLOADS:
        table = scaled_table(dataset, Spec(theta=0.0), features, "default")
        rows = table.draw(table.rows, 0, None).values
        seconds, iterations, inertia = measure(rows, k, rounds)
        label = f"`{features}` {len(rows):,} × {rows.shape[1]}, k = {k}"
        speed_ups.append(min(seconds[LLOYD], seconds[ELKAN]) / seconds[OURS])
        cells = [
            f"{seconds[name] * 1e3:,.1f}" + "*" * (abs(inertia[name] / inertia[OURS] - 1) > 1e-9)
            for name in (OURS, *peers)
        ]
        whole.append([label, iterations[OURS], *cells, f"**{speed_ups[-1]:.1f}×**"])
        each = {name: seconds[name] / iterations[name] * 1e3 for name in (BOUNDED, LLOYD, ELKAN)}
        pass_speed_ups.append(min(each[LLOYD], each[ELKAN]) / each[BOUNDED])
        per_pass.append(
            [label, f"{each[BOUNDED]:.2f}", f"{min(each[LLOYD], each[ELKAN]):.2f}", f"**{pass_speed_ups[-1]:.1f}×**"]
        )
    print(
        f"Milliseconds per fit, median of {rounds}. A star marks an inertia that differs from ours by more than 1e-9.\n"
    )
    print_table(["Workload", "Iterations", OURS, *peers, "Against the faster sklearn"], whole)
    print(
        f"Geometric mean: {statistics.geometric_mean(speed_ups):.1f}×\n\nMilliseconds per iteration, set-up included.\n"
    )
    print_table(["Workload", BOUNDED, "The faster sklearn", "Speed-up"], per_pass)
    print(f"Geometric mean: {statistics.geometric_mean(pass_speed_ups):.1f}×")


if __name__ == "__main__":
    main()
