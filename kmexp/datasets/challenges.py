"""Small generated datasets, each with one of the difficulties on which clustering methods are usually tried.

Stored experiments refer to them by name, so a released one never changes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.datasets.generated import Blobs, Labelled, Shape

ROWS = 2000
SEPARATION = 6  # round Gaussian clusters barely touch at this distance, so what is hard is the named difficulty


class UnequalWidths(Blobs):
    @property
    def description(self) -> str:
        return f"{self.k} Gaussian clusters, the widest {self.width_ratio:g} times as wide as the narrowest"


class Stretched(Blobs):
    ELONGATION = 6

    @property
    def description(self) -> str:
        return f"{self.k} Gaussian clusters, each {self.ELONGATION} times as long as wide, in its own direction"

    def _scatter(self, truth: NDArray[np.int64], rng: np.random.Generator) -> Floats:
        axes = np.geomspace(self.ELONGATION**-0.5, self.ELONGATION**0.5, self.columns)
        rotations = np.linalg.qr(rng.standard_normal((self.k, self.columns, self.columns))).Q
        offsets: Floats = np.einsum("rij,rj->ri", rotations[truth], super()._scatter(truth, rng) * axes)
        return offsets


class HeavyTailed(Blobs):
    DEGREES_OF_FREEDOM = 3

    @property
    def description(self) -> str:
        return f"{self.k} clusters with heavy tails (Student's t with {self.DEGREES_OF_FREEDOM} degrees of freedom)"

    def _scatter(self, truth: NDArray[np.int64], rng: np.random.Generator) -> Floats:
        return rng.standard_t(self.DEGREES_OF_FREEDOM, (self.rows, self.columns))


class Skewed(Blobs):
    @property
    def description(self) -> str:
        return f"{self.k} skewed clusters, exponential in every column"

    def _scatter(self, truth: NDArray[np.int64], rng: np.random.Generator) -> Floats:
        return rng.standard_exponential((self.rows, self.columns))


class AmongNoiseColumns(Blobs):
    NOISE_COLUMNS = 10

    @property
    def description(self) -> str:
        return f"{self.k} Gaussian clusters in {self.columns} columns, beside {self.NOISE_COLUMNS} columns of noise"

    def draw(self, rng: np.random.Generator) -> Labelled:
        values, truth = super().draw(rng)
        spread = values.std(axis=0).mean()  # as after standard scaling, which cannot tell noise from signal
        return np.hstack([values, rng.normal(0, spread, (self.rows, self.NOISE_COLUMNS))]), truth


@dataclass(frozen=True)
class Moons:
    rows: int
    description = "two half circles that reach into each other"

    def draw(self, rng: np.random.Generator) -> Labelled:
        arc = _on_unit_circle(rng.uniform(0, np.pi, self.rows // 2))
        return rng.normal(np.vstack([arc, [1, 0.5] - arc]), 0.06), np.repeat([0, 1], len(arc))


@dataclass(frozen=True)
class Rings:
    rows: int
    description = "two rings, one inside the other"

    def draw(self, rng: np.random.Generator) -> Labelled:
        ring = _on_unit_circle(rng.uniform(0, 2 * np.pi, self.rows // 2))
        return rng.normal(np.vstack([ring, ring / 2]), 0.06), np.repeat([0, 1], len(ring))


def _on_unit_circle(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


CHALLENGES: dict[str, Shape] = {
    "blobs-many": Blobs(k=40, columns=2, rows=ROWS, separation=SEPARATION),
    "blobs-widths": UnequalWidths(k=6, columns=2, rows=ROWS, separation=SEPARATION, width_ratio=5),
    "blobs-stretched": Stretched(k=6, columns=2, rows=ROWS, separation=SEPARATION),
    "blobs-heavy-tails": HeavyTailed(k=6, columns=4, rows=ROWS, separation=SEPARATION),
    "blobs-skewed": Skewed(k=6, columns=4, rows=ROWS, separation=SEPARATION),
    "blobs-wide": Blobs(k=10, columns=100, rows=ROWS, separation=SEPARATION),
    "blobs-noise-columns": AmongNoiseColumns(k=6, columns=4, rows=ROWS, separation=SEPARATION),
    "moons": Moons(ROWS),
    "rings": Rings(ROWS),
}
