"""Generated datasets, whose true clusters are known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kmexp.base import sql
from kmexp.base.home import scratch_path
from kmexp.base.messages import Message
from kmexp.datasets.catalogue import About


@dataclass(frozen=True)
class Blobs:
    """Round Gaussian clusters."""

    k: int
    columns: int
    rows: int
    separation: float  # between the two closest centres, in standard deviations
    size_ratio: float = 1.0  # of the largest cluster to the smallest
    width_ratio: float = 1.0

    def draw(self, rng: np.random.Generator) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Rows and their true clusters."""
        centres = rng.random((3 * self.k, self.columns))
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag(np.full(len(centres), np.inf))
        while len(centres) > self.k:  # thinning the crowded ones leaves many pairs near the stated separation
            keep = np.arange(len(centres)) != gaps.min(axis=1).argmin()
            centres, gaps = centres[keep], gaps[keep][:, keep]
        shares = np.geomspace(1, self.size_ratio, self.k)
        widths = rng.permutation(np.geomspace(self.width_ratio**-0.5, self.width_ratio**0.5, self.k))
        truth = np.searchsorted(np.cumsum(shares / shares.sum()), (np.arange(self.rows) + 0.5) / self.rows)
        noise = rng.standard_normal((self.rows, self.columns)) * widths[truth, None]
        return centres[truth] * self.separation / gaps.min() + noise, truth


GENERATED = {
    "blobs": Blobs(k=8, columns=4, rows=20_000, separation=8),
    "blobs-overlapping": Blobs(k=8, columns=4, rows=20_000, separation=3.5),
    "blobs-uneven": Blobs(k=8, columns=4, rows=20_000, separation=12, size_ratio=20, width_ratio=3),
}


def write_generated(blobs: Blobs) -> Path:
    values, truth = blobs.draw(np.random.default_rng(0))
    note = f"Generated: {blobs.k} Gaussian clusters, at least {blobs.separation:g} standard deviations apart."
    about = About(
        layout="table",
        totals={"rows": blobs.rows, "rejected_rows": 0},
        numeric_columns=[f"x{column + 1}" for column in range(blobs.columns)],
        notes=[Message(note)],
        has_truth=True,
    )
    return write_labelled(values, truth, about)


def write_labelled(values: NDArray[np.float64], truth: NDArray[np.int64], about: About) -> Path:
    columns = {f"v{place}": column for place, column in enumerate(values.T.copy())}
    table = pa.table(columns | {"line": np.arange(1, len(values) + 1), "truth": truth})
    path = scratch_path(".duckdb")
    with sql.connect(path, write=True) as connection:
        connection.register("labelled", table)
        connection.execute("CREATE TABLE lines AS SELECT *, line::VARCHAR AS id FROM labelled")
        connection.execute("CREATE TABLE rejected (line BIGINT, reason VARCHAR, text VARCHAR)")
        about.write(connection)
    return path
