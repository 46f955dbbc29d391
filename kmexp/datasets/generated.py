"""Generated datasets, whose true clusters are known."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from kmexp.base import sql
from kmexp.base.arrays import Floats, Indices
from kmexp.base.home import scratch_path
from kmexp.base.messages import Message
from kmexp.datasets.catalogue import About

Labelled = tuple[Floats, Indices]  # rows and their true clusters


class Shape(Protocol):
    @property
    def description(self) -> str: ...

    def draw(self, rng: np.random.Generator) -> Labelled: ...


@dataclass(frozen=True)
class Blobs:
    """Round Gaussian clusters."""

    k: int
    columns: int
    rows: int
    separation: float  # between the two closest centres, in standard deviations
    size_ratio: float = 1.0  # of the largest cluster to the smallest
    width_ratio: float = 1.0

    @property
    def description(self) -> str:
        return f"{self.k} Gaussian clusters, at least {self.separation:g} standard deviations apart"

    def draw(self, rng: np.random.Generator) -> Labelled:
        centres = rng.random((3 * self.k, self.columns))
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
        np.fill_diagonal(gaps, np.inf)
        while len(centres) > self.k:  # thinning the crowded ones leaves many pairs near the stated separation
            keep = np.arange(len(centres)) != gaps.min(axis=1).argmin()
            centres = centres[keep]
            gaps = gaps[keep][:, keep]
        shares = np.geomspace(1, self.size_ratio, self.k)
        widths = rng.permutation(np.geomspace(self.width_ratio**-0.5, self.width_ratio**0.5, self.k))
        row_places = (np.arange(self.rows) + 0.5) / self.rows
        truth = np.searchsorted(np.cumsum(shares / shares.sum()), row_places)
        noise = self._scatter(truth, rng) * widths[truth, None]
        return centres[truth] * self.separation / gaps.min() + noise, truth

    def _scatter(self, truth: Indices, rng: np.random.Generator) -> Floats:
        """Each row's offset from its centre."""
        return rng.standard_normal((self.rows, self.columns))


GENERATED = {
    "blobs": Blobs(k=8, columns=4, rows=20_000, separation=8),
    "blobs-overlapping": Blobs(k=8, columns=4, rows=20_000, separation=3.5),
    "blobs-uneven": Blobs(k=8, columns=4, rows=20_000, separation=12, size_ratio=20, width_ratio=3),
}


def write_generated(shape: Shape, seed: int = 0) -> Path:
    values, truth = shape.draw(np.random.default_rng(seed))
    about = About(
        layout="table",
        totals={"rows": len(values), "rejected_rows": 0},
        numeric_columns=[f"x{column + 1}" for column in range(values.shape[1])],
        notes=[Message(f"Generated: {shape.description}.")],
        has_truth=True,
    )
    return write_labelled(values, truth, about)


def write_labelled(values: Floats, truth: Indices, about: About) -> Path:
    columns = {f"v{place}": column for place, column in enumerate(values.T.copy())}
    table = pa.table(columns | {"line": np.arange(1, len(values) + 1), "truth": truth})
    path = scratch_path(".duckdb")
    with sql.connect(path, write=True) as connection:
        connection.register("labelled", table)
        label = ", truth::VARCHAR AS label" if "label" in about.roles else ""
        connection.execute(f"CREATE TABLE lines AS SELECT *, line::VARCHAR AS id{label} FROM labelled")
        connection.execute("CREATE TABLE rejected (line BIGINT, reason VARCHAR, text VARCHAR)")
        about.write(connection)
    return path
