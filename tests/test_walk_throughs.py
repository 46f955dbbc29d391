"""The commands in the docs, run as they are written."""

import re
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run_commands(page, folder):
    script = f'set -e\nkmexp() {{ {sys.executable} -m kmexp "$@"; }}\n{"".join(blocks(page, "sh"))}'
    return subprocess.run(["bash", "-c", script], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_from_a_class_to_a_bundle_that_reproduces(tmp_path):
    (tmp_path / "mine.py").write_text(blocks("your-algorithm.md", "python")[0])
    output = run_commands("your-algorithm.md", tmp_path)
    assert "Reproduced: every score and count of all 180 fits." in output
    assert "failed" not in output.split("Reproduced")[0]
    assert "PowerMeans" in (tmp_path / "ranks.tex").read_text()
    assert (tmp_path / "ranks.pdf").read_bytes().startswith(b"%PDF")
    bundled = zipfile.ZipFile(tmp_path / "paper.zip").namelist()
    assert {"code/mine.py", "tables/tests-adjusted_rand.tex", "figures/ranks-adjusted_rand.pdf"} <= set(bundled)
