"""Tables for a paper, in booktabs LaTeX. Each is a `tabular` to put in a float of your own."""

import math
from collections.abc import Callable, Iterable, Sequence

from kmexp.experiments.analysis import qualifiers, summary
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.tables import effects_table
from kmexp.experiments.design.spec import axis_label
from kmexp.methods.scores import Measure
from kmexp.reports.rank_figures import figure_text, ranking_footer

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


def _number(value: float, measure: Measure) -> str:
    return "--" if math.isnan(value) else figure_text(value, measure).replace("-", "$-$")


def _tabular(comments: Iterable[str], text_columns: int, header: Row, blocks: Iterable[Iterable[Row]]) -> str:
    def line(cells: Row) -> str:
        return " & ".join(cells) + r" \\"

    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {' '.join(comment.split())}" for comment in comments)]
    lines += [rf"\begin{{tabular}}{{{'l' * text_columns}{'r' * (len(header) - text_columns)}}}", r"\toprule"]
    lines.append(line([escaped(cell) for cell in header]))
    for block in blocks:
        lines += [r"\midrule", *map(line, block)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _headline_measures(evidence: Evidence) -> dict[str, Measure]:
    return {name: measure for name, measure in evidence.measures.items() if measure.verdict or name == "nmi"}


def _summary(evidence: Evidence) -> str:
    settings, measures = summary.swept(evidence.fits) or ["n_rows"], _headline_measures(evidence)
    failed = ["failed"] if len(evidence.failures) else []
    rows = [
        [escaped(summary.format_value(row[name])) for name in (*settings, "algorithm")]
        + [_number(row[f"{name}_median"], measure) for name, measure in measures.items()]
        + [str(row[name]) for name in failed]
        for row in summary.full_summary(evidence.fits).to_dict("records")
    ]
    header = [*map(axis_label, settings), "Algorithm", *(one.label for one in measures.values()), *failed]
    return _tabular(["Medians over repeats.", *qualifiers.warnings(evidence)], len(settings) + 1, header, [rows])


def _effects(evidence: Evidence) -> str:
    table, settings = effects_table(evidence), summary.swept(evidence.fits)
    counts = ["pairs", "failed"] if table["failed"].any() else ["pairs"]
    blocks = []
    for name, measure in _headline_measures(evidence).items():
        sign = r"$\times$" if measure.ratio else ""
        blocks.append(
            [
                [escaped(measure.label), escaped(f"{row['challenger']} / {row['baseline']}")]
                + [escaped(summary.format_value(row[name])) or "all" for name in settings]
                + [_number(row["effect"], measure) + sign, _number(row["low"], measure), _number(row["high"], measure)]
                + [str(row[count]) for count in counts]
                for row in table[table["measure"] == name].to_dict("records")
            ]
        )
    header = ["Measure", "Pair", *map(axis_label, settings), "Effect", "From", "To", *map(str.capitalize, counts)]
    comments = ["Geometric mean ratios or mean differences, with 95% intervals.", *qualifiers.warnings(evidence)]
    return _tabular(comments, len(settings) + 2, header, filter(None, blocks))


def _ranks(evidence: Evidence) -> str:
    measures = [name for name in evidence.ranked_measures if name in _headline_measures(evidence)]
    rankings = list(filter(None, map(evidence.ranking, measures)))
    names = list(dict.fromkeys(name for ranking in rankings for name in ranking.means.columns))
    comments = ["Bold is the best mean; underlined ones are not clearly behind it.", *qualifiers.warnings(evidence)]
    blocks = []
    for ranking in rankings:
        comments += [f"{ranking.measure.label}: {note}" for note in qualifiers.of_ranking(evidence, ranking)]
        rows: list[Row] = [[rf"\multicolumn{{{len(names) + 1}}}{{l}}{{\emph{{{escaped(ranking.measure.label)}}}}}"]]
        for dataset, means in ranking.means_table().groupby("dataset", sort=False):
            cells = {
                row["algorithm"]: _MARKED[row["mark"]].format(_number(row["mean"], ranking.measure))
                for row in means.to_dict("records")
            }
            rows.append([escaped(str(dataset)), *(cells.get(name, "--") for name in names)])
        for title, texts in ranking_footer(ranking).items():
            rows.append([escaped(title), *(texts.get(name, "--") for name in names)])
        blocks.append(rows)
    return _tabular(comments, 1, ["Dataset", *names], blocks)


LATEX_TABLES: dict[str, Callable[[Evidence], str]] = {"summary": _summary, "effects": _effects, "ranks": _ranks}
