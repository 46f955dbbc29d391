"""What a user asks of `segment`, from the command, from Python or on the page. It loads no kernels."""

from dataclasses import dataclass, fields
from datetime import date

from kmexp.base.errors import InputError
from kmexp.base.messages import joined
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.feature_sets import default_feature_set
from kmexp.datasets.scope import Filter, Scope
from kmexp.methods.preparation import parse_theta
from kmexp.reports.files import TABLE_KINDS
from kmexp.segments.recipe import MOST_SUGGESTED, Recipe

_FOR_APPLYING = ("apply", "as_of", "only", "without", "drop_filters", "names")


@dataclass(frozen=True)
class Output:
    label: str
    kinds: tuple[str, ...] = tuple(TABLE_KINDS)


OUTPUTS = {
    "report": Output("HTML report", ("html",)),
    "out": Output("Segments"),
    "profiles": Output("Profiles"),
    "centres": Output("Centres"),
    "movement": Output("Movement"),
    "rules": Output("Rules as SQL", ("sql",)),
    "segmentation": Output("Segmentation file", ("json",)),
}


@dataclass(frozen=True)
class SegmentRequest:
    features: str | None = None
    k: int | None = None
    max_k: int = MOST_SUGGESTED
    as_of: date | None = None
    months: int | None = None
    only: tuple[Filter, ...] = ()
    without: tuple[Filter, ...] = ()
    algorithm: str = Recipe.algorithm
    columns: tuple[str, ...] = ()
    weights: tuple[tuple[str, float], ...] = ()
    kinds: tuple[tuple[str, str], ...] = ()
    scaling: str = Recipe.scaling
    theta: str | float = Recipe.theta
    seed: int = Recipe.seed
    names: tuple[str, ...] | None = None
    apply: str | None = None  # a saved segmentation's name or file
    drop_filters: tuple[str, ...] = ()  # the columns whose saved filters are not to be applied

    def __post_init__(self) -> None:
        chosen = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        fitting = [name for name in chosen if name not in _FOR_APPLYING]
        if self.apply is not None and fitting:
            raise InputError(
                f"It uses the saved settings, so it cannot be combined with a choice of {joined(fitting)}.",
                about="apply",
            )
        if self.apply is None and self.drop_filters:
            raise InputError("Only a saved segmentation that is being applied has filters to drop.")

    @property
    def scope(self) -> Scope:
        return Scope(self.as_of, self.months, self.only, self.without)

    def recipe(self, dataset: Dataset) -> Recipe:
        return Recipe(
            features=self.features or default_feature_set(dataset.about, "rfm"),
            algorithm=self.algorithm,
            columns=self.columns,
            weights=self.weights,
            kinds=self.kinds,
            scaling=self.scaling,
            theta=parse_theta(self.theta),
            seed=self.seed,
            scope=self.scope,
        )
