"""Algorithms of the user's own."""

import shutil
import signal
from importlib.metadata import EntryPoint

import pandas as pd
import pytest
from sklearn import cluster, datasets, metrics
from sklearn.preprocessing import StandardScaler

import kmexp as api
from kmexp.base.errors import InputError
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running import queue, worker
from kmexp.experiments.storage import records
from kmexp.methods import loading
from tests.helpers import by_label, checked, opened, start, wait_until

MINE = """
import pathlib, time
import numpy as np

pathlib.Path(__file__).with_name("imported").touch()


class Nearest:
    "No base class, no centres and no iterations."

    def __init__(self, n_clusters, init=None, seed=None, mood="calm"):
        self.n_clusters, self.init, self.mood = n_clusters, init, mood

    def fit(self, X):
        if self.mood == "Cross":
            raise RuntimeError("not today")
        if self.mood == "asleep":
            pathlib.Path(__file__).with_name("asleep").touch()
            time.sleep(3600)
        if self.mood == "stuck":  # in compiled code that lets nothing else in the process run
            pathlib.Path(__file__).with_name("asleep").touch()
            sum(range(10**13))
        self.labels_ = 10 * ((X[:, None] - self.init) ** 2).sum(axis=2).argmin(axis=1)
        X[:] = 0
"""
IRIS = ["--dataset", "iris", "--k", "true", "--sizes", "all", "--repeats", 3]


