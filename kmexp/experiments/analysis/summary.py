"""Summaries over repeats. Charts, tables and downloads all come from `summarise`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from kmexp.experiments.design.spec import SPEC_COLUMNS, axis_label, fields
from kmexp.methods.algorithms import LOOP
from kmexp.methods.scores import MEASURES, OTHER_COLUMNS

TABLE_SETTINGS = ("dataset", "features")
DATA_SETTINGS = (*TABLE_SETTINGS, "scaling", "n_rows", "n_columns", "outliers", "k")

# A setting can differ between datasets or feature sets without being swept: each has its own number of rows.
_FOLLOWERS = {"dataset": ("features", "n_rows", "k"), "features": ("n_rows",)}
_QUARTILES = {"median": 0.5, "q25": 0.25, "q75": 0.75}
_MOST_SPELT_OUT = 8  # of a spec's values
_WEAK_SILHOUETTE = 0.5


def settings_of(fits: pd.DataFrame) -> list[str]:
    """A table's settings are its columns before `repeat`. The rows come first, since most questions are about size."""
    columns = fits.columns.tolist()
    leading = columns[: columns.index("repeat")]
    names = [name for name in leading if name not in ("experiment", "fit", "algorithm")]
    return sorted(names, key=lambda name: (name != "n_rows", name != "k"))


def swept(fits: pd.DataFrame) -> list[str]:
    """The settings with several values, less those that only follow from the data, as all rows and the true k do."""
    names = [name for name in settings_of(fits) if _varies(fits[name])]
    for leader, followers in _FOLLOWERS.items():
        if leader in names:
            for follower in set(followers) & set(names):
                if fits.groupby(leader)[follower].nunique().max() <= 1:
                    names.remove(follower)
    return names


def _varies(values: "pd.Series[Any]") -> bool:
    distinct = values.unique()
    return len(distinct) > 1 and pd.notna(distinct).sum() > 1


def main_axes(fits: pd.DataFrame) -> list[str]:
    """The swept settings, best first for a chart's x axis: numbers before names, and then the most values."""

    def unsuitability(name: str) -> tuple[bool, int]:
        return not pd.api.types.is_numeric_dtype(fits[name]), -fits[name].nunique()

    return sorted(swept(fits), key=unsuitability) or ["n_rows"]


def swept_data(fits: pd.DataFrame) -> list[str]:
    """The swept settings that choose the feature table. No figure is ever pooled over them."""
    names = swept(fits)
    return [name for name in TABLE_SETTINGS if name in names]


def panel_setting(fits: pd.DataFrame, x: str) -> str | None:
    """Different data gets a panel of its own, so that no line joins or pools it."""
    return next((name for name in swept_data(fits) if name != x), None)


def own_parameters(fits: pd.DataFrame) -> list[str]:
    """The swept parameters that belong to an algorithm, such as β, and not to the data or the loop."""
    shared = {*(one.column for one in LOOP), *SPEC_COLUMNS}
    return [name for name in swept(fits) if name not in shared]


def not_shared(fits: pd.DataFrame) -> list[str]:
    """The swept settings that tell the algorithms apart: own parameters, and any other that some algorithm ignores."""
    own = own_parameters(fits)
    return [name for name in swept(fits) if name in own or fits[name].isna().any()]


def usual_value(name: str, values: Sequence[Any]) -> Any:
    """The parameter's default if it was run, and otherwise its first value."""
    defaults = [one.default for one in fields().values() if one.column == name]
    return next((value for value in values if value in defaults), values[0])


