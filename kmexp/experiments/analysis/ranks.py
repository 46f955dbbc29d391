"""Comparing algorithms across datasets. The dataset is the unit: mean ranks, Friedman's test, and then Wilcoxon's
signed-rank test for each pair with Holm's correction (Demšar 2006; Benavoli, Corani and Mangili 2016)."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from kmexp.base.messages import counted
from kmexp.experiments.analysis.estimates import RISK, Cells
from kmexp.experiments.analysis.pairs import Matchup, matchups, paired
from kmexp.experiments.analysis.phrases import listed, setting_in_words
from kmexp.experiments.analysis.summary import first_setting, measured, own_parameters, swept
from kmexp.experiments.analysis.tuning import each_at_its_best, quality_measure
from kmexp.methods.scores import MEASURES

_COLUMNS = ["measure", "algorithm", "mean_rank", "baseline", "wins", "ties", "losses", "datasets", "friedman_p"]
_DIGITS = 9  # two routes to one clustering differ beyond these, and must tie


@dataclass(frozen=True)
class RankTest:
    mean_ranks: "pd.Series[float]"  # best first
    friedman_p: float  # NaN for two algorithms, which need only the test of their pair
    pair_p: dict[frozenset[str], float]  # with Holm's correction
    datasets: int

    def differ(self, one: str, other: str) -> bool:
        return not self.friedman_p >= RISK and self.pair_p[frozenset((one, other))] < RISK

    @property
    def fewest_datasets(self) -> int:
        """With n datasets, Wilcoxon's p is at least 2 / 2ⁿ, and Holm multiplies it by the number of pairs."""
        return math.floor(math.log2(2 * max(1, len(self.pair_p)) / RISK)) + 1

    def groups(self) -> list[list[str]]:
        """The longest runs of neighbours in rank of which no two differ."""
        names, runs = list(self.mean_ranks.index), list[list[str]]()
        for start in range(len(names)):
            run = [names[start]]
            for name in names[start + 1 :]:
                if any(self.differ(name, member) for member in run):
                    break
                run.append(name)
            if len(run) > 1 and not (runs and set(run) <= set(runs[-1])):
                runs.append(run)
        return runs


@dataclass(frozen=True)
class League:
    measure: str
    baseline: str
    means: pd.DataFrame  # dataset × algorithm, over repeats; geometric for a measure that is compared as a ratio
    marks: pd.DataFrame  # "best", "tie" (not clearly behind the best) or ""
    record: pd.DataFrame  # each algorithm's wins, ties and losses against the baseline
    test: RankTest
    notes: list[str]

    @property
    def conclusion(self) -> str:
        test, names = self.test, list(self.test.mean_ranks.index)
        leaders = [name for name in names if test.mean_ranks[name] == test.mean_ranks.iloc[0]]
        lead = f"{listed(leaders)} {'has' if len(leaders) == 1 else 'share'} the best mean rank"
        if test.datasets < test.fewest_datasets:
            return (
                f"{lead}, but {counted(test.datasets, 'dataset')} cannot show a significant difference between any two "
                f"of {len(names)} algorithms. That takes at least {test.fewest_datasets}."
            )
        friedman = "" if math.isnan(test.friedman_p) else f" (Friedman's p = {test.friedman_p:.2g})"
        behind = [name for name in names[1:] if test.differ(names[0], name)]
        if not behind:
            return f"{lead}, but no algorithm is significantly ahead of the others{friedman}."
        return f"{lead}{friedman}; {names[0]} is significantly ahead of {listed(behind)}."


