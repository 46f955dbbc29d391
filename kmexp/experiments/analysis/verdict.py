"""The verdict. Each finding's headline, figures and stated basis come from one set of pairs."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kmexp.base.messages import counted
from kmexp.experiments.analysis import phrases
from kmexp.experiments.analysis.caveats import caveats
from kmexp.experiments.analysis.estimates import Cells
from kmexp.experiments.analysis.pairs import Matchup, matchups, paired
from kmexp.experiments.analysis.patterns import Part, Pattern, pattern_of
from kmexp.experiments.analysis.ranks import league, ranked_measures
from kmexp.experiments.analysis.summary import (
    at_their_fastest,
    describe_values,
    first_setting,
    format_value,
    measured,
    noun,
    swept,
)
from kmexp.experiments.analysis.tuning import Tuned, at_best, quality_measure
from kmexp.methods.scores import MEASURES

NO_PAIRS = "A verdict needs paired fits of two algorithms."
METHOD = "Ratios are geometric means. Intervals are widened for the number of claims that each finding makes."
_MOST_NAMED, _MOST_DETAILS = 6, 12


@dataclass(frozen=True)
class Finding:
    measure: str
    topic: str
    headline: str
    figures: list[str]  # one, or one for each setting where they differ
    basis: str
    winner: str | None
    is_open: bool  # more repeats might settle it


@dataclass(frozen=True)
class Verdict:
    matchup: Matchup
    findings: list[Finding]
    starts: str  # which pairs did not share a start
    explanation: str  # of the time, as iterations × the cost of an iteration

    @property
    def basis(self) -> str:
        """That of most findings. The others state their own."""
        return Counter(finding.basis for finding in self.findings).most_common(1)[0][0]


def verdicts(fits: pd.DataFrame, baseline: str = "") -> list[Verdict]:
    found = []
    measures = [name for name in measured(fits) if MEASURES[name].verdict]
    for matchup in matchups(fits, baseline):
        findings = [finding for name in measures if (finding := _finding(fits, matchup, name))]
        if findings:
            found.append(Verdict(matchup, findings, _starts(fits, matchup), _explanation(fits, matchup)))
    return found


def as_text(fits: pd.DataFrame, found: list[Verdict], baseline: str = "") -> str:
    lines = []
    for name in ranked_measures(fits) if "dataset" in swept(fits) else []:
        if MEASURES[name].verdict and (ranked := league(fits, name, baseline)):
            ranks = ", ".join(f"{algorithm} {rank:.2f}" for algorithm, rank in ranked.test.mean_ranks.items())
            lines += [
                f"Mean ranks by {MEASURES[name].label}: {ranks}.",
                f"  {' '.join([ranked.conclusion, *ranked.notes])}",
                "",
            ]
    for verdict in found:
        lines.append(str(verdict.matchup))
        for finding in verdict.findings:
            own_basis = [] if finding.basis == verdict.basis else [finding.basis]
            lines.append(f"  {finding.topic}: {finding.headline}.")
            lines += [f"      {line}" for line in (*finding.figures, *own_basis)]
        lines += [*(f"  {line}" for line in (verdict.explanation, verdict.starts, verdict.basis) if line), ""]
    return "\n".join([*lines, METHOD if found else NO_PAIRS, *caveats(fits)])


def _finding(fits: pd.DataFrame, matchup: Matchup, name: str) -> Finding | None:
    tuned = at_best(fits, matchup, name)
    pairs = paired(tuned.fits, matchup, name)
    if pairs.empty:
        return None
    measure, cells = MEASURES[name], Cells.of(pairs)
    pattern = pattern_of(cells)
    catches = _catches(tuned.fits, matchup, name, pattern)
    headline = _headline(pattern, matchup, name) + "".join(catches.values())
    if tuned.chosen:
        headline = f"at the best {phrases.setting_in_words(tuned.chosen)}, {headline}"
    signs = {sign for sign in (-1, 1) if any(part.where(sign).any() for part in pattern.parts)}
    winner = None
    if len(signs) == 1 and not catches:
        winner = matchup.challenger if (signs == {-1}) == (measure.better == "lower") else matchup.baseline
    is_open = not signs and not all(phrases.is_close(part, measure) for part in pattern.parts)
    figures = _figures(pattern, matchup, name)
    return Finding(name, _topic(fits, name), headline, figures, _basis(cells, tuned), winner, is_open)


def _topic(fits: pd.DataFrame, name: str) -> str:
    if name == "runtime_s" and not at_their_fastest(fits):
        return "Time, of whole fits as run"
    return MEASURES[name].topic or MEASURES[name].label


def _headline(pattern: Pattern, matchup: Matchup, name: str) -> str:
    measure = MEASURES[name]
    claims = [phrases.claim(part, measure) for part in pattern.parts]
    if not pattern.split_by:
        return f"{matchup.challenger} {claims[0]}" if claims[0] else phrases.no_claim(pattern.parts[0], measure)
    subject = phrases.listed([noun(setting) for setting in pattern.split_by])
    places: dict[str, list[Part]] = {}
    for claim, part in zip(claims, pattern.parts, strict=True):
        if claim:
            places.setdefault(claim, []).append(part)
    if not places:
        return f"the effect depends on {subject}"
    if len(places) == 1 and all(claims):
        return f"{matchup.challenger} {claims[0]}; how much depends on {subject}"
    said = [f"at {_places(parts, pattern)}, {matchup.challenger} {claim}" for claim, parts in places.items()]
    return f"it depends on {subject}: {'; '.join(said)}"


def _places(parts: list[Part], pattern: Pattern) -> str:
    if len(pattern.split_by) == 1 and len(parts) <= _MOST_NAMED:
        [name] = pattern.split_by
        return f"{noun(name)} = {phrases.listed([format_value(_values_of(part, pattern)[name]) for part in parts])}"
    if len(parts) == 1:
        return phrases.setting_in_words(_values_of(parts[0], pattern))
    return f"{len(parts):,} of {len(pattern.parts):,} settings"


def _values_of(part: Part, pattern: Pattern) -> dict[str, Any]:
    return {name: part.cells.settings[name].iloc[0] for name in pattern.split_by}


def _figures(pattern: Pattern, matchup: Matchup, name: str) -> list[str]:
    lines = []
    for part in pattern.parts[:_MOST_DETAILS]:
        place = f"{phrases.setting_in_words(_values_of(part, pattern))}: " if pattern.split_by else ""
        lines.append(place + phrases.figures(part, MEASURES[name], matchup.baseline))
    if len(pattern.parts) > _MOST_DETAILS:
        lines.append(f"The table of effects has the other {len(pattern.parts) - _MOST_DETAILS:,}.")
    return lines


def _catches(fits: pd.DataFrame, matchup: Matchup, name: str, pattern: Pattern) -> dict[int, str]:
    """Cheap is not good: words for each side's saving that comes with clearly worse clusters, at those settings.

    Clusters whose score is known to lie within 5% are not that.
    """
    quality = quality_measure(fits)
    if not MEASURES[name].saving or quality is None:
        return {}
    clusters, catches = paired(fits, matchup, quality), {}
    for sign, saver in ((-1, matchup.challenger), (1, matchup.baseline)):
        places = pd.concat([part.cells.settings[part.where(sign)] for part in pattern.parts])
        there = clusters.merge(places) if len(places) and len(clusters) else clusters.head(0)
        parts = pattern_of(Cells.of(there)).parts if len(there) else []
        worse = [part.where(sign).any() and not phrases.is_close(part, MEASURES[quality]) for part in parts]
        if any(worse):
            extent = "" if all(worse) else " at some settings"
            catches[sign] = f"; but where {saver} saves, its clusters are clearly worse{extent}"
    return catches


def _basis(cells: Cells, tuned: Tuned) -> str:
    basis = f"From {counted(int(cells.counts.sum()), 'pair')} in {counted(cells.repeats, 'repeat')}"
    if cells.varied:
        basis += " over " + " and ".join(
            f"{noun(name)} ({describe_values(cells.settings[name])})" for name in cells.varied
        )
    if tuned.chosen:
        chosen = phrases.listed([noun(name) for name in tuned.chosen])
        basis += f". The best {chosen} was chosen for each finding on the earlier half of the repeats"
    return basis + "."


def _starts(fits: pd.DataFrame, matchup: Matchup) -> str:
    if "init" not in fits:
        return ""
    starts = {name: fits.loc[fits["algorithm"] == name, "init"] for name in (matchup.challenger, matchup.baseline)}
    if alone := [name for name, own in starts.items() if own.isna().all()]:
        return f"These pairs did not share a start, since {phrases.listed(alone)} cannot be given one."
    unshared = [name for name in ("grow", "own") if starts[matchup.challenger].eq(name).any()]
    return f"Under the start {phrases.listed(unshared)}, pairs did not share a start." if unshared else ""


def _explanation(fits: pd.DataFrame, matchup: Matchup) -> str:
    """At one setting, the largest, since an average could mix opposite effects."""
    names = ("iterations", "plain_runtime_s", "runtime_s")
    if not set(names) <= set(measured(fits)):
        return ""
    tuned = at_best(fits, matchup, "plain_runtime_s")
    timed = tuned.fits.dropna(subset=list(names))
    if timed.empty:
        return ""
    setting = first_setting(timed)
    tables = [paired(setting, matchup, name) for name in names]
    if tables[0].empty:
        return ""
    steps, plain, tuned_time = (float(np.mean(table["value"])) for table in tables)
    place = {name: setting[name].dropna().iloc[0] for name in dict.fromkeys(["n_rows", *swept(timed), *tuned.chosen])}

    def times(value: float) -> str:
        return phrases.number(value, MEASURES["runtime_s"])

    as_run = "with each at its fastest" if at_their_fastest(setting) else "in whole fits as run"
    return (
        f"Time is iterations × the cost of an iteration: at {phrases.setting_in_words(place)}, {matchup.challenger} "
        f"takes {times(steps)} the iterations, each costing {times(plain - steps)} in one plain loop "
        f"({times(plain)} in all) and {times(tuned_time - steps)} {as_run} ({times(tuned_time)} in all)."
    )
