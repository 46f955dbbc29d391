"""A bundle reruns elsewhere, holds only what was used, and is checked before it is trusted."""

import io
import shutil
import socket
import subprocess
import sys
import zipfile
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kmexp as api
from kmexp.cli import main
from kmexp.experiments.storage import records
from kmexp.workflows.bundles import manifest
from tests.helpers import ROOT, opened
from tests.shared_runs import own_home

MINE = """
from helping.distances import nearest


class Nearest:
    def __init__(self, n_clusters, first=0):
        self.n_clusters, self.first = n_clusters, first

    def fit(self, X):
        if self.first == 2:
            open(__file__ + ".missing")
        self.labels_ = nearest(X, X[self.first : self.first + self.n_clusters])
        return self


def largest(X, labels, truth):
    return max(list(labels).count(one) for one in set(labels))
"""
SCRIPT = """
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import v_measure_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kmexp

X = "a global that must stay behind"
OFFSET = 1


class Bands:
    def __init__(self, n_clusters=2, weights=None):
        self.n_clusters, self.weights = n_clusters, weights

    def fit(self, X):
        self.labels_ = ranks(X @ self.weights) * self.n_clusters // len(X)
        return self


def ranks(values):
    return np.argsort(np.argsort(values))


def v(X, labels, truth):
    return v_measure_score(truth, labels) + OFFSET


pipeline = make_pipeline(StandardScaler(), KMeans(init="random", n_init=np.int64(2)))
algorithms = ["standard", Bands(weights=np.array([0.1, 1, 2, 3])), pipeline, KMeans]
kmexp.run(dataset="iris", k=3, sizes="all", repeats=2, algorithms=algorithms, scores=[v]).export("paper.zip")
"""


