"""Tables and figures for a paper."""

import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import kmexp
from kmexp.base.errors import InputError
from kmexp.reports import printing
from kmexp.reports.latex_floats import BOLD, LatexCell, LatexRow, LatexSection, LatexTable, floats
from tests.methods.outside_code import Fussy
from tests.shared_runs import own_home

NAME = r"[50%] a_b & $c$ #1, {x} \input ~^ <y>|--"


@pytest.fixture(scope="module")
def shared_result(tmp_path_factory):
    with own_home(tmp_path_factory) as folder:
        kmexp.import_data(load_iris(as_frame=True).frame, NAME)
        return folder / "home", kmexp.run(dataset=f"{NAME},wine", k="true", sizes="50, all", beta=[1, 2], repeats=4)


@pytest.fixture
def result(shared_result, monkeypatch):
    home, result = shared_result
    monkeypatch.setenv("KMEXP_HOME", str(home))
    return result


def exported(result, folder, table, measure=None, kind="tex"):
    result.export(folder / f"out.{kind}", table, measure=measure)
    return (folder / f"out.{kind}").read_text(encoding="utf-8-sig")


def compiled(latex, folder):
    """What LaTeX found too large, and the text of the pages."""
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex is not on the PATH")
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{latex}\end{{document}}"
    (folder / "paper.tex").write_text(document)
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, check=True, capture_output=True)
    text = subprocess.run(["pdftotext", "paper.pdf", "-"], cwd=folder, capture_output=True, text=True).stdout
    log = (folder / "paper.log").read_text(errors="replace")
    return re.findall(r"Overfull.*|Float too large.*", log), " ".join(text.split())


@pytest.mark.slow
@pytest.mark.parametrize("table", ["summary", "effects", "ranks", "tests"])
def test_the_latex_tables_fit_the_page_and_keep_users_text(result, table, tmp_path):
    too_large, text = compiled(exported(result, tmp_path, table), tmp_path)
    assert too_large == []
    assert table == "tests" or all(word in text for word in ("[50%]", "$c$", "#1,", "{x}", r"\input"))


SHAPES = {
    "8 long names on 20 datasets": (8, 20, ["AdaptiveExponentialKMeansWithRestarts", "single_cell_atlas_2024_v"], 1),
    "the widest letters, and no place to break": (8, 20, ["W" * 110, "m" * 110], 1),
    "capitals": (8, 20, ["HDBSCAN_GMM_AUTO", "MNIST_DOWNSAMPLED_AND_AUGMENTED"], 1),
    "more floats than LaTeX can hold": (8, 1500, ["a", "b"], 1),
    "notes longer than a page": (2, 3, ["a", "b"], 150),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_a_table_of_any_shape_fits_the_page_and_loses_no_cell(shape, tmp_path):
    columns, rows, (algorithm, dataset), notes = SHAPES[shape]
    cells = [LatexCell("0.123", BOLD, " ± 0.456", dagger=True)] * columns
    body = LatexSection(
        [LatexRow([f"{dataset}{row}"], cells) for row in range(rows)], heading=f"{algorithm} against another"
    )
    names = [f"{algorithm}{column}" for column in range(columns)]
    table = LatexTable(
        "A score", [f"{algorithm} failed in some of its fits, sadly."] * notes, ["Dataset"], names, [body]
    )
    too_large, text = compiled(floats(table, "tab:a"), tmp_path)
    assert too_large == []
    assert text.count("0.123") == rows * columns
    assert text.count("sadly") == notes


@pytest.fixture(scope="module")
def with_outliers(tmp_path_factory):
    with own_home(tmp_path_factory):
        return kmexp.run(dataset="iris,wine", k="true", sizes="all", outliers=[0, 0.2], repeats=3)


@pytest.fixture(scope="module")
def with_failures(tmp_path_factory):
    fussy = {"algorithms": ["standard", Fussy], "set": {"Fussy.fussy": True}}
    with own_home(tmp_path_factory):
        return kmexp.run(dataset="iris", k=3, sizes="all", repeats=9, **fussy)


@pytest.mark.parametrize(("measure", "share"), [("adjusted_rand", "0"), ("centre_shift", "0.2")])
def test_a_caption_states_the_share_of_outliers(with_outliers, tmp_path, measure, share):
    assert f"share of outliers = {share}." in exported(with_outliers, tmp_path, "ranks", measure)


def test_a_table_holds_only_the_measure_that_was_asked_for(with_outliers, tmp_path):
    text = exported(with_outliers, tmp_path, "ranks", "runtime_s")
    assert "Runtime" in text
    assert "geometric mean" in text
    assert "Rand" not in text


def test_a_measure_narrows_a_table_of_data(with_outliers, tmp_path):
    with_outliers.export(tmp_path / "tests.csv", "tests", measure="nmi")
    assert pd.read_csv(tmp_path / "tests.csv")["measure"].tolist() == ["nmi"]


@pytest.mark.parametrize("kind", ["tex", "csv", "xlsx", "pdf"])
def test_an_unknown_measure_lists_the_known_ones(with_outliers, tmp_path, kind):
    with pytest.raises(InputError, match=r"Unknown measure 'ari'.*adjusted_rand"):
        with_outliers.export(tmp_path / f"ranks.{kind}", "ranks", measure="ari")


def test_the_summary_has_the_mean_and_deviation_of_the_fits(with_outliers):
    keys = ["dataset", "outliers", "algorithm"]
    groups, summary = with_outliers.fits.groupby(keys), with_outliers.summary.set_index(keys).sort_index()
    expected = [
        groups["nmi"].mean(),
        groups["nmi"].std(),
        groups["runtime_s"].agg(lambda one: np.exp(np.log(one).mean())),
    ]
    np.testing.assert_allclose(summary[["nmi_mean", "nmi_sd", "runtime_s_mean"]].T, expected, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "said"),
    [
        pytest.param("adjusted_rand", "counts as the worst", id="a measure that names a winner"),
        pytest.param("inertia", "is left out", id="one that names none"),
    ],
)
def test_failed_fits_are_marked_and_the_caption_says_what_became_of_them(with_failures, tmp_path, measure, said):
    text = exported(with_failures, tmp_path, "summary", measure)
    assert text.count(r"\rlap{$^\dagger$}") == 1
    assert said in text


