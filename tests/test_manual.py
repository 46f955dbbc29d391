"""The manual: its commands run as they are written, and its links lead somewhere."""

import re
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

from tests.helpers import ROOT

WALK_THROUGHS = ROOT / "docs" / "walk-throughs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def run_commands(page, folder):
    script = f'set -e\nkmexp() {{ {sys.executable} -m kmexp "$@"; }}\n{"".join(blocks(page, "sh"))}'
    return subprocess.run(["bash", "-c", script], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def quoted_output(page):
    """The lines that a page shows as output, with single spaces, since a table's columns vary in width."""
    return [" ".join(line.split()) for block in blocks(page, "text") for line in block.splitlines()]


def printed_lines(output):
    return [" ".join(line.split()) for line in output.splitlines()]


@pytest.mark.slow
def test_the_papers_claim(tmp_path):
    page = WALK_THROUGHS / "paper-claim.md"
    output = run_commands(page, tmp_path)
    assert set(quoted_output(page)) <= set(printed_lines(output))
    assert "is moved less by outliers" in output
    assert pd.read_csv(tmp_path / "speed.csv")["repeat"].nunique() == 60
    assert "Compared with standard" in (tmp_path / "speed.html").read_text()


@pytest.mark.slow
def test_from_a_class_to_a_bundle_that_reproduces(tmp_path):
    page = WALK_THROUGHS / "own-algorithm.md"
    (tmp_path / "mine.py").write_text(blocks(page, "python")[0])
    output = run_commands(page, tmp_path)
    assert "Reproduced: every score and count of all 180 fits." in output
    assert "failed" not in output.split("Reproduced")[0]
    assert "PowerMeans" in (tmp_path / "ranks.tex").read_text()
    assert (tmp_path / "ranks.pdf").read_bytes().startswith(b"%PDF")
    bundled = zipfile.ZipFile(tmp_path / "paper.zip").namelist()
    assert {"code/mine.py", "tables/tests-adjusted_rand.tex", "figures/ranks-adjusted_rand.pdf"} <= set(bundled)


@pytest.mark.slow
def test_from_a_sales_file_to_segments(tmp_path):
    page = WALK_THROUGHS / "customer-segments.md"
    (tmp_path / "data").symlink_to(ROOT / "data")
    output = run_commands(page, tmp_path)
    assert set(quoted_output(page)) <= set(printed_lines(output))
    assert "no clear clusters" in output
    found, applied = pd.read_excel(tmp_path / "segments.xlsx"), pd.read_csv(tmp_path / "customers.csv")
    assert applied["segment_name"].tolist() == found["segment_name"].tolist()
    assert "Frequent big spenders" in (tmp_path / "segments.html").read_text()
    assert pd.read_csv(tmp_path / "movement.csv")["customers"].sum() == 2469


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
