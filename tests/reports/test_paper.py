"""Tables and figures for a paper."""

import os
import shutil
import subprocess

import pandas as pd
import pytest
from sklearn.datasets import load_iris

import kmexp
from kmexp.base.errors import InputError
from kmexp.reports import printing

NAME = r"[50%] a_b & $c$ #1, {x} \input ~^ <y>|--"


@pytest.fixture
def result():
    kmexp.import_data(load_iris(as_frame=True).frame, NAME)
    return kmexp.run(dataset=f"{NAME},wine", k="true", sizes="50, all", beta=[1, 2], repeats=4)


@pytest.mark.slow
def test_the_latex_tables_compile_and_keep_users_text(result, tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex is not on the PATH")
    for table in ("summary", "effects", "ranks"):
        result.export(tmp_path / "table.tex", table)
        (tmp_path / "paper.tex").write_text(
            r"\documentclass{article}\usepackage{booktabs}\pdfpagewidth=60cm\pdfpageheight=200cm"
            r"\begin{document}\input{table}\end{document}"
        )
        subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True, capture_output=True)
        text = subprocess.run(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
        assert r"& $c$ #1, {x} \input" in text


@pytest.mark.slow
def test_figures_are_written_on_white(result, tmp_path):
    result.export(tmp_path / "chart.svg", measure="silhouette")
    drawn = (tmp_path / "chart.svg").read_text()
    assert ("fill: rgb(255, 255, 255)" in drawn, "stroke-dasharray" in drawn, "improved" in drawn) == (True,) * 3


def test_without_the_extra_it_says_what_to_install(result, tmp_path, monkeypatch):
    monkeypatch.setattr(printing, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install kaleido"):
        result.export(tmp_path / "chart.pdf")


def test_the_report_states_the_protocol(result, tmp_path):
    result.export(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    for said in (
        "k = the number of true classes",
        "4 repeats from seed 0",
        "Holm",
        "48 finished and 0 failed",
        "&lt;y&gt;",
    ):
        assert said in text
    assert isinstance(result.summary, pd.DataFrame)
    assert result.summary["fits"].sum() == len(result.fits)
