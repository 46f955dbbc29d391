"""The page gives the files for a paper that the command gives, for the measure on screen."""

import re

import kmexp
from kmexp.experiments.storage import records
from tests.ui.browser.actions import choose, download, settle


def test_the_files_follow_rank_by(page, tmp_path):
    result = kmexp.run(dataset="iris,wine", k="true", sizes="all", repeats=3)
    for kind in ("tex", "svg"):
        result.export(tmp_path / f"expected.{kind}", "ranks", measure="silhouette")
    page.goto(f"/Results?experiment={records.named(result.name).id}")
    settle(page)
    choose(page, "Rank by", "Silhouette (higher is better)")

    assert download(page, "LaTeX table", tmp_path).read_text() == (tmp_path / "expected.tex").read_text()
    drawn = download(page, "Diagram SVG", tmp_path, menu="For a paper")
    assert texts_in(drawn) == texts_in(tmp_path / "expected.svg")
    assert "Mean rank by silhouette" in texts_in(drawn)


def texts_in(svg):
    return re.findall(r">([^<]+)<", svg.read_text())
