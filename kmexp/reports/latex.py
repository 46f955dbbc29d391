"""Tables for a paper. Each is of one measure, and its caption says what it holds for."""

import math
import re
from collections.abc import Callable, Sequence

import pandas as pd

from kmexp.base.errors import InputError
from kmexp.base.messages import counted
from kmexp.experiments.analysis import qualifiers, summary
from kmexp.experiments.analysis.effects import CLEAR, EffectOutcome
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.ranks import BEST, TIE, Ranking
from kmexp.experiments.analysis.tables import effects_table, means_at_each_setting
from kmexp.experiments.design.spec import axis_label
from kmexp.methods.scores import Measure
from kmexp.reports import phrases
from kmexp.reports.latex_floats import BOLD, UNDERLINED, LatexCell, LatexRow, LatexSection, LatexTable, floats
from kmexp.reports.latex_text import raised
from kmexp.reports.rank_figures import ranking_footer

_STYLES = {BEST: BOLD, TIE: UNDERLINED, "": ""}
_NOTHING = "–"
_BOLD_KEY = "Bold is the best mean of a row before rounding, and exact ties share it."
_DAGGER_KEY = "† marks a cell with failed fits."


def latex(evidence: Evidence, table: str, measure: str, experiment: str) -> str:
    label = re.sub(r"[^a-z0-9]+", "-", f"{experiment} {table} {measure}".lower()).strip("-")
    return floats(LATEX_TABLES[table](evidence, measure), f"tab:{label}")


def _typeset(figure: str) -> str:
    """With a true minus sign, and a power of ten in place of Python's e."""
    return re.sub(r"e([-+]\d+)", lambda power: f"×10{raised(int(power[1]))}", figure).replace("-", "−")


def _format_of(mean: float, largest: float, measure: Measure) -> str:
    """Three decimals for a score of the usual size, and otherwise three significant digits, or two below 0.001."""
    is_usual_score = not measure.ratio and 0.01 <= largest < 100
    if mean == 0 or is_usual_score:
        return ".3f"
    power = math.floor(math.log10(abs(mean)))
    if not -6 <= power < 7:
        return ".2e"
    digits = 3 if power >= -3 else 2
    decimals = max(0, digits - 1 - power)
    return f",.{decimals}f"


def _mean_cell(row: phrases.Record, largest: float, measure: Measure) -> LatexCell:
    digits = _format_of(row["mean"], largest, measure)
    mean = _typeset(format(row["mean"], digits))
    spread = "" if math.isnan(row["sd"]) else f" ± {_typeset(format(row['sd'], digits))}"
    return LatexCell(mean, style=_STYLES[row["mark"]], rest=spread, dagger=bool(row["failed"]))


def _mean_rows(means: pd.DataFrame, keys: Sequence[str], columns: Sequence[str], measure: Measure) -> list[LatexRow]:
    """One for each value of the keys, with a cell for each algorithm."""
    rows = []
    largest = means["mean"].abs().max()
    for values, own in means.groupby(list(keys), sort=False):
        by_algorithm = {row["algorithm"]: _mean_cell(row, largest, measure) for row in own.to_dict("records")}
        cells = [by_algorithm.get(name, LatexCell(_NOTHING)) for name in columns]
        rows.append(LatexRow([summary.format_value(value) for value in values], cells))
    return rows


def _means_key(means: pd.DataFrame, measure: Measure) -> list[str]:
    mean = "geometric mean" if measure.ratio else "mean"
    if means["sd"].isna().all():
        notes = ["Each cell is one fit, so there is no standard deviation."]
    else:
        notes = [f"Each cell is the {mean} ± the standard deviation over repeats."]
    if measure.better:
        notes.append(_BOLD_KEY)
    if means["failed"].any():
        notes.append(_DAGGER_KEY)
    return notes


def _with_direction(title: str, measure: Measure) -> str:
    return f"{title}, where {measure.direction}" if measure.better else title