@pytest.fixture(scope="module", autouse=True)
def no_chrome():
    """Printing takes seconds. The walk-through in the docs makes a bundle with its figures."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kmexp.reports.printing.find_spec", lambda name: None)
        yield


def succeeding(*arguments):
    """Runs the command, and gives what it said on the error stream."""
    with redirect_stderr(io.StringIO()) as errors, pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    assert ended.value.code == 0
    return errors.getvalue()


@dataclass
class Paper:
    """A bundle, and what its author saw."""

    bundle: Path
    said_on_export: str
    fits: pd.DataFrame
    labels: pd.DataFrame


def write_authors_code(folder):
    (folder / "helping").mkdir(parents=True)
    (folder / "mine.py").write_text(MINE)
    (folder / "helping" / "__init__.py").write_text("")
    (folder / "helping" / "distances.py").write_text(
        "def nearest(X, centres):\n    return ((X[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)\n"
    )
    (folder / "private.py").write_text("PASSWORD = 'unrelated'")
    return folder / "mine.py"


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """Outside code with a package beside it, failed fits, added repeats, and data with ids and an unused column.

    The author's home and files are gone afterwards.
    """
    with own_home(tmp_path_factory) as folder:
        code = write_authors_code(folder / "author")
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=["a", "b", "salary"])
        api.import_data(table.assign(customer=[f"person-{n}" for n in range(80)], label=[0, 1] * 40), "people")
        data = ["--dataset", "people", "--column", "a", "--column", "b", "--sizes", "40,all", "--outliers", "0,0.1"]
        algorithms = ["--algorithms", f"improved,{code}:Nearest", "--set", "Nearest.first=1,2"]
        succeeding("run", "--name", "paper", "--k", 3, "--repeats", 2, "--score", f"{code}:largest", *data, *algorithms)
        succeeding("resume", "paper", "--add-repeats", 1)
        said = succeeding("export", "paper", "--out", folder / "paper.zip")
        result = api.load("paper")
        paper = Paper(folder / "paper.zip", said, result.fits, result.labels(1))
    shutil.rmtree(folder / "home")
    shutil.rmtree(folder / "author")
    for name in [name for name in sys.modules if name.startswith("helping")]:
        del sys.modules[name]
    return paper


@pytest.fixture(scope="module")
def shared_small(tmp_path_factory):
    with own_home(tmp_path_factory) as folder:
        api.run(name="small", dataset="iris", k=3, sizes="all", repeats=2).export(folder / "small.zip")
    return folder / "small.zip"


@pytest.fixture
def small(shared_small, tmp_path):
    """A copy that a test may damage."""
    return shutil.copy(shared_small, tmp_path / "small.zip")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    contents = members(path) | changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)


@pytest.mark.slow
def test_it_reproduces_every_score_with_the_original_files_gone(kmexp, paper):
    status, output, said = kmexp("run", paper.bundle)
    assert "Reproduced: every score and count of all 36 fits." in output
    assert status == 0
    assert said.startswith("This runs the bundle's own code")
    rerun = api.load("paper")
    assert rerun.fits["largest"].equals(paper.fits["largest"])
    assert rerun.labels(1)[["row", "label"]].equals(paper.labels[["row", "label"]])
    assert kmexp("resume", "paper", "--add-repeats", 1)[0] == 0


@pytest.mark.slow
def test_its_author_is_told_that_it_holds_data(paper):
    assert "holds your data" in paper.said_on_export


@pytest.mark.slow
def test_it_holds_no_ids_unused_columns_or_traces_of_the_machine(paper):
    contents = members(paper.bundle)
    tables = [pd.read_parquet(io.BytesIO(contents.pop(name))) for name in list(contents) if name.endswith(".parquet")]
    everything = b"".join(contents.values()).decode("latin-1") + "".join(table.to_csv() for table in tables)
    assert "FileNotFoundError" in everything
    for trace in ("person-", "salary", "PASSWORD", paper.bundle.parent.name, "author/"):
        assert trace not in everything
    assert socket.gethostname() not in set(tables[-1]["host"])
    assert "runs its author's Python code" in contents["README.md"].decode().splitlines()[2]


@pytest.mark.slow
def test_the_dashboard_shows_a_rerun_and_never_runs_its_code(kmexp, paper):
    kmexp("run", paper.bundle)
    add = next(button for button in opened("Results").button if button.label.startswith("Add "))
    assert "not installed or named" in add.click().run().error[0].value


@pytest.mark.slow
@pytest.mark.isolated
def test_what_a_script_handed_over_travels_as_source(kmexp, tmp_path, home, monkeypatch):
    (tmp_path / "author").mkdir()
    (tmp_path / "author" / "script.py").write_text(SCRIPT)
    no_chrome = "sys.modules['kaleido'] = None"
    command = f"import sys, runpy; {no_chrome}; runpy.run_path('script.py', run_name='__main__')"
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # further threads would only spin
    subprocess.run([sys.executable, "-c", command], cwd=tmp_path / "author", check=True)
    paper = shutil.move(tmp_path / "author" / "paper.zip", tmp_path)
    shutil.rmtree(home)
    shutil.rmtree(tmp_path / "author")
    assert b"must stay behind" not in b"".join(members(paper).values())
    assert "Reproduced: every score and count of all 8 fits." in kmexp("run", paper)[1]
    assert api.load("iris columns").fits["error"].isna().all()


@pytest.mark.slow
def test_a_figure_that_differs_is_named(kmexp, small):
    fits = pd.read_parquet(io.BytesIO(members(small)[manifest.FITS]))
    fits.loc[fits["algorithm"] == "improved", "silhouette"] += 0.01
    rewrite(small, {manifest.FITS: fits.to_parquet()})
    status, output, _ = kmexp("run", small)
    assert status == 1
    assert "Not reproduced: 2 of 4 fits differ." in output
    assert ["Silhouette", "2", "of", "4", "improved"] in [line.split() for line in output.splitlines()]


@pytest.mark.slow
def test_deleting_the_rerun_removes_the_bundles_data(kmexp, small, home):
    assert kmexp("run", small)[0] == 0
    assert list(home.rglob("*.parquet"))
    kmexp("delete", "small")
    assert not list(home.rglob("*.parquet"))


FAULTS = {
    "a path that climbs out": ({"code/../../escaped.py": b""}, "outside its own folder"),
    "a whole path": ({"/escaped.py": b""}, "outside its own folder"),
    "no manifest": ({"bundle.json": None}, "not a whole bundle"),
    "a broken manifest": ({"bundle.json": b"{"}, "damaged"),
    "a newer format": ({"bundle.json": b'{"format": 99, "sources": [], "rounds": [], "versions": {}}'}, "newer"),
    "no table": ({"data/table-1.parquet": None}, "missing or damaged"),
    "a broken table": ({"data/table-1.parquet": b"PAR1"}, "missing or damaged"),
    "code from outside it": ({"spec.toml": b"algorithms = ['../x.py:X']"}, "not among its code"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_bundle_is_refused_and_leaves_nothing(kmexp, small, tmp_path, fault):
    changes, said = FAULTS[fault]
    rewrite(small, changes)
    status, _, errors = kmexp("run", small)
    assert status == 2
    assert said in errors
    assert [path for path in tmp_path.rglob("*") if path.suffix in (".py", ".parquet")] == []
    assert records.experiments() == []


@pytest.mark.parametrize(
    "damage",
    [lambda whole: whole[:-40], lambda whole: whole[:3000] + b"x" * 9 + whole[3009:]],
    ids=["cut short", "bytes changed"],
)
def test_a_damaged_download_is_refused(kmexp, small, damage):
    small.write_bytes(damage(small.read_bytes()))
    assert "is damaged" in kmexp("run", small)[2]


def test_an_oversized_bundle_is_refused(kmexp, small, monkeypatch):
    monkeypatch.setattr(manifest, "LARGEST_BYTES", 10_000)
    assert "A bundle holds at most" in kmexp("run", small)[2]


def test_its_settings_cannot_be_changed(kmexp, small):
    assert "--repeats: A bundle is rerun as it is" in kmexp("run", small, "--repeats", 5)[2]
