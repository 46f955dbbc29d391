"""The verdict in plain words, computed from the paired runs."""

import math
from dataclasses import dataclass

import pandas as pd

from kmexp.experiments.analysis.effects import Matchup, effects, matchups, paired_values
from kmexp.experiments.analysis.summary import describe_values, swept
from kmexp.experiments.design.spec import axis_label
from kmexp.methods.scores import MEASURES

UNCLEAR = "no clear difference"
NO_PAIRS = "A verdict needs paired fits of two algorithms."
_TOPICS = {"runtime_s": "Time", "iterations": "Iterations", "centre_shift": "Centre shift from outliers"}
_WORDS = {
    "runtime_s": ("is faster", "is slower"),
    "iterations": ("needs fewer", "needs more"),
    "centre_shift": ("moves less", "moves more"),
}


@dataclass(frozen=True)
class Finding:
    topic: str
    headline: str
    figure: str
    by_setting: str
    winner: str | None


@dataclass(frozen=True)
class Verdict:
    matchup: Matchup
    findings: list[Finding]
    basis: str


def verdicts(fits: pd.DataFrame) -> list[Verdict]:
    found = []
    for matchup in matchups(list(fits["algorithm"].unique())):
        measures = [name for name, measure in MEASURES.items() if measure.verdict and name in fits]
        findings = [finding for name in measures if (finding := _finding(fits, matchup, name))]
        if findings:
            found.append(Verdict(matchup, findings, _basis(fits, matchup)))
    return found


def caveats(fits: pd.DataFrame) -> list[str]:
    notes = []
    for algorithm, rows in fits.groupby("algorithm", sort=False):
        if stopped := int(rows["converged"].eq(False).sum()):
            notes.append(
                f"{stopped:,} of {len(rows):,} {algorithm} fits hit the iteration limit and did not converge. "
                "They count as they stood, so their full cost is higher."
            )
    if len(errors := fits["error"].dropna()):
        notes.append(f"{len(errors):,} of {len(fits):,} fits failed and are left out. The first: {errors.iloc[0]}")
    return notes


def as_text(fits: pd.DataFrame) -> str:
    lines = []
    for verdict in verdicts(fits):
        lines.append(f"{verdict.matchup.challenger} against {verdict.matchup.baseline}")
        for finding in verdict.findings:
            lines.append(f"  {finding.topic}: {finding.headline}. {finding.figure} {finding.by_setting}".rstrip())
        lines += [f"  {verdict.basis}", ""]
    return "\n".join([*(lines or [NO_PAIRS]), *caveats(fits)]).strip()


def _finding(fits: pd.DataFrame, matchup: Matchup, name: str) -> Finding | None:
    pairs = paired_values(fits, matchup, name)
    if pairs.empty:
        return None
    measure, overall = MEASURES[name], effects(pairs, name).iloc[0]
    lower, higher = _WORDS.get(name, ("is better", "is worse")[:: 1 if measure.better == "lower" else -1])
    words = {-1: lower, 1: higher}
    effect, low, high = (_number(overall[part], measure.ratio) for part in ("effect", "low", "high"))
    figure = (
        f"{effect}× that of {matchup.baseline}"
        if measure.ratio
        else f"{effect}{measure.unit} against {matchup.baseline}"
    )
    winner = None
    if overall["repeats"] < 2:
        headline, figure = "too few repeats to tell", f"{figure}, from one repeat."
    else:
        headline = f"{matchup.challenger} {words[overall['sign']]}" if overall["sign"] else UNCLEAR
        figure += f" (95% interval {low} to {high})."
        if overall["sign"]:
            winner = matchup.challenger if (overall["sign"] < 0) == (measure.better == "lower") else matchup.baseline
    return Finding(_TOPICS.get(name, measure.label), headline, figure, _tally(pairs, name, words), winner)


def _tally(pairs: pd.DataFrame, measure: str, words: dict[int, str]) -> str:
    """How the settings come out one by one, which an average over them can hide."""
    varied = swept(pairs)
    if not varied or pairs["repeat"].nunique() < 2:
        return ""
    counts = effects(pairs, measure, varied)["sign"].value_counts()
    names = {sign: word.split()[-1] for sign, word in words.items()} | {0: "unclear"}
    parts = [f"{name} at {counts[sign]:,}" for sign, name in names.items() if sign in counts]
    return f"Of {counts.sum():,} {'sizes' if varied == ['n_rows'] else 'settings'}: {', '.join(parts)}."


def _basis(fits: pd.DataFrame, matchup: Matchup) -> str:
    pairs = paired_values(fits, matchup, "runtime_s")
    repeats = pairs["repeat"].nunique()
    basis = f"From {len(pairs):,} paired run{'s' * (len(pairs) != 1)} in {repeats} repeat{'s' * (repeats != 1)}"
    if varied := [f"{axis_label(name).lower()} ({describe_values(pairs[name])})" for name in swept(pairs)]:
        basis += f", averaged over {' and '.join(varied)}"
    return basis + ". Silhouette uses a seeded sample of up to 2,000 rows."


def _number(value: float, ratio: bool) -> str:
    if not ratio:
        return f"{value:+.3f}" if abs(value) >= 0.001 or abs(value) < 1e-12 else f"{value:+.1e}"
    digits = 3 if abs(value - 1) < 0.01 else max(2, 1 - math.floor(math.log10(value))) if 0 < value < math.inf else 2
    return f"{value:,.{min(digits, 8)}f}"