@pytest.fixture
def mine(tmp_path):
    (path := tmp_path / "my code.py").write_text(MINE + f"# {tmp_path.name}")
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator", [cluster.AgglomerativeClustering(3), cluster.BisectingKMeans(3), cluster.DBSCAN(eps=0.7)], ids=str
)
def test_scikit_learns_clusterers_run_unchanged_and_get_its_own_scores(estimator, monkeypatch):
    seen, fit = [], type(estimator).fit

    def spy(self, X, **more):
        fit(self, X, **more)
        seen.append((X, self.labels_))
        return self

    monkeypatch.setattr(type(estimator), "fit", spy)
    result = api.run(dataset="iris", algorithms=["standard", estimator], k="true", sizes="all", repeats=1)
    row, (X, labels) = result.fits.iloc[1], seen[-1]
    iris = datasets.load_iris()
    truth = iris.target[metrics.pairwise_distances_argmin(X, StandardScaler().fit_transform(iris.data))]
    expected = {
        "adjusted_rand": metrics.adjusted_rand_score(truth, labels),
        "nmi": metrics.normalized_mutual_info_score(truth, labels),
        "silhouette": metrics.silhouette_score(X, labels),
        "davies_bouldin": metrics.davies_bouldin_score(X, labels),
        "calinski_harabasz": metrics.calinski_harabasz_score(X, labels),
        "noise_rows": (labels == -1).sum(),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert row["algorithm"] == type(estimator).__name__
    assert pd.isna(row["iterations"])
    assert pd.isna(row["init"])
    assert len(result.centres(1)) == labels.max() + 1
    assert "did not share a start" in result.verdict
    assert result.verdict in repr(result)
    assert "Plotly.newPlot" in result._repr_html_()


@pytest.mark.slow
def test_it_gets_the_shared_start_and_its_parameters_are_swept(kmexp, mine):
    algorithms = f"{mine}:Nearest,sklearn.cluster:KMeans,standard"
    status, output, _ = kmexp(
        "run", "--name", "x", *IRIS, "--algorithms", algorithms, "--set", "Nearest.mood=calm,Cross", "--tol", 0
    )
    fits = api.load("x").fits
    assert status == 0
    assert "did not share a start" not in output
    assert fits.loc[fits["Nearest.mood"] == "Cross", "error"].tolist() == ["RuntimeError: not today"] * 3
    assert fits["error"].notna().sum() == 3
    inertia = fits.groupby("algorithm")["inertia"].apply(list)
    assert inertia["KMeans"] == pytest.approx(inertia["standard"], rel=1e-2)


@pytest.mark.slow
def test_one_command_ranks_a_users_class_and_it_all_outlives_the_file(kmexp, mine, tmp_path):
    everyone = ["--algorithms", f"standard,improved,trimmed,kmedians,{mine}:Nearest"]
    labelled = ["--dataset", "iris,wine,breast-cancer,digits", *IRIS[2:]]
    status, output, _ = kmexp("run", "--name", "x", *labelled, *everyone, "--out", tmp_path / "table.tex")
    assert status == 0
    assert "4 datasets cannot show a significant difference" in output
    assert (tmp_path / "table.tex").read_text().count(r"\textbf") >= 4
    mine.unlink()
    assert "iris, wine" in kmexp("list")[1]
    for name in ("a.csv", "a.xlsx", "a.html", "a.toml", "a.tex"):
        assert kmexp("export", "x", "--ranks", "--out", tmp_path / name)[0] == 0
    fits, ranks = api.load("x").fits, pd.read_csv(tmp_path / "a.csv").set_index(["measure", "algorithm"])
    expected = (
        fits.groupby(["dataset", "algorithm"])["nmi"].mean().unstack().round(9).rank(axis=1, ascending=False).mean()
    )
    assert ranks.loc["nmi", "mean_rank"].to_dict() == pytest.approx(expected.to_dict())
    assert fits.groupby("dataset")["k"].first().to_dict() == {"iris": 3, "wine": 3, "breast-cancer": 2, "digits": 10}
    for view in ("Ranks", "Overview", "Explore", "Heat map", "One fit", "Table", "Spec"):
        assert not opened("Results", view=view).error


@pytest.mark.slow
def test_changed_code_is_not_resumed(kmexp, mine):
    assert kmexp("run", "--name", "x", *IRIS, "--algorithms", f"{mine}:Nearest")[0] == 0
    assert kmexp("resume", "x", "--add-repeats", 1)[0] == 0
    mine.write_text(MINE.replace("10 *", "20 *"))
    status, _, errors = kmexp("resume", "x", "--add-repeats", 1)
    assert status == 2
    assert "source of Nearest has changed" in errors
    assert records.named("x").total == 4


@pytest.mark.slow
def test_a_class_from_a_notebook_runs_and_resumes_only_unchanged():
    def defined(code):
        exec(code.replace("pathlib.Path(__file__)", "pathlib.Path('/').is_dir #"), cell := {"__name__": "__main__"})
        return cell["Nearest"](2)

    result = api.run(dataset="wine", algorithms=[defined(MINE), defined(MINE)], k=3, sizes="all", repeats=2)
    assert set(result.fits["algorithm"]) == {"Nearest", "Nearest_2"}
    assert len(result.resume(add_repeats=1, algorithms=[defined(MINE)] * 2).fits) == 6
    with pytest.raises(InputError, match="has changed"):
        result.resume(add_repeats=1, algorithms=[defined(MINE.replace("10 *", "20 *"))] * 2)
    with pytest.raises(InputError, match="handed over in Python"):
        result.resume(add_repeats=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        pytest.param(["--algorithms", "nowhere.py:A"], "Cannot read", id="no such file"),
        pytest.param(["--algorithms", "no.such.module:A"], "Cannot import no.such.module", id="no such module"),
        pytest.param(["--algorithms", "{}:Nope"], "no class or estimator 'Nope'. It has: Nearest", id="no such class"),
        pytest.param(["--algorithms", "sklearn.decomposition:PCA"], "not a clusterer", id="a transformer"),
        pytest.param(["--algorithms", "pathlib:Path"], "no method fit", id="no estimator"),
        pytest.param(
            ["--algorithms", "{}:Nearest", "--set", "Nearest.colour=1"], "no parameter 'colour'", id="no such parameter"
        ),
        pytest.param(
            ["--algorithms", "{}:Nearest", "--set", "Other.mood=1"], "no outside algorithm", id="another's parameter"
        ),
        pytest.param(["--set", "mood"], "Class.parameter=1,2,4", id="a setting with no value"),
        pytest.param(["--dataset", "iris,shop", "--k", "true"], "'shop' has no true labels", id="no true k"),
    ],
)
def test_each_mistake_gets_one_message_before_any_work(kmexp, mine, request, arguments, cause):
    if "shop" in cause:
        request.getfixturevalue("shop")
    status, output, errors = kmexp("run", *(argument.format(mine) for argument in arguments))
    assert cause in errors
    assert len(errors.splitlines()) == 1
    assert output == ""
    assert status == 2
    assert records.experiments() == []


