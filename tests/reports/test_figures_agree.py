"""Every figure in the verdict, on the page, in the report and in the LaTeX stands in an exported table."""

import html
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import kmexp
from kmexp.experiments.storage import records
from tests.helpers import opened
from tests.methods.outside_code import Fussy
from tests.shared_runs import own_home

pytestmark = pytest.mark.slow

# Counts are checked apart, since a sum over rows is not itself a cell.
FIGURE = re.compile(r"(?<![\w.])[-+]?\d[\d,]*\.\d+(?:e[-+]\d+)?|(?<=About )[\d,]+|\d+ / \d+ / \d+")


EXPERIMENTS = {
    "sizes": {"dataset": "blobs-overlapping", "sizes": "100, 400, 1600", "repeats": 12},
    "a tuned value": {"dataset": "blobs-overlapping", "sizes": "100, 400", "beta": "1, 4", "k": "4, 8", "repeats": 8},
    "datasets and failures": {
        "dataset": "iris, wine, breast-cancer",
        "k": "true",
        "sizes": "all",
        "repeats": 6,
        "algorithms": ["standard", "improved", Fussy],
        "beta": "1, 4",
        "set": {"Fussy.fussy": True},
    },
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """By name, each experiment's home and result. It is run when it is first asked for."""

    @cache
    def run(name):
        with own_home(tmp_path_factory) as folder:
            return folder / "home", kmexp.run(**EXPERIMENTS[name])

    return run


def page_text(result):
    texts = []
    for view in ("Ranks", "Overview", "How sure is this?"):
        app = opened("Results", experiment=records.named(result.name).id, view=view)
        texts += [element.value for element in (*app.markdown, *app.caption, *app.warning)]
        texts += [table.value.to_string() for table in app.dataframe[:-1]]  # the last one is History
    return " ".join(texts).replace("\\", "")


def report_text(result, folder):
    result.export(folder / "report.html")
    page = re.sub(r"<(script|style|pre)\b.*?</\1>", "", (folder / "report.html").read_text(), flags=re.DOTALL)
    page = re.sub(r"<h2>Protocol</h2><p>.*?</p>", "", page)  # its figures are settings and versions
    return html.unescape(re.sub(r"<[^>]+>", " ", page))


def latex_text(result, folder):
    texts = []
    for table in ("summary", "effects", "ranks", "tests"):
        for measure in (None, "runtime_s"):
            result.export(folder / "table.tex", table, measure=measure)
            texts.append((folder / "table.tex").read_text())
    text = re.sub(r"[\d.]+(pt|em)\b", "", " ".join(texts)).replace("$-$", "-")
    return re.sub(r"\$\\times\$10\$\^\{(-?\d+)\}\$", lambda power: f"e{int(power[1]):+}", text)


def stands_in(figure, values, records_of_wins):
    if "/" in figure:
        return figure in records_of_wins
    digits, _, exponent = figure.replace(",", "").partition("e")
    last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
    value = float(figure.replace(",", ""))
    candidates = values if figure[0] in "+-" else np.abs(values)  # "0.012 lower" has its sign in the word
    return bool((np.abs(candidates - value) <= last_place * 0.5001).any())


def exported(result, folder):
    """The sheets of the workbook, less the fits: among so many figures, any would find a match."""
    result.export(folder / "tables.xlsx")
    sheets = pd.read_excel(folder / "tables.xlsx", sheet_name=None, engine="calamine")
    sheets |= {"ranks": result.ranks, "means": result.means, "tests": result.tests}
    return {name: sheet for name, sheet in sheets.items() if name not in ("fits", "about")}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_figure_is_in_an_exported_table(runs, name, tmp_path, monkeypatch):
    home, result = runs(name)
    monkeypatch.setenv("KMEXP_HOME", str(home))
    sheets = exported(result, tmp_path)
    values = np.concatenate(
        [sheet.select_dtypes("number").astype(float).to_numpy().ravel() for sheet in sheets.values()]
    )
    wins = {" / ".join(map(str, row)) for row in sheets["ranks"][["wins", "ties", "losses"]].dropna().to_numpy(int)}
    texts = [result.verdict, page_text(result), report_text(result, tmp_path), latex_text(result, tmp_path)]
    for text in texts:
        figures = FIGURE.findall(text)
        assert len(figures) >= 6
        assert [figure for figure in figures if not stands_in(figure, values, wins)] == []
        for failed, of in re.findall(r"failed in (\d+) of (\d+)", text):
            assert [int(failed), int(of)] in sheets["failures"][["failed", "of"]].values.tolist()


@pytest.mark.parametrize("name", ["sizes", "a tuned value"])
def test_each_line_of_the_verdict_is_one_row_of_the_effects(runs, name):
    _, result = runs(name)
    lines = re.findall(r"(\S+?)×?  +(\S+) to (\S+)  ", result.verdict)
    effects = result.effects[["effect", "low", "high"]].to_numpy()
    assert len(lines) >= 4
    for line in lines:
        matches = [
            all(stands_in(figure, np.array([cell]), ()) for figure, cell in zip(line, row, strict=True))
            for row in effects
        ]
        assert any(matches), line
