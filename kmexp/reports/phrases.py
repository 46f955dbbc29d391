"""A finding or a ranking in plain words."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from kmexp.base.messages import counted, joined
from kmexp.experiments.analysis.effects import CLEAR, EffectOutcome
from kmexp.experiments.analysis.findings import Finding, is_mostly_failed
from kmexp.experiments.analysis.ranks import Ranking
from kmexp.experiments.analysis.summary import format_value, noun, setting_in_words
from kmexp.methods.scores import Measure

Record = Mapping[Hashable, Any]  # one row of a table, as `to_dict("records")` gives it

_MOST_NAMED = 3
_CERTAINTIES = {EffectOutcome.OPEN: "not clear yet", EffectOutcome.SAME: "the same to within 5%"}


def number(value: float, measure: Measure) -> str:
    """An effect as a ratio or a difference, with enough digits to show which side of a tie it is on."""
    return _ratio(value) if measure.ratio else _difference(value)


def _ratio(value: float) -> str:
    if not 0.1 <= value < 1e6:
        return f"{value:.2g}×"
    if 1e-9 < abs(value - 1) < 0.01:
        return f"{value:.3f}×"
    return f"{value:,.2f}×"


def _difference(value: float) -> str:
    if abs(value) >= 1e6:
        return f"{value:+.2e}"
    if 1e-9 < abs(value) < 0.001:
        return f"{value:+.1e}"
    return f"{round(value, 3) + 0.0:+.3f}"  # adding 0.0 turns -0.0 into 0.0


def interval(row: Record, measure: Measure) -> str:
    if math.isnan(row["low"]):
        return "none from one repeat"
    return " to ".join(number(row[end], measure).removesuffix("×") for end in ("low", "high"))


def reading(row: Record, finding: Finding) -> str:
    """What one row says of the challenger, in a word or two."""
    outcome = row["outcome"]
    if is_mostly_failed(row):
        return "mostly failed"
    if outcome not in CLEAR or not finding.definition.better:
        return "same to 5%" if outcome == EffectOutcome.SAME else str(outcome)
    return "better" if finding.favoured_by(outcome) == finding.matchup.challenger else "worse"


def place(row: Record, finding: Finding) -> str:
    """Such as "1,000 rows" or "k = 4"."""
    values = {name: row[name] for name in finding.by}
    rows = [f"{values.pop('n_rows'):,} rows"] if "n_rows" in values else []
    return ", ".join(filter(None, [*rows, setting_in_words(values)]))


def _places(rows: pd.DataFrame, finding: Finding) -> str:
    """Where an outcome holds, with a space before it. Empty if there is only one place."""
    total = len(finding.rows)
    if total == 1:
        return ""
    if len(rows) == 1:
        return f" at {place(rows.to_dict('records')[0], finding)}"
    if len(finding.by) > 1:
        return " at every setting" if len(rows) == total else f" at {len(rows):,} of {total:,} settings"
    [name] = finding.by
    if len(rows) == total:
        return " at every size" if name == "n_rows" else f" at every {noun(name)}"
    values = [format_value(value) for value in rows[name]]
    are_neighbours = rows.index[-1] - rows.index[0] == len(rows) - 1
    is_a_range = are_neighbours and pd.api.types.is_numeric_dtype(rows[name])
    if is_a_range and len(rows) > 2:
        named = f"{values[0]} to {values[-1]}"
    elif len(rows) <= _MOST_NAMED:
        named = joined(values)
    else:
        what = "sizes" if name == "n_rows" else f"values of {noun(name)}"
        return f" at {len(rows):,} of {total:,} {what}"
    return f" at {named} rows" if name == "n_rows" else f" at {noun(name)} = {named}"


def pooled_settings(finding: Finding) -> str:
    return joined(["sizes" if name == "n_rows" else noun(name) for name in finding.pooled_over])


def claim(finding: Finding, briefly: bool = False) -> str:
    """What the challenger does, with no figures: "is slower at 1,000 rows and faster at 76,000 rows"."""
    measure = finding.definition
    rows = finding.rows
    if finding.rests_on_failures:
        topic = measure.topic or measure.noun
        return f"cannot be judged on {topic}, since {joined(finding.mostly_failed)} failed in most fits"
    clear = rows[rows["outcome"].isin(CLEAR)]
    parts = []
    for outcome, own in clear.groupby("outcome", sort=False):
        slight = " (by under 5%)" if own["within_5_percent"].all() else ""
        when_lower, when_higher = measure.words
        verb = when_higher if outcome == EffectOutcome.HIGHER else when_lower
        parts.append(verb + _places(own, finding) + slight)
    if not parts:
        return _no_claim(finding) + _conditions(finding)
    if finding.trend and len(parts) == 1 and not briefly:
        parts.append(_trend(finding))
    if finding.by == ("n_rows",) and rows["outcome"].iloc[-1] == EffectOutcome.OPEN and not briefly:
        parts[-1] += f", with no clear difference yet at {place(rows.to_dict('records')[-1], finding)}"
    return " and ".join(parts) + _conditions(finding)


def _no_claim(finding: Finding) -> str:
    topic = finding.definition.topic or finding.definition.noun
    if finding.rows["outcome"].eq(EffectOutcome.SAME).all():
        return f"is the same in {topic}, to within 5%"
    if finding.trend:
        return f"is not yet clearly different in {topic} at any one size, but {_trend(finding)}"
    return f"is not yet clearly different in {topic}"


def _trend(finding: Finding) -> str:
    improves = (finding.trend < 0) == (finding.definition.better == "lower")
    return f"{'gains' if improves else 'loses'} ground as the slices grow"


def _conditions(finding: Finding) -> str:
    """What must stand beside a claim wherever it is made."""
    challenger = finding.matchup.challenger
    baseline = finding.matchup.baseline
    text = f", at the chosen {setting_in_words(finding.tuned)}" if finding.tuned else ""
    if finding.saves_with_worse_clusters(challenger):
        text += ", but what it saves comes with worse clusters"
    elif finding.saves_with_worse_clusters(baseline):
        text += f", but what {baseline} saves comes with worse clusters"
    if finding.mostly_failed:
        text += f", though {joined(finding.mostly_failed)} failed in most fits"
    return text


def with_figures(finding: Finding) -> str:
    """The quoted effects, and how far they can be trusted."""
    if finding.rests_on_failures:
        return f"{finding.matchup.challenger} {claim(finding)}."
    measure = finding.definition
    rows = finding.quoted.to_dict("records")
    amounts = [_amount(row["effect"], measure) for row in rows]
    if measure.ratio:
        amounts[0] = f"takes {amounts[0]} the {measure.topic or measure.noun}"
    else:
        amounts[0] = f"scores {amounts[0]}"
    if finding.by:
        amounts = [f"{amount} at {at}" for amount, at in zip(amounts, _short_places(finding), strict=True)]
    certainties = [_certainty(row, finding) for row in rows]
    closing = f"That is {certainties[0]}"
    if len(set(certainties)) > 1:
        amounts = [f"{amount} ({certainty})" for amount, certainty in zip(amounts, certainties, strict=True)]
        closing = ""
    pooling = f", on average over {pooled_settings(finding)}" if finding.pooled_over else ""
    parts = filter(None, [f"{finding.matchup.challenger} {joined(amounts)}{pooling}", closing])
    sentences = [f"{'. '.join(parts)}{_conditions(finding)}."]
    if finding.failed:
        sentences.append(f"A failed fit counts as the worst in {counted(finding.failed, 'pair')}.")
    return " ".join(sentences)


def _certainty(row: Record, finding: Finding) -> str:
    if is_mostly_failed(row):
        return "mostly from failed fits"
    return _CERTAINTIES.get(row["outcome"], f"clearly {reading(row, finding)}")


def _amount(effect: float, measure: Measure) -> str:
    if measure.ratio:
        return number(effect, measure)
    return f"{number(effect, measure)[1:]} {'lower' if effect < 0 else 'higher'}"


def _short_places(finding: Finding) -> list[str]:
    """A lone setting is named only once: "k = 4", "8", "16"."""
    rows = finding.quoted.to_dict("records")
    if len(finding.by) > 1 or finding.by == ("n_rows",):
        return [place(row, finding) for row in rows]
    return [place(rows[0], finding), *(format_value(row[finding.by[0]]) for row in rows[1:])]


def conclusion(ranking: Ranking) -> str:
    """One sentence on who is ahead across the datasets."""
    test = ranking.test
    leaders = ranking.leaders
    names = []
    for name in leaders:
        failed = ranking.failed[name]
        names.append(f"{name} (with {counted(failed, 'failed fit')})" if failed else name)
    verb = "has" if len(leaders) == 1 else "share"
    lead = f"By {ranking.measure.noun}, {joined(names)} {verb} the best mean rank"
    if set(leaders) <= set(ranking.unreliable):
        return f"{lead}, but that is no win, since most of those fits failed."
    if test.datasets < test.fewest_datasets:
        return (
            f"{lead}, but {counted(test.datasets, 'dataset')} cannot show a significant difference among "
            f"{len(test.mean_ranks)} algorithms, which takes at least {test.fewest_datasets}."
        )
    behind = [
        name for name in test.mean_ranks.index if all((leader, name) in test.significant_pairs for leader in leaders)
    ]
    if not behind:
        return f"{lead}, but with no significant lead over any other."
    cheap = ", though with worse clusters" if ranking.saves_with_worse_clusters(leaders, behind) else ""
    return f"{lead}, significantly ahead of {joined(behind)}{cheap}."