@pytest.mark.slow
def test_nothing_from_a_browser_or_a_stored_result_imports_code(kmexp, mine, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copy(mine, tmp_path / "planted.py")
    for reference in ("planted:Nearest", f"{mine}:Nearest"):
        app = opened("Sweep")
        checked(app.file_uploader[0].set_value(("a.toml", f"algorithms = '{reference}'".encode(), "text/plain")).run())
        assert "not installed or named" in app.error[0].value
    assert not (tmp_path / "imported").exists()

    assert kmexp("run", "--name", "x", *IRIS, "--algorithms", f"standard,{mine}:Nearest")[0] == 0
    (tmp_path / "imported").unlink()
    loading._from_file.cache_clear()
    assert len(api.load("x").ranks)
    for action in ("Rerun", "Edit as new", "Add "):
        button = next(one for one in opened("Results").button if one.label.startswith(action))
        app = checked(button.click().run())
        assert "not installed or named" in app.error[0].value
    assert not (tmp_path / "imported").exists()


def test_a_browser_cannot_name_a_cache_folder(monkeypatch, tmp_path):
    ward = "sklearn.cluster:AgglomerativeClustering"
    monkeypatch.setattr(loading, "offered", lambda: {"ward": ward})
    given = {"algorithms": ward, "set": {"AgglomerativeClustering.memory": str(tmp_path)}}
    assert parse_spec(given, may_import=True).names == ["AgglomerativeClustering"]
    with pytest.raises(InputError, match="memory names a folder on the server"):
        parse_spec(given)


@pytest.mark.slow
def test_an_installed_algorithm_is_offered(monkeypatch, kmexp):
    point = EntryPoint("ward", "sklearn.cluster:AgglomerativeClustering", loading.ENTRY_POINTS)
    monkeypatch.setattr(loading, "entry_points", lambda group: [point] if group == point.group else [])
    monkeypatch.setattr(loading, "_installed", loading._installed.__wrapped__)
    assert "ward" in by_label(opened("Sweep").multiselect, "Algorithms").options
    assert parse_spec({"algorithms": "ward"}).names == ["AgglomerativeClustering"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "mood"),
    [
        pytest.param("ctrl-c", "asleep", id="by Ctrl-C"),
        pytest.param("cancel", "asleep", id="by the command"),
        pytest.param("dashboard", "stuck", id="in the dashboard's worker, and in compiled code"),
    ],
)
def test_a_hung_fit_can_be_cancelled(kmexp, mine, monkeypatch, how, mood):
    given = {"name": "x", "dataset": "iris", "algorithms": f"{mine}:Nearest"}
    if how == "dashboard":
        monkeypatch.setenv("KMEXP_ALGORITHMS", "")
        loading.offer([given["algorithms"]])
        queue.start(parse_spec(given | {"Nearest.mood": mood}), worker.launch)
    else:
        process = start("run", *(f"--{name}={value}" for name, value in given.items()), "--set", f"Nearest.mood={mood}")
    wait_until(mine.with_name("asleep").exists)
    if how == "ctrl-c":
        process.send_signal(signal.SIGINT)
    else:
        assert kmexp("cancel", "x")[0] == 0
    if how != "dashboard":
        assert "Traceback" not in process.communicate(timeout=30)[1]
        assert process.returncode == 130
    assert records.named("x").state == "cancelled"


@pytest.mark.slow
@pytest.mark.parametrize("attribute", ["single", "given.single"])
def test_an_instance_in_a_file_is_treated_like_one_from_python(tmp_path, attribute):
    (path := tmp_path / "made.py").write_text(
        "import types, sklearn.cluster\n"
        "single = sklearn.cluster.AgglomerativeClustering(linkage='single')\n"
        "given = types.SimpleNamespace(single=single)"
    )
    both = [f"{path}:{attribute}", cluster.AgglomerativeClustering(linkage="single")]
    result = api.run(dataset="iris", algorithms=both, k=3, sizes="all", repeats=1)
    assert result.fits["algorithm"].tolist() == ["single", "AgglomerativeClustering"]
    pd.testing.assert_frame_equal(result.labels(0), result.labels(1))
