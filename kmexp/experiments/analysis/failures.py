"""Failed fits. Dropping them would flatter the algorithm that failed, so each counts as the worst result."""

import pandas as pd

from kmexp.base.messages import counted
from kmexp.experiments.analysis.summary import measured, own_parameters, setting_in_words, swept
from kmexp.methods.scores import COSTS, MEASURES

_COLUMNS = ["algorithm", "value", "reason", "failed", "of"]
_MOST_NAMED = 3
_LONGEST_REASON = 100


def failure_table(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each algorithm, value of its own parameters and reason. `of` counts its fits at that value."""
    if fits["error"].isna().all():
        return pd.DataFrame(columns=_COLUMNS)
    table = fits[["algorithm"]].assign(value=_own_values(fits), reason=fits["error"])
    table["of"] = table.groupby(["algorithm", "value"])["algorithm"].transform("size")
    groups = table.groupby(["algorithm", "value", "reason", "of"], sort=False)
    return groups.size().reset_index(name="failed")[_COLUMNS]


def _own_values(fits: pd.DataFrame) -> list[str]:
    names = own_parameters(fits)
    if not names:
        return [""] * len(fits)
    settings = []
    for row in fits[names].to_dict("records"):
        used = {name: value for name, value in row.items() if pd.notna(value)}
        settings.append(setting_in_words(used))
    return settings


def failure_sentences(table: pd.DataFrame) -> list[str]:
    """One for each algorithm and value, with its commonest reasons."""
    sentences = []
    for (algorithm, value), rows in table.groupby(["algorithm", "value"], sort=False):
        at = f" at {value}" if value else ""
        total = counted(int(rows["of"].iloc[0]), "fit")
        sentences.append(f"{algorithm} failed in {rows['failed'].sum():,} of {total}{at} ({_reasons(rows)}).")
    return sentences


def _reasons(rows: pd.DataFrame) -> str:
    rows = rows.sort_values("failed", ascending=False, kind="stable")
    reasons = [_shortened(reason) for reason in rows["reason"]]
    if len(rows) == 1:
        return reasons[0]
    named = [f"{count:,} with {reason}" for count, reason in zip(rows["failed"], reasons, strict=True)]
    if len(named) > _MOST_NAMED:
        named = [*named[:_MOST_NAMED], "and other reasons"]
    return "; ".join(named)


def _shortened(reason: str) -> str:
    line = " ".join(reason.split()).rstrip(".")
    return line if len(line) <= _LONGEST_REASON else line[: _LONGEST_REASON - 1] + "…"


def with_failures_as_worst(fits: pd.DataFrame) -> pd.DataFrame:
    """Each figure that a fit should have, and lacks, becomes the worst that any algorithm had at its setting."""
    filled = {}
    setting = None
    for name in measured(fits):
        better = MEASURES[name].better
        missing = is_missing(fits, name)
        if better and missing.any():
            if setting is None:  # most tables have nothing to fill
                setting = _shared_setting(fits)
            worst = fits[name].groupby(setting).transform("max" if better == "lower" else "min")
            filled[name] = fits[name].mask(missing, worst)
    return fits.assign(**filled)


def _shared_setting(fits: pd.DataFrame) -> "pd.Series[int]":
    """Numbers the settings that all algorithms have in common."""
    not_shared = {"n_rows", *own_parameters(fits)}
    shared = [name for name in swept(fits) if name not in not_shared and fits[name].notna().all()]
    return fits.groupby(["n_rows", *shared]).ngroup()


def is_missing(fits: pd.DataFrame, measure: str) -> "pd.Series[bool]":
    """Which fits lack a figure that they should have.

    Every fit should have the scores, so one that puts all rows in one cluster cannot dodge the silhouette. Not every
    algorithm reports every cost.
    """
    failed = fits["error"].notna()
    if measure == "runtime_s":
        return failed
    if measure in COSTS:
        reports_it = fits[measure].notna().groupby(fits["algorithm"]).transform("any")
        return failed & reports_it
    return fits[measure].isna() if MEASURES[measure].better else failed


def mostly_failing(measurements: pd.DataFrame) -> list[str]:
    """The algorithms that failed in most of their fits."""
    shares = measurements.groupby("algorithm")["failed"].mean()
    return list(shares.index[shares > 0.5])
