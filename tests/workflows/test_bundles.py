"""A bundle reruns elsewhere, holds only what was used, and is checked before it is trusted."""

import io
import shutil
import socket
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import kmexp as api
from kmexp.experiments.storage import records
from kmexp.workflows.bundles import manifest
from tests.helpers import ROOT, opened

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


@pytest.fixture(autouse=True)
def no_chrome(monkeypatch):
    """Printing takes seconds. The walk-through in the docs makes a bundle with its figures."""
    monkeypatch.setattr("kmexp.reports.printing.find_spec", lambda name: None)


@pytest.fixture
def elsewhere(monkeypatch, tmp_path, home):
    """Leaves the author's home and files behind."""

    def move():
        shutil.rmtree(home)
        shutil.rmtree(tmp_path / "author", ignore_errors=True)
        for name in [name for name in sys.modules if name.startswith("helping")]:
            del sys.modules[name]
        monkeypatch.setenv("KMEXP_HOME", str(tmp_path / "reviewer"))

    return move


@pytest.fixture
def paper(kmexp, tmp_path):
    """Outside code with a package beside it, failed fits, added repeats, and data with ids and an unused column."""
    code = tmp_path / "author" / "mine.py"
    (code.parent / "helping").mkdir(parents=True)
    code.write_text(MINE)
    (code.parent / "helping" / "__init__.py").write_text("")
    (code.parent / "helping" / "distances.py").write_text(
        "def nearest(X, centres):\n    return ((X[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)\n"
    )
    (code.parent / "private.py").write_text("PASSWORD = 'unrelated'")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=["a", "b", "salary"])
    api.import_data(table.assign(customer=[f"person-{n}" for n in range(80)], label=[0, 1] * 40), "people")
    settings = ["--dataset", "people", "--column", "a", "--column", "b", "--k", 3, "--sizes", "40,all", "--repeats", 2]
    outside = ["--algorithms", f"improved,{code}:Nearest", "--set", "Nearest.first=1,2", "--score", f"{code}:largest"]
    assert kmexp("run", "--name", "paper", "--outliers", "0,0.1", *settings, *outside)[0] == 0
    assert kmexp("resume", "paper", "--add-repeats", 1)[0] == 0
    status, _, said = kmexp("export", "paper", "--out", tmp_path / "paper.zip")
    assert status == 0
    assert "holds your data" in said
    return tmp_path / "paper.zip"


@pytest.fixture
def small(tmp_path, elsewhere):
    api.run(name="small", dataset="iris", k=3, sizes="all", repeats=2).export(tmp_path / "small.zip")
    elsewhere()
    return tmp_path / "small.zip"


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
def test_it_reproduces_every_score_with_the_original_files_gone(kmexp, paper, elsewhere):
    before, labels = api.load("paper").fits, api.load("paper").labels(1)
    elsewhere()
    status, output, said = kmexp("run", paper)
    assert "Reproduced: every score and count of all 36 fits." in output
    assert status == 0
    assert said.startswith("This runs the bundle's own code")
    after = api.load("paper")
    assert after.fits["largest"].equals(before["largest"])
    assert after.labels(1)[["row", "label"]].equals(labels[["row", "label"]])
    assert kmexp("resume", "paper", "--add-repeats", 1)[0] == 0


@pytest.mark.slow
def test_it_holds_no_ids_unused_columns_or_traces_of_the_machine(paper, tmp_path):
    contents = members(paper)
    tables = [pd.read_parquet(io.BytesIO(contents.pop(name))) for name in list(contents) if name.endswith(".parquet")]
    everything = b"".join(contents.values()).decode("latin-1") + "".join(table.to_csv() for table in tables)
    assert "FileNotFoundError" in everything
    for trace in ("person-", "salary", "PASSWORD", tmp_path.name, "author/"):
        assert trace not in everything
    assert socket.gethostname() not in set(tables[-1]["host"])
    assert "runs its author's Python code" in contents["README.md"].decode().splitlines()[2]


@pytest.mark.slow
def test_the_dashboard_shows_a_rerun_and_never_runs_its_code(kmexp, paper, elsewhere):
    elsewhere()
    kmexp("run", paper)
    add = next(button for button in opened("Results").button if button.label.startswith("Add "))
    assert "not installed or named" in add.click().run().error[0].value


@pytest.mark.slow
@pytest.mark.isolated
def test_what_a_script_handed_over_travels_as_source(kmexp, tmp_path, elsewhere):
    (tmp_path / "author").mkdir()
    (tmp_path / "author" / "script.py").write_text(SCRIPT)
    command = f"import sys, runpy; sys.path.insert(0, {str(ROOT)!r}); runpy.run_path('script.py', run_name='__main__')"
    subprocess.run([sys.executable, "-c", command], cwd=tmp_path / "author", check=True)
    paper = shutil.move(tmp_path / "author" / "paper.zip", tmp_path)
    elsewhere()
    assert b"must stay behind" not in b"".join(members(paper).values())
    assert "Reproduced: every score and count of all 8 fits." in kmexp("run", paper)[1]
    assert api.load("iris columns").fits["error"].isna().all()


def test_a_figure_that_differs_is_named(kmexp, small):
    fits = pd.read_parquet(io.BytesIO(members(small)[manifest.FITS]))
    fits.loc[fits["algorithm"] == "improved", "silhouette"] += 0.01
    rewrite(small, {manifest.FITS: fits.to_parquet()})
    status, output, _ = kmexp("run", small)
    assert status == 1
    assert "Not reproduced: 2 of 4 fits differ." in output
    assert ["Silhouette", "2", "of", "4", "improved"] in [line.split() for line in output.splitlines()]


def test_deleting_the_rerun_removes_the_bundles_data(kmexp, small, tmp_path):
    assert kmexp("run", small)[0] == 0
    assert list((tmp_path / "reviewer").rglob("*.parquet"))
    kmexp("delete", "small")
    assert not list((tmp_path / "reviewer").rglob("*.parquet"))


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


@pytest.mark.parametrize("damage", [lambda whole: whole[:-40], lambda whole: whole[:3000] + b"x" * 9 + whole[3009:]])
def test_a_damaged_download_is_refused(kmexp, small, damage):
    small.write_bytes(damage(small.read_bytes()))
    assert "is damaged" in kmexp("run", small)[2]


def test_an_oversized_bundle_is_refused(kmexp, small, monkeypatch):
    monkeypatch.setattr(manifest, "LARGEST_BYTES", 10_000)
    assert "A bundle holds at most" in kmexp("run", small)[2]


def test_its_settings_cannot_be_changed(kmexp, small):
    assert "--repeats: A bundle is rerun as it is" in kmexp("run", small, "--repeats", 5)[2]
