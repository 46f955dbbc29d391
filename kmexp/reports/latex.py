"""Tables for a paper, in booktabs LaTeX. Each is a `tabular` to put in a float of your own."""

import math
from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.effects import effects_table
from kmexp.experiments.analysis.ranks import league, ranked_measures
from kmexp.experiments.design.spec import axis_label
from kmexp.methods.scores import MEASURES
from kmexp.reports.rank_figures import figure_text, league_footer

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*`"}  # after a line break, or after ! and ?, these would be read as syntax
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"β": r"$\beta$", "θ": r"$\theta$", "×": r"$\times$", "−": "$-$", "–": "--"}
)
_MARKED = {"best": r"\textbf{{{}}}", "tie": r"\underline{{{}}}", "": "{}"}

Row = Sequence[str]


def escaped(text: str) -> str:
    return text.replace("--", "-\0-").translate(_ESCAPES).replace("\0", "{}")


def _number(value: float, measure: str) -> str:
    return "--" if math.isnan(value) else figure_text(value, measure).replace("-", "$-$")


def _tabular(comment: str, text_columns: int, header: Row, blocks: Iterable[Iterable[Row]]) -> str:
    def line(cells: Row) -> str:
        return " & ".join(cells) + r" \\"

    lines = [rf"% Needs \usepackage{{booktabs}}. {comment}"]
    lines += [rf"\begin{{tabular}}{{{'l' * text_columns}{'r' * (len(header) - text_columns)}}}", r"\toprule"]
    lines.append(line([escaped(cell) for cell in header]))
    for block in blocks:
        lines += [r"\midrule", *map(line, block)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _headline_measures(fits: pd.DataFrame) -> list[str]:
    return [name for name in summary.measured(fits) if MEASURES[name].verdict or name == "nmi"]


def _summary(fits: pd.DataFrame, baseline: str) -> str:
    settings, measures = summary.swept(fits) or ["n_rows"], _headline_measures(fits)
    rows = [
        [escaped(summary.format_value(row[name])) for name in (*settings, "algorithm")]
        + [_number(row[f"{name}_median"], name) for name in measures]
        for row in summary.summarise(fits, settings, measures, repeated=False).to_dict("records")
    ]
    header = [*map(axis_label, settings), "Algorithm", *(MEASURES[name].label for name in measures)]
    return _tabular("Medians over repeats.", len(settings) + 1, header, [rows])


def _effects(fits: pd.DataFrame, baseline: str) -> str:
    table, settings = effects_table(fits, baseline), summary.swept(fits)
    blocks = []
    for measure in _headline_measures(fits):
        sign = r"$\times$" if MEASURES[measure].ratio else ""
        blocks.append(
            [
                [escaped(MEASURES[measure].label), escaped(f"{row['challenger']} / {row['baseline']}")]
                + [escaped(summary.format_value(row[name])) or "all" for name in settings]
                + [_number(row["effect"], measure) + sign, _number(row["low"], measure), _number(row["high"], measure)]
                + [str(row["pairs"])]
                for row in table[table["measure"] == measure].to_dict("records")
            ]
        )
    header = ["Measure", "Pair", *map(axis_label, settings), "Effect", "From", "To", "Pairs"]
    comment = "Geometric mean ratios or mean differences, with 95% intervals."
    return _tabular(comment, len(settings) + 2, header, filter(None, blocks))


def _ranks(fits: pd.DataFrame, baseline: str) -> str:
    names, blocks = list(fits["algorithm"].unique()), []
    for measure in (name for name in ranked_measures(fits) if name in _headline_measures(fits)):
        if found := league(fits, measure, baseline):
            rows: list[Row] = [
                [rf"\multicolumn{{{len(names) + 1}}}{{l}}{{\emph{{{escaped(MEASURES[measure].label)}}}}}"]
            ]
            for dataset, means in found.means.reindex(columns=names).iterrows():
                marks = found.marks.T[dataset].reindex(names, fill_value="")
                cells = (_MARKED[marks[name]].format(_number(means[name], measure)) for name in names)
                rows.append([escaped(str(dataset)), *cells])
            for title, texts in league_footer(found).items():
                rows.append([escaped(title), *(texts.get(name, "--") for name in names)])
            blocks.append(rows)
    return _tabular("Bold is the best mean; underlined ones are not clearly behind it.", 1, ["Dataset", *names], blocks)


LATEX_TABLES: dict[str, Callable[[pd.DataFrame, str], str]] = {
    "summary": _summary,
    "effects": _effects,
    "ranks": _ranks,
}
