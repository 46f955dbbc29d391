"""The fits that a chart of one or two experiments draws, and everything that has to be said about them.

All of it is read from the fits that are left after the user's choices, so the words cannot disagree with the chart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import pandas as pd

from kmexp.experiments.analysis import choices, differences, summary
from kmexp.experiments.analysis.differences import Difference, ExperimentFacts


@dataclass(frozen=True)
class View:
    """What the user asked to see."""

    measure: str
    x: str
    panel: str | None = None
    chosen: Mapping[str, Any] = field(default_factory=dict)  # by setting, from what `choices.offer` gives
    most_panels: int | None = None

    @property
    def shown(self) -> list[str]:
        return [self.x, self.panel] if self.panel else [self.x]


class Cause(Enum):
    NOT_CHOSEN = auto()
    NO_AXIS = auto()  # the experiment has no value of a setting that the chart is drawn against
    FAILED = auto()
    NOT_MEASURED = auto()
    TOO_MANY_PANELS = auto()


@dataclass(frozen=True)
class LeftOut:
    cause: Cause
    because_of: str  # the setting or the measure
    setting: str  # "experiment" if nothing of it is left
    values: list[Any]


@dataclass
class Layer:
    """One experiment's part of a chart."""

    experiment: ExperimentFacts
    fits: pd.DataFrame  # those that are drawn. One that ignores a shown setting stands at each of its values.
    left_out: list[LeftOut] = field(default_factory=list)
    attempted: pd.DataFrame = field(default_factory=pd.DataFrame)  # at the chosen settings, failed fits included
    pooled: dict[str, list[Any]] = field(default_factory=dict)
    unmeasured: dict[str, int] = field(default_factory=dict)  # by drawn algorithm: its fits that lack the measure

    def keep(self, kept: pd.DataFrame, cause: Cause, because_of: str, watched: Sequence[str] = ()) -> None:
        """The one way to drop fits, so that whatever goes with them is recorded."""
        for setting in dict.fromkeys(["experiment", *watched, "dataset", "features", "algorithm"]):
            before = set(self.fits[setting].unique().tolist())
            after = set(kept[setting].unique().tolist())
            if before - after:
                self.left_out.append(LeftOut(cause, because_of, setting, sorted(before - after)))
                if setting == "experiment":  # then its parts need no word
                    break
        self.fits = kept


@dataclass(frozen=True)
class Drawing:
    view: View
    layers: list[Layer]
    differences: list[Difference] | None  # None unless two experiments are drawn

    def table(self) -> pd.DataFrame:
        """The chart's points. With an overlay, the first column names each one's experiment."""
        fits = pd.concat([layer.fits for layer in self.layers])
        by = ["experiment"] if len(self.layers) > 1 else []
        return summary.summarise(fits, [*by, *self.view.shown], [self.view.measure])


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The fits of one or two experiments. `experiment` is a category, so their order outlasts any filter."""
    settings: list[str] = []
    for table in tables.values():
        settings += [name for name in summary.settings_of(table) if name not in settings]
    both = pd.concat(tables, names=["experiment"]).reset_index(0).reset_index(drop=True)
    # A parameter can be a number in one experiment and a word in the other.
    mixed = [name for name in settings if both[name].dtype == object]
    both = both.astype(dict.fromkeys(mixed, "str") | {"experiment": pd.CategoricalDtype(list(tables))})
    return both[[*settings, *(name for name in both.columns if name not in settings)]]


def draw(experiments: Sequence[ExperimentFacts], fits: pd.DataFrame, view: View) -> Drawing:
    """`fits` is from `side_by_side`."""
    layers = [_layer(one, fits[fits["experiment"] == one.name], view) for one in experiments]
    if view.panel:
        _limit_panels(layers, view.panel, view.most_panels)
    for layer in layers:
        layer.pooled = _pooled(layer.fits, view.shown)
        layer.unmeasured = _unmeasured(layer, view.measure)
    if len(layers) == 1 or any(layer.fits.empty for layer in layers):
        return Drawing(view, layers, None)
    ours, theirs = layers
    in_settings = differences.in_settings(ours.fits, theirs.fits, view.shown)
    in_circumstances = differences.in_circumstances(
        differences.circumstances(ours.experiment, ours.fits, view.measure),
        differences.circumstances(theirs.experiment, theirs.fits, view.measure),
    )
    return Drawing(view, layers, in_settings + in_circumstances)


def _layer(experiment: ExperimentFacts, fits: pd.DataFrame, view: View) -> Layer:
    layer = Layer(experiment, fits)
    for name, choice in view.chosen.items():
        layer.keep(choices.at(layer.fits, name, choice), Cause.NOT_CHOSEN, name)
    layer.attempted = layer.fits
    for name in view.shown:
        layer.keep(summary.at_each_value(layer.fits, name), Cause.NO_AXIS, name)
    # A failed fit that has the measure was given the worst result, and is drawn with it.
    can_be_drawn = layer.fits["error"].isna() | layer.fits[view.measure].notna()
    layer.keep(layer.fits[can_be_drawn], Cause.FAILED, "error")
    layer.keep(layer.fits.dropna(subset=view.measure), Cause.NOT_MEASURED, view.measure)
    return layer


def _limit_panels(layers: Sequence[Layer], panel: str, most: int | None) -> None:
    values: set[Any] = set()
    for layer in layers:
        values.update(layer.fits[panel].unique())
    first = sorted(values)[:most]
    for layer in layers:
        layer.keep(layer.fits[layer.fits[panel].isin(first)], Cause.TOO_MANY_PANELS, panel, [panel])


def _pooled(fits: pd.DataFrame, shown: Sequence[str]) -> dict[str, list[Any]]:
    """The settings that have several values within one point."""
    hidden = [name for name in summary.settings_of(fits) if name not in shown]
    counts = fits.groupby([*shown, "algorithm"])[hidden].nunique()
    pooled = [name for name in hidden if counts[name].gt(1).any()]
    return {name: sorted(fits[name].dropna().unique().tolist()) for name in pooled}


def _unmeasured(layer: Layer, measure: str) -> dict[str, int]:
    fits = layer.attempted
    is_drawn = fits["algorithm"].isin(layer.fits["algorithm"])
    lacking = fits[is_drawn & fits["error"].isna() & fits[measure].isna()]
    return {str(algorithm): len(own) for algorithm, own in lacking.groupby("algorithm", sort=False)}