def _summary(evidence: Evidence, name: str) -> LatexTable:
    measure = evidence.measures[name]
    means = means_at_each_setting(evidence, name)
    if means.empty:
        raise InputError(f"No fit has a figure for {name} that can be compared.")
    figures = evidence.measurements(name)
    own = summary.not_shared(evidence.fits)
    keys = [one for one in summary.swept(figures) if one not in own] or ["n_rows"]
    keys.sort(key=lambda key: key != "dataset")
    means["algorithm"] = [_with_values(row, own) for row in means.to_dict("records")]
    columns = list(means["algorithm"].unique())
    rows = _mean_rows(means.sort_values(keys, kind="stable"), keys, columns, measure)
    notes = _means_key(means, measure)
    if measure.better:
        notes.append("Bold alone does not show that a difference is real.")
    notes += qualifiers.of_table(evidence, name, figures, [*keys, *own]) + qualifiers.left_out(evidence, name)
    return LatexTable(
        _with_direction(measure.label, measure), notes, list(map(axis_label, keys)), columns, [LatexSection(rows)]
    )


def _with_values(row: phrases.Record, settings: Sequence[str]) -> str:
    values = {name: row[name] for name in settings if pd.notna(row[name])}
    return f"{row['algorithm']} ({summary.setting_in_words(values)})" if values else str(row["algorithm"])


def _effects(evidence: Evidence, name: str) -> LatexTable:
    measure = evidence.measures[name]
    table = effects_table(evidence, [name])
    figures = evidence.measurements(name)
    compared = [one.challenger for one in evidence.matchups if evidence.can_compare(one, name)]
    keys = sorted(summary.swept(figures), key=lambda key: key != "dataset")
    keys = [key for key in keys if key in table]
    table = table[table["challenger"].isin(compared)].drop_duplicates(["challenger", "tuned", *keys])
    if table.empty:
        raise InputError(f"This table needs an algorithm that can be compared with {evidence.baseline} on {name}.")
    own = summary.own_parameters(evidence.fits)
    sections = []
    for (challenger, tuned), part in table.fillna({"tuned": ""}).groupby(["challenger", "tuned"], sort=False):
        later = f", on the later half of the repeats, at the chosen {tuned}" if tuned else ""
        rows = [_effect_row(row, keys, own, measure) for row in part.to_dict("records")]
        sections.append(LatexSection(rows, f"{challenger} against {evidence.baseline}{later}"))
    notes = _effects_key(table, keys, measure) + qualifiers.of_table(evidence, name, figures, keys)
    return LatexTable(
        _with_direction(f"Paired effects on {measure.noun}", measure),
        notes + qualifiers.left_out(evidence, name),
        list(map(axis_label, keys)) or ["Setting"],
        ["Effect", "95% interval", "Pairs"],
        sections,
    )


def _effect_row(row: phrases.Record, keys: Sequence[str], own: Sequence[str], measure: Measure) -> LatexRow:
    values = [summary.format_value(row[key]) or (_NOTHING if key in own else "all") for key in keys]
    effect = LatexCell(
        _typeset(phrases.number(row["effect"], measure)),
        style=BOLD if row["outcome"] in CLEAR else "",
        rest=" (mixed)" if row["outcome"] == EffectOutcome.MIXED else "",
        dagger=bool(row["failed"]),
    )
    interval = _NOTHING if math.isnan(row["low"]) else _typeset(phrases.interval(row, measure))
    return LatexRow(values or ["all"], [effect, LatexCell(interval), LatexCell(f"{row['pairs']:,}")])