def rank_test(values: pd.DataFrame) -> RankTest:
    """`values` is dataset × algorithm, and lower is better."""
    from scipy import stats  # slow to import

    values = values.round(_DIGITS)
    ranks = values.rank(axis=1)
    friedman = math.nan
    if values.shape[1] > 2:
        all_tied = bool((ranks.nunique(axis=1) == 1).all())
        friedman = 1.0 if all_tied else float(stats.friedmanchisquare(*values.to_numpy().T).pvalue)
    raw = {}
    for one, other in combinations(values.columns, 2):
        differences = (values[one] - values[other]).round(_DIGITS).to_numpy()
        differences = differences[differences != 0]
        raw[frozenset((one, other))] = float(stats.wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0
    corrected, floor = {}, 0.0
    for place, pair in enumerate(sorted(raw, key=raw.__getitem__)):
        floor = corrected[pair] = min(1.0, max(floor, raw[pair] * (len(raw) - place)))
    return RankTest(ranks.mean().sort_values(kind="stable"), friedman, corrected, len(values))


def ranked_measures(fits: pd.DataFrame) -> list[str]:
    """Those that name a winner, the one for the quality of the clusters first."""
    names = [name for name in measured(fits) if MEASURES[name].better]
    return sorted(names, key=lambda name: name != quality_measure(fits))


def league(fits: pd.DataFrame, measure: str, baseline: str = "") -> League | None:
    """None unless two algorithms have the measure on some dataset."""
    definition = MEASURES[measure]
    having = fits.loc[fits[measure].notna(), "algorithm"].unique()
    if len(having) < 2:
        return None
    fits, notes = fits[fits["algorithm"].isin(having)], _notes(fits, list(having))
    if definition.of_outliers:
        fits = fits[fits["outliers"] == fits["outliers"].max()]
    baseline = matchups(fits, baseline)[0].baseline
    judged = {
        str(name): first_setting(each_at_its_best(own, measure, baseline))
        for name, own in fits.groupby("dataset", sort=False)
    }
    scaled = pd.DataFrame({name: _means(own, measure) for name, own in judged.items()}).T.reindex(columns=having)
    if incomplete := list(scaled.index[scaled.isna().any(axis=1)]):
        notes.append(f"Left out, since some algorithm has no figure there: {', '.join(incomplete)}.")
    scaled = scaled.dropna()
    if scaled.empty:
        return None
    if fixed := [name for name in swept(fits) if name not in ("dataset", "n_rows", *own_parameters(fits))]:
        first = judged[scaled.index[0]]
        notes.append(f"At {setting_in_words({name: next(iter(first[name].dropna()), '') for name in fixed})}.")
    toward_lower = 1 if definition.better == "lower" else -1
    marks, outcomes = {}, {}
    for dataset in scaled.index:
        best = str((toward_lower * scaled.loc[dataset]).idxmin())
        behind = _signs(judged[dataset], measure, best, len(having) - 1)
        marks[dataset] = {name: "" if sign else "tie" for name, sign in behind.items()} | {best: "best"}
        outcomes[dataset] = _signs(judged[dataset], measure, baseline, len(scaled))
    results = -toward_lower * pd.DataFrame(outcomes)
    record = pd.DataFrame(
        {word: results.eq(sign).sum(axis=1) for word, sign in (("wins", 1), ("ties", 0), ("losses", -1))}
    )
    means = scaled.map(math.exp) if definition.ratio else scaled
    return League(
        measure, baseline, means, pd.DataFrame(marks).T[having], record, rank_test(toward_lower * scaled), notes
    )


def _notes(fits: pd.DataFrame, having: list[str]) -> list[str]:
    notes = []
    if lacking := [name for name in fits["algorithm"].unique() if name not in having]:
        notes.append(f"Not reported by {listed(lacking)}.")
    if "n_rows" in swept(fits):
        notes.append("At each dataset's largest size.")
    if own_parameters(fits):
        notes.append("Own parameters are at the value that did best on the earlier repeats, judged on the later ones.")
    return notes


def _means(fits: pd.DataFrame, measure: str) -> "pd.Series[float]":
    figures = fits[measure].astype(float)
    if MEASURES[measure].ratio:
        figures = figures.where(figures > 0).apply(np.log)
    return figures.groupby(fits["algorithm"]).mean()


def _signs(fits: pd.DataFrame, measure: str, reference: str, claims: int) -> dict[str, int]:
    """Whether each other algorithm's figure is clearly above or below the reference's, over paired repeats."""
    signs = {}
    for name in fits["algorithm"].unique():
        if name != reference:
            pairs = paired(fits, Matchup(name, reference), measure)
            signs[name] = Cells.of(pairs).means().intervals(claims)[0].sign if len(pairs) else 0
    return signs


def ranks_table(fits: pd.DataFrame, baseline: str = "") -> pd.DataFrame:
    tables = []
    for measure in ranked_measures(fits):
        if found := league(fits, measure, baseline):
            table = found.test.mean_ranks.rename("mean_rank").to_frame().join(found.record.astype("Int64"))
            table = table.assign(measure=measure, baseline=found.baseline, datasets=found.test.datasets)
            tables.append(table.reset_index(names="algorithm").assign(friedman_p=found.test.friedman_p))
    return pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else pd.DataFrame(columns=_COLUMNS)
