"""The verdict: a short answer, a table of its figures, and what they hold for. All read from the evidence."""

from dataclasses import dataclass

import pandas as pd

from kmexp.base.messages import joined
from kmexp.base.text_tables import aligned
from kmexp.experiments.analysis import qualifiers
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.findings import Finding
from kmexp.experiments.analysis.summary import best_k, setting_in_words
from kmexp.reports import phrases

_PAIRS_METHOD = (
    "Each repeat runs the algorithms on the same rows, which makes a pair. An effect is the mean over the pairs: "
    "a ratio for times and counts, where 1× is a tie, and a difference for scores, where 0 is. "
    "The intervals are widened so that all of the verdict's claims hold at once, with 95% confidence. "
    "An effect is clear if its interval leaves out the tie, and open if more repeats are needed to know."
)
_RANKS_METHOD = (
    "On each dataset, the algorithms are ranked by their mean over the repeats, and rank 1 is the best. "
    "A lead is significant if Friedman's test and the pair's Wilcoxon test, with Holm's correction, both pass at 5%."
)


@dataclass(frozen=True)
class OpenQuestion:
    subject: str
    more_repeats: int

    def __str__(self) -> str:
        return f"About {self.more_repeats:,} more repeats should settle {self.subject}."


def method(evidence: Evidence) -> str:
    return _RANKS_METHOD if evidence.has_several_datasets else _PAIRS_METHOD


def main_time(evidence: Evidence) -> str:
    """The plain time speaks of the methods, so it leads wherever every algorithm has one."""
    timed = "plain_runtime_s" in evidence.measures and evidence.comparable("plain_runtime_s") == evidence.algorithms
    return "plain_runtime_s" if timed else "runtime_s"


def answer(evidence: Evidence) -> str:
    """One or two sentences: on the time, and on the clusters."""
    time = main_time(evidence)
    if evidence.has_several_datasets:
        rankings = [evidence.ranking(name) for name in (evidence.quality, time) if name in evidence.measures]
        return " ".join(phrases.conclusion(one) for one in rankings if one) or why_no_answer(evidence)
    on_time = _findings_on(evidence, time)
    on_clusters = _findings_on(evidence, evidence.quality) + _findings_on(evidence, "centre_shift")
    if not on_time:
        return why_no_answer(evidence)
    opening = f"Compared with {evidence.baseline}"
    if time == "plain_runtime_s":
        opening += " in the same plain loop"
    if len(evidence.matchups) > 1:
        clusters = f" As for the clusters, {_by_claim(on_clusters)}." if on_clusters else ""
        return f"{opening}, {_by_claim(on_time)}.{clusters}"
    clusters = f" It {', and '.join(map(phrases.claim, on_clusters))}." if on_clusters else ""
    return f"{opening}, {on_time[0].matchup.challenger} {phrases.claim(on_time[0])}.{clusters}"


def why_no_answer(evidence: Evidence) -> str:
    failed = [name for name in evidence.algorithms if name in evidence.never_ran]
    if not failed:
        return "A verdict needs paired fits of two algorithms."
    can_go_on = evidence.baseline in failed and len(evidence.algorithms) - len(failed) > 1
    advice = " Choose another baseline to compare the others." if can_go_on else ""
    return f"There is no verdict, since every fit of {joined(failed)} failed.{advice}"


def _findings_on(evidence: Evidence, measure: str | None) -> list[Finding]:
    return [finding for finding in evidence.findings if finding.measure == measure]


def _by_claim(findings: list[Finding]) -> str:
    """Challengers of which the same is true are named together."""
    challengers: dict[str, list[str]] = {}
    for finding in findings:
        challengers.setdefault(phrases.claim(finding, briefly=True), []).append(finding.matchup.challenger)
    clauses = []
    for claim, names in challengers.items():
        subject = names[0] if len(names) == 1 else f"each of {joined(names)}"
        clauses.append(f"{subject} {claim}")
    return "; ".join(clauses)


def short_findings(evidence: Evidence, measure: str) -> list[str]:
    """A sentence for each challenger, to stand beside a measure's chart."""
    if measure not in evidence.measures:
        return []
    findings = filter(None, (evidence.finding(matchup, measure) for matchup in evidence.matchups))
    return [*map(phrases.with_figures, findings), *qualifiers.left_out(evidence, measure)]