def _effects_key(table: pd.DataFrame, keys: Sequence[str], measure: Measure) -> list[str]:
    effect = "geometric mean ratio to" if measure.ratio else "mean difference from"
    notes = {
        f"Each effect is the {effect} the baseline over paired repeats.": True,
        "The intervals are widened to hold all at once, and bold marks an effect whose interval excludes a tie.": True,
        "One repeat gives no interval.": table["low"].isna().any(),
        "A row is pooled over any setting that reads “all”.": table[list(keys)].isna().any(axis=None),
        "A mixed effect averages opposite ones, and claims nothing.": table["outcome"].eq(EffectOutcome.MIXED).any(),
        qualifiers.CHOSEN_ON_HALF: table["tuned"].notna().any(),
        _DAGGER_KEY: table["failed"].any(),
    }
    return [note for note, applies in notes.items() if applies]


def _ranking(evidence: Evidence, name: str) -> tuple[Ranking, list[str]]:
    """With its qualifiers."""
    ranking = evidence.ranking(name)
    if ranking is None:
        raise InputError(f"This table needs two algorithms that can be compared on {name}.")
    stated = [*ranking.at, *summary.own_parameters(evidence.fits)]
    notes = qualifiers.of_table(evidence, name, ranking.measurements, stated)
    return ranking, qualifiers.of_ranking(evidence, ranking) + notes


def _ranks(evidence: Evidence, name: str) -> LatexTable:
    ranking, holds_for = _ranking(evidence, name)
    means = ranking.means_table()
    columns = list(ranking.means.columns)
    footer = []
    for heading, texts in ranking_footer(ranking).items():
        footer.append(LatexRow([heading], [LatexCell(texts[algorithm]) for algorithm in columns]))
    notes = _means_key(means, ranking.measure)
    if means["mark"].eq(TIE).any():
        notes.append("Underlined means are not clearly behind the best over paired repeats.")
    notes.append(f"Wins, ties and losses count datasets, against {ranking.baseline}.")
    sections = [LatexSection(_mean_rows(means, ["dataset"], columns, ranking.measure)), LatexSection(footer)]
    title = _with_direction(ranking.measure.label, ranking.measure)
    return LatexTable(title, notes + holds_for, ["Dataset"], columns, sections)


def _p_value(value: float) -> str:
    return _typeset(f"{value:.3f}" if value >= 0.001 else f"{value:.1e}")


def _test_row(pair: phrases.Record) -> LatexRow:
    ahead = {pair["algorithm"]: "first", pair["versus"]: "second"}.get(pair["ahead"], _NOTHING)
    uncorrected = LatexCell(_p_value(pair["p_value"]))
    corrected = LatexCell(_p_value(pair["p_holm"]), BOLD if pair["ahead"] else "")
    return LatexRow([pair["algorithm"], pair["versus"]], [uncorrected, corrected, LatexCell(ahead)])


def _tests(evidence: Evidence, name: str) -> LatexTable:
    ranking, holds_for = _ranking(evidence, name)
    test = ranking.test
    rows = [_test_row(pair) for pair in test.pairs.to_dict("records")]
    allowance = ", and allows for the values that were tried in tuning" if ranking.tries else ""
    notes = [f"Each p is from Wilcoxon's two-sided signed-rank test, and the corrected one is Holm's{allowance}."]
    if math.isnan(test.friedman_p):
        notes.append("Bold marks a difference that is significant at 5%.")
    else:
        notes.append(f"Friedman's test gives p = {_p_value(test.friedman_p)}.")
        notes.append("Bold marks a pair for which both that and the corrected p are below 5%.")
    if test.datasets < test.fewest_datasets:
        notes.append(f"No difference can be significant on fewer than {counted(test.fewest_datasets, 'dataset')}.")
    title = f"Pairwise tests of {ranking.measure.noun} across datasets"
    return LatexTable(
        title, notes + holds_for, ["First", "Second"], ["p", "Corrected p", "Ahead"], [LatexSection(rows)]
    )


LATEX_TABLES: dict[str, Callable[[Evidence, str], LatexTable]] = {
    "summary": _summary,
    "effects": _effects,
    "ranks": _ranks,
    "means": _ranks,
    "tests": _tests,
}
