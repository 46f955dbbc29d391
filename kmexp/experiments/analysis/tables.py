"""The evidence as tables to export. Every figure that is quoted anywhere stands in one of them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from kmexp.experiments.analysis.effects import FIGURES, Effects
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.failures import is_missing
from kmexp.experiments.analysis.pairs import Matchup
from kmexp.experiments.analysis.rank_tests import DIGITS
from kmexp.experiments.analysis.ranks import BEST, Ranking
from kmexp.experiments.analysis.summary import (
    full_summary,
    not_shared,
    own_parameters,
    setting_in_words,
    summary_settings,
    swept,
)

_RANKS = ["algorithm", "mean_rank", "baseline", "wins", "ties", "losses", "datasets", "friedman_p", "failed", "tuned"]
_TESTS = ["algorithm", "versus", "p_value", "p_holm", "ahead"]
_MEANS = ["dataset", "algorithm", "mean", "sd", "fits", "failed", "mark", "tuned"]


def summary_table(evidence: Evidence) -> pd.DataFrame:
    """Each measure's mean and standard deviation follow its quartiles."""
    table = full_summary(evidence.fits)
    keys = [*summary_settings(evidence.fits), "algorithm"]
    for measure in evidence.measures:
        means = table[keys].merge(_means(evidence, measure), how="left", on=keys)
        after = list(table.columns).index(f"{measure}_q75") + 1
        table.insert(after, f"{measure}_sd", means["sd"])
        table.insert(after, f"{measure}_mean", means["mean"])
        table = table.copy()  # pandas warns of a table that is built from many insertions
    return table


def _means(evidence: Evidence, measure: str) -> pd.DataFrame:
    """As in a ranking, the mean is geometric for a measure that is compared as a ratio."""
    in_units = np.exp if evidence.measures[measure].ratio else np.asarray
    keys = [*summary_settings(evidence.fits), "algorithm"]
    measurements = evidence.measurements(measure)
    measurements = measurements.assign(raw=in_units(measurements["measurement"]))
    groups = measurements.groupby(keys, sort=False, dropna=False)
    table = groups.agg(measurement=("measurement", "mean"), sd=("raw", "std")).reset_index()
    # Counted among all fits, since a failed one has no figure for a measure that names no winner.
    all_fits = evidence.fits[keys].assign(failed=is_missing(evidence.as_run, measure))
    counts = all_fits.groupby(keys, dropna=False)["failed"].agg(fits="size", failed="sum").reset_index()
    return table.assign(mean=in_units(table["measurement"])).merge(counts, on=keys)


def means_at_each_setting(evidence: Evidence, measure: str) -> pd.DataFrame:
    """The summary's means of the algorithms that can be compared. One that mostly failed is never marked as best."""
    better = evidence.measures[measure].better
    table = _means(evidence, measure)
    table = table[table["algorithm"].isin(evidence.comparable(measure))]
    toward_lower = 1 if better == "lower" else -1
    costs = (toward_lower * table["measurement"]).round(DIGITS)
    costs = costs.mask(2 * table["failed"] > table["fits"])
    own = not_shared(evidence.fits)
    shared = [table[name] for name in summary_settings(evidence.fits) if name not in own]
    is_best = costs == costs.groupby(shared, dropna=False).transform("min")
    return table.assign(mark=np.where(is_best & bool(better), BEST, ""))


def effects_table(evidence: Evidence, measures: Sequence[str] = ()) -> pd.DataFrame:
    """The rows that judge a chosen value on the later repeats come last, and name it under `tuned`."""
    measures = measures or list(evidence.measures)
    tables = []
    for matchup, measure in product(evidence.matchups, measures):
        if effects := evidence.effects(matchup, measure):
            tables.append(_rows_of(effects, matchup, measure))
    if own_parameters(evidence.fits):
        tables += _tuned_rows(evidence, measures)
    settings = list(dict.fromkeys(["n_rows", *swept(evidence.fits)]))
    table = _stacked(tables, ["challenger", "baseline", "measure", *settings, *FIGURES, "tuned"])
    whole = [name for name in settings if pd.api.types.is_integer_dtype(evidence.fits[name])]
    return table.astype(dict.fromkeys([*whole, "more_repeats"], "Int64") | {"tuned": "str"})


def _tuned_rows(evidence: Evidence, measures: Sequence[str]) -> Iterator[pd.DataFrame]:
    tunable = [measure for measure in evidence.ranked_measures if measure in measures]
    for matchup, measure in product(evidence.matchups, tunable):
        finding = evidence.finding(matchup, measure)
        if finding and finding.tuned:
            rows = _rows_of(finding.effects, matchup, measure)
            yield rows.assign(**finding.tuned, tuned=setting_in_words(finding.tuned))


def _rows_of(effects: Effects, matchup: Matchup, measure: str) -> pd.DataFrame:
    rows = pd.concat(effects.tables.values())
    return rows.assign(challenger=matchup.challenger, baseline=matchup.baseline, measure=measure)


def _of_rankings(table_of: Callable[[Ranking], pd.DataFrame], columns: list[str]) -> Callable[[Evidence], pd.DataFrame]:
    def table(evidence: Evidence) -> pd.DataFrame:
        rankings = filter(None, map(evidence.ranking, evidence.ranked_measures))
        return _stacked([table_of(one).assign(measure=one.name) for one in rankings], ["measure", *columns])

    return table


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    stacked = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return stacked.reindex(columns=columns)


TABLES: dict[str, Callable[[Evidence], pd.DataFrame]] = {
    "fits": lambda evidence: evidence.as_run,
    "summary": summary_table,
    "effects": effects_table,
    "ranks": _of_rankings(Ranking.ranks_table, _RANKS),
    "means": _of_rankings(Ranking.means_table, _MEANS),
    "tests": _of_rankings(lambda ranking: ranking.test.pairs, _TESTS),
    "failures": lambda evidence: evidence.failures,
}


def tables_worth_having(evidence: Evidence) -> list[str]:
    names = ["fits", "summary", "effects"]
    if evidence.has_several_datasets:
        names += ["ranks", "means", "tests"]
    if len(evidence.failures):
        names.append("failures")
    return names
