"""What a reader must know to weigh the evidence: what it holds for, what was chosen, and what was left out."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from kmexp.base.messages import counted, joined
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.failures import failure_sentences, is_missing
from kmexp.experiments.analysis.outside_terms import unlike_terms
from kmexp.experiments.analysis.ranks import Ranking
from kmexp.experiments.analysis.summary import (
    describe_values,
    format_value,
    hit_the_limit,
    noun,
    own_parameters,
    setting_in_words,
    swept,
    uses_fastest_search,
)
from kmexp.experiments.design.spec import has_several_datasets

CHOSEN_ON_HALF = "Each chosen value did best on the earlier half of the repeats, and is judged on the later half."

_SHARED_STARTS = ("random", "k-means++", "hierarchical")
_FAR_SEEKING_STARTS = ("k-means++", "hierarchical")


def warnings(evidence: Evidence, measure: str | None = None) -> list[str]:
    """What could change how a claim is read. These stand beside every answer, or every table of one measure."""
    fits = evidence.as_run
    failures = failure_sentences(evidence.failures) + list(_missing_scores(evidence, measure))
    if failures and evidence.measures:
        failures[-1] += f" Each such fit {treatment_of_failures(evidence, measure)}."
    failures += _score_errors(fits)
    return [
        *failures,
        *_not_converged(fits),
        *_unlike_starts(fits),
        *unlike_terms(fits),
        *_noise_rows(fits),
        *_wasted_centres(fits),
    ]


def treatment_of_failures(evidence: Evidence, measure: str | None) -> str:
    if measure and not evidence.measures[measure].better:
        return "is left out, since this measure has no worst result"
    return "counts as the worst result that any algorithm had at its setting"


def _missing_scores(evidence: Evidence, only: str | None) -> Iterator[str]:
    fits = evidence.as_run
    measures = [only] if only else evidence.verdict_measures
    for measure in measures:
        missing = is_missing(fits, measure) & fits["error"].isna() & evidence.fits[measure].notna()
        cause = ", as happens when all rows fall in one cluster" if measure == "silhouette" else ""
        for algorithm, own in missing.groupby(fits["algorithm"], sort=False):
            if own.any():
                name = evidence.measures[measure].noun
                yield f"{algorithm} has no {name} in {own.sum():,} of {counted(len(own), 'fit')}{cause}."


def _score_errors(fits: pd.DataFrame) -> Iterator[str]:
    if "score_error" in fits:
        errors = fits["score_error"].dropna()
        yield f"A score failed on {counted(len(errors), 'fit')}. The first time, {errors.iloc[0]}"


def _not_converged(fits: pd.DataFrame) -> Iterator[str]:
    for algorithm, stopped in hit_the_limit(fits).groupby(fits["algorithm"], sort=False):
        if stopped.any():
            yield (
                f"{algorithm} hit the iteration limit in {stopped.sum():,} of {counted(len(stopped), 'fit')}, "
                "which count as they stood."
            )


def _seeding_themselves(fits: pd.DataFrame) -> list[str]:
    shares = fits["init"].isin(_SHARED_STARTS).groupby(fits["algorithm"], sort=False).any()
    return list(shares.index[~shares])


def _unlike_starts(fits: pd.DataFrame) -> Iterator[str]:
    held = list(fits.loc[fits["init"] == "random", "algorithm"].unique())
    free = _seeding_themselves(fits)
    if held and free:
        own_starts = "its own start" if len(free) == 1 else "their own starts"
        yield (
            f"{joined(free)} made {own_starts}, while {joined(held)} had a random one. "
            "That alone can decide the comparison. The start auto treats all alike."
        )


def _noise_rows(fits: pd.DataFrame) -> Iterator[str]:
    if "noise_rows" in fits:
        for algorithm in fits.loc[fits["noise_rows"].gt(0).fillna(False), "algorithm"].unique():
            yield f"{algorithm} left some rows in no cluster. Those are scored as one more cluster."


def _wasted_centres(fits: pd.DataFrame) -> Iterator[str]:
    """A paired difference would hide the centres that every algorithm wastes."""
    if "wasted_centres" not in fits:
        return
    planted = fits[(fits["outliers"] > 0) & fits["init"].isin(_FAR_SEEKING_STARTS)]
    for start, wasted in planted.groupby("init", sort=False)["wasted_centres"]:
        if wasted.any():
            yield (
                f"The shared start {start} seeks far rows, so it wastes centres on outliers, where no loss moves them. "
                "With the start own, each algorithm seeds itself."
            )


def scope(evidence: Evidence) -> str:
    """The data and the starts that the evidence holds for."""
    fits = evidence.as_run
    if evidence.has_several_datasets:
        data = counted(fits["dataset"].nunique(), "dataset")
    else:
        data = f"{fits['dataset'].iloc[0]} ({describe_values(fits['features'])})"
        fixed = {name: fits[name].iloc[0] for name in ("n_rows", "k") if fits[name].nunique() == 1}
        if fixed:
            data += f" at {setting_in_words(fixed)}"
    return f"This holds for {data}, from {_repeats_and_starts(evidence, fits)}."


def _repeats_and_starts(evidence: Evidence, fits: pd.DataFrame) -> str:
    inits = fits.get("init", evidence.fits["init"])  # a table of pairs lacks it where neither algorithm has one
    shared = inits.isin(_SHARED_STARTS)
    if shared.all():
        starts = f"with shared {joined(list(inits.unique()))} starts"
    elif shared.any():
        starts = "in which some pairs did not share a start"
    else:
        starts = "in which pairs did not share a start"
    return f"{counted(evidence.repeats, 'repeat')} {starts}"


def held_at(evidence: Evidence, fits: pd.DataFrame, stated: Sequence[str]) -> str:
    """What a table or chart of some of the fits holds for, less the settings that it has `stated` itself."""
    datasets = fits["dataset"].unique()
    if has_several_datasets(datasets):
        data = counted(len(datasets), "dataset")
    else:
        data = f"{datasets[0]} ({describe_values(fits['features'])})"
    names = dict.fromkeys(["n_rows", "n_columns", "k", "outliers", "restarts", *swept(evidence.fits)])
    unstated = [name for name in names if name not in (*stated, "dataset", "features")]
    known = [name for name in unstated if name in fits and fits[name].notna().any()]
    values = [f"{noun(name)} = {_span(fits[name])}" for name in known]
    at = f" at {joined(values)}" if values else ""
    return f"This holds for {data}{at}, from {_repeats_and_starts(evidence, fits)}."


def _span(values: "pd.Series[Any]") -> str:
    if values.nunique() > 1 and pd.api.types.is_numeric_dtype(values):
        return f"{format_value(values.min())} to {format_value(values.max())}"
    return describe_values(values)


def of_table(evidence: Evidence, measure: str, fits: pd.DataFrame, stated: Sequence[str]) -> list[str]:
    """For a caption, which is read without the rest of the results. The warnings count all of the experiment's fits."""
    cautions = warnings(evidence, measure)
    if cautions and len(fits) < len(evidence.fits):
        cautions[0] = f"In the whole experiment, {cautions[0]}"
    return [held_at(evidence, fits, stated), *cautions]


