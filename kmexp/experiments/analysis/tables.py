"""The evidence as tables to export. Every figure that is quoted anywhere stands in one of them."""

from collections.abc import Callable

import pandas as pd

from kmexp.experiments.analysis.effects import FIGURES, Effects
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.pairs import Matchup
from kmexp.experiments.analysis.ranks import Ranking
from kmexp.experiments.analysis.summary import full_summary, own_parameters, setting_in_words, swept

_RANKS = ["algorithm", "mean_rank", "baseline", "wins", "ties", "losses", "datasets", "friedman_p", "failed", "tuned"]
_TESTS = ["algorithm", "versus", "p_value", "p_holm", "ahead"]
_MEANS = ["dataset", "algorithm", "mean", "sd", "fits", "failed", "mark", "tuned"]


def effects_table(evidence: Evidence) -> pd.DataFrame:
    """The rows that judge a chosen value on the later repeats come last, and name it under `tuned`."""
    tables = []
    for matchup in evidence.matchups:
        for measure in evidence.measures:
            if effects := evidence.effects(matchup, measure):
                tables.append(_rows_of(effects, matchup, measure))
    for matchup in evidence.matchups if own_parameters(evidence.fits) else []:
        for measure in evidence.ranked_measures:
            if (found := evidence.finding(matchup, measure)) and found.tuned:
                rows = _rows_of(found.effects, matchup, measure)
                tables.append(rows.assign(**found.tuned, tuned=setting_in_words(found.tuned)))
    settings = list(dict.fromkeys(["n_rows", *swept(evidence.fits)]))
    table = _stacked(tables, ["challenger", "baseline", "measure", *settings, *FIGURES, "tuned"])
    whole = [name for name in settings if pd.api.types.is_integer_dtype(evidence.fits[name])]
    return table.astype(dict.fromkeys([*whole, "more_repeats"], "Int64") | {"tuned": "str"})


def _rows_of(effects: Effects, matchup: Matchup, measure: str) -> pd.DataFrame:
    rows = pd.concat(effects.tables.values())
    return rows.assign(challenger=matchup.challenger, baseline=matchup.baseline, measure=measure)


def _of_rankings(table_of: Callable[[Ranking], pd.DataFrame], columns: list[str]) -> Callable[[Evidence], pd.DataFrame]:
    def table(evidence: Evidence) -> pd.DataFrame:
        rankings = filter(None, map(evidence.ranking, evidence.ranked_measures))
        return _stacked([table_of(one).assign(measure=one.name) for one in rankings], ["measure", *columns])

    return table


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return (pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()).reindex(columns=columns)


TABLES: dict[str, Callable[[Evidence], pd.DataFrame]] = {
    "fits": lambda evidence: evidence.as_run,
    "summary": lambda evidence: full_summary(evidence.fits),
    "effects": effects_table,
    "ranks": _of_rankings(Ranking.ranks_table, _RANKS),
    "means": _of_rankings(Ranking.means_table, _MEANS),
    "tests": _of_rankings(lambda ranking: ranking.test.pairs, _TESTS),
    "failures": lambda evidence: evidence.failures,
}


def tables_worth_having(evidence: Evidence) -> list[str]:
    across_datasets = ["ranks", "means", "tests"] if evidence.is_across_datasets else []
    return ["fits", "summary", "effects", *across_datasets, *(["failures"] if len(evidence.failures) else [])]
