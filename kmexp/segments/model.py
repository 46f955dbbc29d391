"""A segmentation: all that is needed to put the rows of any matching dataset into segments. It is saved as JSON."""

import json
from dataclasses import asdict, dataclass, replace

import numpy as np

from kmexp.datasets.errors import InputError, checked_name
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.scaling import Floats, Scaling
from kmexp.experiments.algorithms import ALGORITHMS
from kmexp.segments.recipe import MOST_SEGMENTS

FORMAT, VERSION = "kmexp-segmentation", 1


@dataclass(frozen=True)
class Segmentation:
    features: str
    columns: list[str]
    basis: str  # what the columns count, so that units are never mistaken for money
    scaling: Scaling
    weights: list[float]  # each scaled column is multiplied by its weight
    centres: list[list[float]]
    outlier_radii: list[float]
    names: list[str]
    algorithm: str

    def place(self, values: Floats) -> Floats:
        """Rows in original units, as points among the centres."""
        points = self.scaling.apply(values.copy())
        points *= self.weights
        return points

    def renamed(self, names: list[str]) -> "Segmentation":
        names = [checked_name(name) for name in names]
        if len(names) != len(self.centres) or len(set(names)) != len(names):
            raise InputError(f"Give {len(self.centres)} different names, one for each segment.")
        return replace(self, names=names)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, ensure_ascii=False, indent=1)


def from_json(content: bytes) -> Segmentation:
    try:
        stored = json.loads(content)
        if stored.pop("format") != FORMAT:
            raise ValueError("it has another format")
        if stored.pop("version") > VERSION:
            raise InputError("This segmentation was saved by a newer version of kmexp. Upgrade kmexp to use it.")
        model = Segmentation(**stored | {"scaling": Scaling(**stored["scaling"])})
        _check(model)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"This is not a whole segmentation file from kmexp ({error}). Save it again.") from error
    return model.renamed(model.names)


def _check(model: Segmentation) -> None:
    k, width, scaling = len(model.centres), len(model.columns), model.scaling
    if k > MOST_SEGMENTS or model.algorithm not in ALGORITHMS:
        raise ValueError("its algorithm or number of segments is not valid")
    if model.features not in FEATURE_SETS or not all(isinstance(text, str) for text in model.columns):
        raise ValueError("its features or columns are not valid")
    per_column = {
        "weights": model.weights,
        "scaling": scaling.centres,
        "units": scaling.units,
        "fills": scaling.fills or scaling.units,
    }
    shapes = {name: (values, (width,)) for name, values in per_column.items()}
    for name, (values, shape) in (
        shapes | {"centres": (model.centres, (k, width)), "outlier_radii": (model.outlier_radii, (k,))}
    ).items():
        numbers = np.array(values)
        if (
            numbers.shape != shape
            or not numbers.size
            or numbers.dtype.kind not in "if"
            or not (np.abs(numbers) < 1e100).all()
        ):
            raise ValueError(f"{name} has missing or invalid numbers")
    if min(*scaling.units, *model.outlier_radii) <= 0 or len(set(model.columns)) != width:
        raise ValueError("a unit or radius is not positive, or a column is repeated")