@pytest.mark.slow
def test_exact_ties_share_the_bold(tmp_path):
    result = kmexp.run(dataset="iris", k=2, sizes="all", algorithms="standard,sklearn", repeats=2)
    assert result.summary["adjusted_rand_mean"].nunique() == 1
    assert exported(result, tmp_path, "summary").count(r"\textbf") == 2


@pytest.mark.slow
def test_the_effects_of_the_later_half_have_a_heading_of_their_own(tmp_path):
    result = kmexp.run(dataset="blobs-overlapping", sizes=100, beta="1, 4", repeats=4)
    headings = re.findall(r"\\multicolumn.*", exported(result, tmp_path, "effects").replace(r"\\", " "))
    assert ["later half" in heading for heading in headings] == [False, True]


@pytest.mark.parametrize(
    ("table", "x", "said"),
    [("ranks", None, "share of outliers = 0."), (None, "dataset", "Pooled over share of outliers")],
    ids=["at one setting", "pooled"],
)
def test_a_figure_says_what_it_holds_for(with_outliers, table, x, said):
    assert said in with_outliers.figure(table=table, x=x).layout.title.text.replace("<br>", " ")


def test_the_effects_on_several_datasets_have_a_panel_each(with_outliers):
    titles = [title.text for title in with_outliers.figure(table="effects").layout.annotations]
    assert titles == ["Dataset: iris", "Dataset: wine"]


@pytest.mark.slow
def test_a_browser_that_cannot_start_is_named(with_outliers, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", shutil.which("false"))
    with pytest.raises(InputError, match="did not start"):
        with_outliers.export(tmp_path / "chart.pdf")


@pytest.mark.slow
def test_figures_are_written_on_white(result, tmp_path):
    result.export(tmp_path / "chart.svg", measure="silhouette")
    drawn = (tmp_path / "chart.svg").read_text()
    assert "fill: rgb(255, 255, 255)" in drawn
    assert "stroke-dasharray" in drawn
    assert "improved" in drawn


def test_without_the_extra_it_says_what_to_install(with_outliers, tmp_path, monkeypatch):
    monkeypatch.setattr(printing, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install kaleido"):
        with_outliers.export(tmp_path / "chart.pdf")


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_report_of_a_sweep_over_k_names_the_best(tmp_path):
    result = kmexp.run(dataset="iris", algorithms="standard", k="2, 3", sizes="all", repeats=1)
    best = result.fits.set_index("k")["silhouette"].idxmax()
    assert f"The best k by median silhouette is k = {best} for standard" in exported(
        result, tmp_path, None, kind="html"
    )