def figures_table(evidence: Evidence) -> pd.DataFrame:
    """The figures behind the answer, as text."""
    return _ranks_table(evidence) if evidence.has_several_datasets else _findings_table(evidence)


def _findings_table(evidence: Evidence) -> pd.DataFrame:
    rows = []
    for finding in evidence.findings:
        measure = finding.definition
        for row in finding.quoted.to_dict("records"):
            rows.append(
                {
                    "Algorithm": finding.matchup.challenger,
                    "Measure": measure.name_in_words,
                    "At": _setting_of(row, finding),
                    "Effect": phrases.number(row["effect"], measure),
                    "95% interval": phrases.interval(row, measure),
                    "Reading": phrases.reading(row, finding),
                    "Failed pairs": f"{row['failed']:,}" if row["failed"] else "",
                }
            )
    table = pd.DataFrame(rows)
    unneeded = [name for name in table if not table[name].any()]
    if rows and len(evidence.matchups) == 1:
        unneeded.append("Algorithm")
    return table.drop(columns=unneeded)


def _setting_of(row: phrases.Record, finding: Finding) -> str:
    pooled = f"mean over {phrases.pooled_settings(finding)}" if finding.pooled_over else ""
    chosen = f"chosen {setting_in_words(finding.tuned)}" if finding.tuned else ""
    return ", ".join(filter(None, [phrases.place(row, finding), pooled, chosen]))


def _ranks_table(evidence: Evidence) -> pd.DataFrame:
    table = pd.DataFrame(
        {one.measure.name_in_words: one.test.mean_ranks.map("{:.2f}".format) for one in evidence.rankings}
    )
    if evidence.rankings:
        table = table.sort_values(str(table.columns[0]), key=pd.to_numeric, kind="stable")
    if evidence.rankings and evidence.rankings[0].failed.any():
        table["Failed fits"] = evidence.rankings[0].failed.map("{:,}".format)
    return table.fillna("").reset_index(names="Mean rank of")


def notes(evidence: Evidence) -> list[str]:
    """What the figures hold for."""
    if not evidence.has_several_datasets:
        return qualifiers.of_findings(evidence) if evidence.findings else []
    measures_of: dict[str, list[str]] = {}
    for ranking in evidence.rankings:
        for note in qualifiers.of_ranking(evidence, ranking):
            measures_of.setdefault(note, []).append(ranking.measure.name_in_words)
    common = [note for note, measures in measures_of.items() if len(measures) == len(evidence.rankings)]
    lines = [" ".join([qualifiers.scope(evidence), *common])]
    for note, measures in measures_of.items():
        if note not in common:
            lines.append(note if note.startswith(joined(measures)) else f"{joined(measures)}: {note}")
    return lines


def open_question(evidence: Evidence) -> OpenQuestion | None:
    """The first that is open, of the time, the iterations and the clusters."""
    for measure in (main_time(evidence), "iterations", evidence.quality, "centre_shift"):
        for finding in _findings_on(evidence, measure):
            if row := finding.open_question:
                whose = f" of {finding.matchup.challenger}" if len(evidence.matchups) > 1 else ""
                at = f" at {phrases.place(row, finding)}" if finding.by else ""
                topic = finding.definition.topic.removeprefix("the ")
                return OpenQuestion(f"the {topic}{whose}{at}", int(row["more_repeats"]))
    return None


def as_text(evidence: Evidence) -> str:
    table = figures_table(evidence)
    table_lines = aligned(table.columns, with_repeated_keys_blank(table).to_numpy().tolist()) if len(table) else []
    closing = [*qualifiers.warnings(evidence), *notes(evidence)]
    if sentence := best_k(evidence.fits):
        closing.append(sentence)
    if question := open_question(evidence):
        closing.append(str(question))
    paragraphs = [answer(evidence), "\n".join(table_lines), "\n".join(closing)]
    return "\n\n".join(filter(None, paragraphs))


def with_repeated_keys_blank(table: pd.DataFrame) -> pd.DataFrame:
    """A row that goes on with the algorithm and the measure above it leaves those empty."""
    keys = [name for name in ("Algorithm", "Measure") if name in table]
    shown = table.copy()
    for count, name in enumerate(keys, start=1):
        shown[name] = table[name].mask(table.duplicated(keys[:count]), "")
    return shown
