"""How often each algorithm gives every true cluster exactly one centre (centroid index 0).

With no folder it uses generated sets. A folder holds pairs NAME.data[.gz] and NAME.labels0[.gz], in which label 0
marks noise; each is run clean and with 5% far uniform noise.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.cluster

from benchmarks.hard_sets import HARD_SETS
from benchmarks.tables import print_machine, print_table
from kmexp import ExpKMeans, RobustKMeans
from kmexp.base.arrays import Floats
from kmexp.datasets.generated import Blobs
from kmexp.datasets.scaling import fit_scaling
from kmexp.experiments.design.outliers import OUTLIER_KINDS, plant
from kmexp.methods.clusterings import centroid_index

NOISE_SHARE = 0.05
CONTENDERS: dict[str, Callable[[int, int], Any]] = {
    "robust": lambda k, seed: RobustKMeans(k, random_state=seed),
    "improved, 10 restarts": lambda k, seed: ExpKMeans(k, n_init=10, random_state=seed),
    "sklearn, 10 restarts": lambda k, seed: sklearn.cluster.KMeans(k, n_init=10, random_state=seed),
}
SHAPES = {
    "even": Blobs(k=0, columns=0, rows=200, separation=8),
    "overlapping": Blobs(k=0, columns=0, rows=200, separation=3.5),
    "uneven sizes": Blobs(k=0, columns=0, rows=400, separation=10, size_ratio=30),
    "uneven widths": Blobs(k=0, columns=0, rows=200, separation=14, size_ratio=3, width_ratio=6),
}

Case = tuple[str, Floats, Floats, int]  # the table row that it counts for, the data, the true centres, the seed


def _case(label: str, rows: Floats, truth: Any, noise: str, seed: int) -> Case:
    centres = np.array([rows[truth == cluster].mean(axis=0) for cluster in np.unique(truth[truth > 0])])
    share = 0 if noise == "clean" else NOISE_SHARE
    return (
        f"{label}, {noise}",
        plant(rows, share, noise, fit_scaling(rows, "none"), np.random.default_rng(seed)),
        centres,
        seed,
    )


def generated_cases(seeds: int) -> Iterator[Case]:
    for (name, shape), noise, columns, seed in product(
        SHAPES.items(), ["clean", *OUTLIER_KINDS], (2, 5, 10, 20), range(seeds)
    ):
        k = (3, 5, 8, 12, 20)[seed % 5]
        rows, truth = replace(shape, k=k, columns=columns, rows=k * shape.rows).draw(
            np.random.default_rng([seed, columns])
        )
        yield _case(name, rows, truth + 1, noise, seed)


def hard_cases(seeds: range) -> Iterator[Case]:
    for (name, draw), seed in product(HARD_SETS.items(), seeds):
        yield name, *draw(np.random.default_rng(seed)), seed


def labelled_cases(folder: Path, names: list[str], seeds: int) -> Iterator[Case]:
    for path in sorted(folder.glob("*.data*")):
        if (name := path.name.split(".data")[0]) in (names or [name]):
            rows, truth = np.loadtxt(path, ndmin=2), np.loadtxt(path.with_name(path.name.replace(".data", ".labels0")))
            yield from (
                _case(name, rows, truth, noise, seed) for noise in ("clean", "uniform") for seed in range(seeds)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("names", nargs="*", help="only these sets of the folder")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--hard", type=int, metavar="FIRST_SEED", help="use the hard generated sets")
    given = parser.parse_args()
    for build in CONTENDERS.values():
        build(3, 0).fit(np.random.default_rng(0).random((500, 2)))  # compiles, outside the timer
    found: dict[str, list[list[bool]]] = defaultdict(list)
    seconds = dict.fromkeys(CONTENDERS, 0.0)
    cases = (
        generated_cases(given.seeds) if given.hard is None else hard_cases(range(given.hard, given.hard + given.seeds))
    )
    for label, rows, centres, seed in labelled_cases(given.folder, given.names, given.seeds) if given.folder else cases:
        found[label].append([])
        for name, build in CONTENDERS.items():
            time.sleep(0.02)  # lets the previous library's threads stop spinning
            began = time.perf_counter()
            model = build(len(centres), seed).fit(rows)
            seconds[name] += time.perf_counter() - began
            found[label][-1].append(centroid_index(model.cluster_centers_, centres) == 0)
    if not found:
        parser.error(f"{given.folder} holds no matching NAME.data and NAME.labels0 files")
    found["**All**"] = [run for runs in found.values() for run in runs]
    table = [[label, *(f"{hits}/{len(runs)}" for hits in np.sum(runs, axis=0))] for label, runs in found.items()]
    print_machine()
    print_table(["Set", *CONTENDERS], [*table, ["Total time", *(f"{total:.1f} s" for total in seconds.values())]])


if __name__ == "__main__":
    main()
