"""From a spec to its fits, with no duplicates: a parameter multiplies only the algorithms that use it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise, product

from kmexp.base.errors import InputError
from kmexp.experiments.design.ranges import MOST_FITS
from kmexp.experiments.design.spec import TRUE, Spec
from kmexp.methods.algorithms import LOOP
from kmexp.methods.parameters import Value

FitSettings = Mapping[str, Value]


@dataclass(frozen=True)
class Source:
    """A feature set of a dataset, and the sizes of its slices."""

    dataset: str
    dataset_id: str
    features: str
    sizes: tuple[int, ...]
    classes: int | None = None  # what k = "true" stands for
    rows: int | None = None  # of the whole table, if that was stored
    is_redrawn: bool = False  # too large for memory, so that DuckDB draws the rows of each repeat

    def draw_for(self, repeat: int) -> int:
        """Repeats with the same draw cut their slices from the same table."""
        return repeat if self.is_redrawn else 0

    def values_of_k(self, spec: Spec) -> list[int]:
        true_k = self.classes or 0
        return list(dict.fromkeys(true_k if k == TRUE else int(k) for k in spec.k))


@dataclass(frozen=True)
class Fit:
    number: int
    algorithm: str
    settings: FitSettings  # by parameter name, and only those that the algorithm has


@dataclass(frozen=True)
class Trial:
    """Paired fits: the same rows and the same start, run back to back in one place."""

    source: Source
    scaling: str
    n_rows: int
    outliers: float
    k: int
    repeat: int
    fits: tuple[Fit, ...]
    n_columns: int | None = None  # None for all of them

    @property
    def draw(self) -> int:
        return self.source.draw_for(self.repeat)

    @property
    def fits_in_turn(self) -> tuple[Fit, ...]:
        """Whoever goes second finds the rows in the cache, so they take turns."""
        return self.fits[::-1] if self.repeat % 2 else self.fits

    def columns_of(self, fit: Fit, spec: Spec) -> dict[str, Value]:
        """A fit's settings under their names in the result table."""
        columns: dict[str, Value] = {
            "dataset": self.source.dataset,
            "features": self.source.features,
            "scaling": self.scaling,
            "n_rows": self.n_rows,
            "outliers": self.outliers,
            "k": self.k,
        }
        if self.n_columns:
            columns["n_columns"] = self.n_columns
        for parameter in spec.definitions[fit.algorithm].parameters:
            value = fit.settings[parameter.name]
            # An empty cell says that an algorithm lacks a parameter, so the value None is spelt out.
            columns[parameter.column] = "None" if value is None else value
        return columns


def count_fits(spec: Spec, sources: Sequence[Source] | None = None) -> int:
    """Without expanding the grid, and at the least if the data is not yet known. Refuses a sweep past the limit."""
    if sources is None:
        slices = len(spec.dataset) * len(spec.features) * len(spec.sizes) * len(spec.k)
    else:
        slices = sum(len(source.sizes) * len(source.values_of_k(spec)) for source in sources)
    slices *= max(1, len(spec.widths)) * len(spec.scaling) * len(spec.outliers)
    fits_per_slice = 0
    for algorithm in spec.definitions:
        fits_per_slice += math.prod(len(values) for values in _choices(spec, algorithm).values())
    total = slices * fits_per_slice * spec.repeats
    if total > MOST_FITS:
        raise InputError(
            f"This sweep has {total:,} fits, above the limit of {MOST_FITS:,}. Use fewer values or repeats."
        )
    return total


def trials(spec: Spec, sources: Sequence[Source], rounds: Sequence[int] = ()) -> list[Trial]:
    """Every trial, a whole repeat at a time. Resuming relies on the fits' numbers, so they are part of the format.

    `rounds` holds the number of repeats before each time that some were added, so that earlier fits keep theirs.
    """
    groups = _groups(spec)
    widths = spec.widths or [None]
    repeats_of_rounds = [range(first, end) for first, end in pairwise([0, *rounds, spec.repeats])]
    numbers = count()
    found = []
    for repeats, source, scaling in product(repeats_of_rounds, sources, spec.scaling):
        points = product(source.sizes, widths, spec.outliers, source.values_of_k(spec), groups, repeats)
        for rows, width, outliers, k, group, repeat in points:
            fits = tuple(Fit(next(numbers), algorithm, settings) for algorithm, settings in group)
            found.append(Trial(source, scaling, rows, outliers, k, repeat, fits, width))
    return sorted(found, key=lambda trial: trial.repeat)


def _choices(spec: Spec, name: str) -> dict[str, list[Value]]:
    """The values that an algorithm takes for each of its parameters."""
    algorithm = spec.definitions[name]
    choices = {}
    for parameter in algorithm.parameters:
        asked = spec.values_of(parameter.name)
        skipped = algorithm.skips.get(parameter.name, ())
        choices[parameter.name] = [value for value in asked if value not in skipped]
        if not choices[parameter.name]:
            raise InputError(
                f"{name} cannot use {asked[0]!r}. Add another value, or leave {name} out.", about=parameter.name
            )
    return choices


def _groups(spec: Spec) -> list[list[tuple[str, FitSettings]]]:
    """Fits grouped by the settings of the loop. One that ignores a setting joins the group with its first value."""
    groups: dict[tuple[Value, ...], list[tuple[str, FitSettings]]] = {}
    for algorithm in spec.definitions:
        choices = _choices(spec, algorithm)
        for values in product(*choices.values()):
            settings = dict(zip(choices, values, strict=True))
            key = tuple(settings.get(one.name, spec.values_of(one.name)[0]) for one in LOOP)
            groups.setdefault(key, []).append((algorithm, settings))
    return list(groups.values())