def at_usual_values(fits: pd.DataFrame, shown: Sequence[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The fits at one value of each own parameter that is not shown, since those are never pooled."""
    hidden = [name for name in own_parameters(fits) if name not in shown]
    fixed = {name: usual_value(name, fits[name].dropna().unique().tolist()) for name in hidden}
    return select(fits, fixed), fixed


def noun(name: str) -> str:
    """A setting's label, for the middle of a sentence."""
    label = axis_label(name)
    return name if label == name else label[0].lower() + label[1:]


def setting_in_words(values: Mapping[Any, Any]) -> str:
    return ", ".join(f"{noun(name)} = {format_value(value)}" for name, value in values.items())


def measured(fits: pd.DataFrame) -> list[str]:
    """Ours in their usual order, and then the user's own scores."""
    results = fits.columns[list(fits.columns).index("repeat") :]
    names = dict.fromkeys([*MEASURES, *(name for name in results if name not in OTHER_COLUMNS)])
    return [name for name in names if name in fits and fits[name].notna().any()]


def hit_the_limit(fits: pd.DataFrame) -> "pd.Series[bool]":
    """Which fits are known not to have converged."""
    return fits["converged"].eq(False).fillna(False).astype(bool)


def uses_fastest_search(fits: pd.DataFrame) -> bool:
    return bool(fits["search"].dropna().eq("auto").all())


def select(fits: pd.DataFrame, fixed: Mapping[str, Any]) -> pd.DataFrame:
    """The fits at these parameter values. An algorithm that ignores a parameter belongs to each of its values."""
    for name, value in fixed.items():
        fits = fits[fits[name].isna() | (fits[name] == value)]
    return fits


def first_setting(fits: pd.DataFrame, but: Sequence[str] = ()) -> pd.DataFrame:
    """The fits of the first setting at the largest size."""
    largest = fits[fits["n_rows"] == fits["n_rows"].max()]
    largest, _ = at_usual_values(largest, [])
    for name in swept(largest):
        if name not in but:
            largest = select(largest, {name: next(iter(largest[name].dropna()), None)})
    return largest


def summarise(fits: pd.DataFrame, by: Sequence[str], measures: Sequence[str], repeated: bool = True) -> pd.DataFrame:
    """Per group and algorithm: the fits, how many failed or did not converge, and each measure's median and quartiles.

    With `repeated`, an algorithm that ignores a setting stands at each of its values, as a chart needs.
    """
    if repeated:
        for name in by:
            fits = _repeat_where_ignored(fits, name)
    fits = fits.astype(dict.fromkeys(measures, float)).assign(stopped=hit_the_limit(fits))
    groups = fits.groupby([*by, "algorithm"], sort=False, dropna=False)
    columns = {
        "fits": groups.size(),
        "not_converged": groups["stopped"].sum(),
        "failed": groups["error"].count(),
    }
    for name in measures:
        for label, share in _QUARTILES.items():
            columns[f"{name}_{label}"] = groups[name].quantile(share)
    table = pd.DataFrame(columns).reset_index()
    return table.sort_values(list(by), kind="stable", ignore_index=True)


def full_summary(fits: pd.DataFrame) -> pd.DataFrame:
    """One row per setting and algorithm, so that only repeats are pooled."""
    return summarise(fits, summary_settings(fits), measured(fits), repeated=False)


def summary_settings(fits: pd.DataFrame) -> list[str]:
    named = {"dataset", "n_rows", "k", *swept(fits)}
    return [name for name in settings_of(fits) if name in named]


def pooling_note(fits: pd.DataFrame, shown: Sequence[str]) -> str:
    pooled = [f"{noun(name)} ({describe_values(fits[name])})" for name in swept(fits) if name not in shown]
    return f"Pooled over {' and '.join(pooled)}." if pooled else ""


def format_value(value: Any) -> str:
    if isinstance(value, str | bool):
        return str(value)
    if pd.isna(value):
        return ""
    is_count = abs(value) < 1e15 and (abs(value) >= 1000 or value == int(value))
    return f"{value:,.0f}" if is_count else f"{value:.4g}"


def describe_spec_value(value: Any) -> str:
    """A spec's value, or the ends of a long list of them."""
    values = value if isinstance(value, list) else [value]
    shown = ["None" if one is None else format_value(one) for one in values]
    if len(shown) <= _MOST_SPELT_OUT:
        return "; ".join(shown)
    return f"{len(shown)} values from {shown[0]} to {shown[-1]}"


def best_k(fits: pd.DataFrame) -> str:
    """For a sweep over k on one table: where each algorithm's silhouette peaks, at the first setting of the rest."""
    if "k" not in swept(fits) or panel_setting(fits, "k") or "silhouette" not in measured(fits):
        return ""
    shown = first_setting(fits, but=["k"])
    scored = shown.dropna(subset="silhouette")
    if scored.empty:
        return ""
    medians = scored.groupby(["algorithm", "k"], sort=False)["silhouette"].median()
    peaks = [
        f"k = {own.droplevel(0).idxmax()} for {algorithm} ({own.max():.2f})"
        for algorithm, own in medians.groupby(level=0, sort=False)
    ]
    others = [f"{noun(name)} = {describe_values(shown[name])}" for name in swept(fits) if name != "k"]
    at = f" at {', '.join(others)}" if others else ""
    sentence = f"The best k by median silhouette{at} is {' and '.join(peaks)}."
    if medians.max() < _WEAK_SILHOUETTE:
        sentence += " That is low: the data may have no clear clusters at any k."
    return sentence


def describe_values(values: "pd.Series[Any]") -> str:
    distinct = sorted(values.dropna().unique())
    if len(distinct) <= 3 or isinstance(distinct[0], str):
        return "; ".join(map(format_value, distinct))
    return f"{len(distinct)} values from {format_value(distinct[0])} to {format_value(distinct[-1])}"


def _repeat_where_ignored(fits: pd.DataFrame, name: str) -> pd.DataFrame:
    ignores = fits[name].isna()
    if ignores.all() or not ignores.any():
        return fits
    return at_each_value(fits, name)


def at_each_value(fits: pd.DataFrame, name: str) -> pd.DataFrame:
    """A fit that ignores the setting is copied to each value that the others have, and is gone if they have none."""
    ignores = fits[name].isna()
    values = fits.loc[~ignores, [name]].drop_duplicates()
    copies = fits[ignores].drop(columns=name).merge(values, how="cross")
    return pd.concat([fits[~ignores], copies]).sort_values("fit", kind="stable", ignore_index=True)