def of_findings(evidence: Evidence) -> list[str]:
    """The qualifiers of the verdict on one dataset."""
    notes = [scope(evidence)]
    compared = {finding.measure for finding in evidence.findings}
    if "plain_runtime_s" in compared and uses_fastest_search(evidence.fits):
        notes.append("Runtime, unlike plain time, has each at its fastest.")
    if any(finding.tuned for finding in evidence.findings):
        notes.append(CHOSEN_ON_HALF)
    quoted_settings = {name for finding in evidence.findings for name in finding.by}
    untuned = quoted_settings & set(own_parameters(evidence.fits))
    if untuned:
        notes.append(
            f"No best {joined(sorted(map(noun, untuned)))} is named, since that takes repeats on fresh rows: "
            "slices of at most half of the data."
        )
    for measure in evidence.verdict_measures:
        if measure in compared or measure != "plain_runtime_s":  # a plain time that is never quoted needs no word
            notes += left_out(evidence, measure)
    return notes


def of_ranking(evidence: Evidence, ranking: Ranking) -> list[str]:
    notes = []
    places = []
    if "n_rows" in swept(evidence.fits):
        places.append("each dataset's largest size")
    if ranking.at:
        places.append(setting_in_words(ranking.at))
    if places:
        notes.append(f"The ranks are those at {joined(places)}.")
    if ranking.tuned:
        across_datasets = has_several_datasets(ranking.means.index)
        how = "on the other datasets" if across_datasets else "on the earlier half of the repeats"
        notes.append(f"Chosen {how}: {'; '.join(map(ranking.tuned_in_words, ranking.tuned))}.")
    if ranking.mostly_failed.to_numpy().any():
        notes.append("An algorithm ranks last, and loses, on a dataset where most of its fits failed or had no score.")
    if ranking.left_out:
        notes.append(f"Some algorithm has no figure on {joined(ranking.left_out)}, so the ranks leave that out.")
    return notes + left_out(evidence, ranking.name, ranking.measurements.index)


def left_out(evidence: Evidence, measure: str, among: "pd.Index[int] | None" = None) -> list[str]:
    """The algorithms that cannot be compared on a measure, or that have none of the fits `among`."""
    compared = evidence.comparable(measure) if among is None else set(evidence.fits.loc[among, "algorithm"])
    others = [name for name in evidence.algorithms if name not in compared and name not in evidence.never_ran]
    if not others:
        return []
    if measure == "iterations":
        return [f"Iterations are not compared for {joined(others)}, whose steps or stop rule differ from the loop's."]
    return [f"{evidence.measures[measure].name_in_words} is not known for {joined(others)}."]
