"""Outside estimators run as they are, and what they were given is on record."""

import functools
import importlib
import json
from dataclasses import dataclass

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn import cluster, datasets
from sklearn.base import ClusterMixin, clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kmexp
from kmexp.base.errors import InputError
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running import foreground
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.methods.given import described
from kmexp.methods.outside import outside_algorithm
from tests.methods.outside_code import Averager, OnFirstColumn, Projected, Renaming, WrappedMixture, Wrapper, first_rows
from tests.shared_runs import own_home

IRIS = datasets.load_iris().data
CLUSTERERS = [
    one
    for one in vars(cluster).values()
    if isinstance(one, type) and issubclass(one, ClusterMixin) and hasattr(one(), "fit_predict")
]


def run(*algorithms, **more):
    fields = {"dataset": "iris", "k": 3, "sizes": "all", "repeats": 1, "scaling": "none"}
    return kmexp.run(algorithms=list(algorithms), **fields | more)


def given_to(result, fit=0):
    return json.loads(result.fits["given"][fit])


def rebuilt(value):
    if not isinstance(value, dict):
        return value
    return np.array(value["array"], value["dtype"]) if "array" in value else float(value["float"])


def imported(name):
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


@dataclass
class Fitted:
    """One estimator's fit."""

    name: str
    row: pd.Series
    labels: pd.DataFrame
    given: dict


def run_together(cases, tmp_path_factory, **more):
    """One experiment for all the cases, since each run takes half a second. Gives its result, and the fits by case."""
    with own_home(tmp_path_factory):
        result = run(*cases.values(), init="random", **more)
        rows = result.fits.set_index("algorithm")
        fits = {}
        for case, name in zip(cases, records.named(result.name).spec.names, strict=True):
            row = rows.loc[name]
            given = json.loads(row["given"]) if pd.notna(row["given"]) else {}
            fits[case] = Fitted(name, row, result.labels(int(row["fit"])), given)
    return result, fits


def assert_same_labels(fitted, estimator):
    expected = estimator.fit_predict(IRIS[fitted.labels["row"]])
    np.testing.assert_array_equal(fitted.labels["label"], expected)


OWNERS = [*CLUSTERERS, GaussianMixture, BayesianGaussianMixture]
AS_THEY_COME = {f"{owner.__name__}, the class": owner for owner in OWNERS}
AS_THEY_COME |= {f"{owner.__name__}, an instance": owner() for owner in OWNERS}
TAKING_K = {  # with the path of the parameter that gets k
    "a mixture": (GaussianMixture, "n_components"),
    "a wrapped mixture": (WrappedMixture, "n_components"),
    "an instance with another k": (cluster.KMeans(5), "n_clusters"),
    "components beside clusters": (cluster.SpectralClustering(n_components=2), "n_clusters"),
    "the last step": (make_pipeline(cluster.KMeans(9), cluster.KMeans()), "kmeans-2__n_clusters"),
    "a plain last step": (make_pipeline(PCA(2), WrappedMixture()), "wrappedmixture__n_components"),
    "a wrapper": (Wrapper(GaussianMixture(), SelectKBest(k=1)), "inner__n_components"),
    "an estimator for k": (cluster.Birch(n_clusters=cluster.KMeans()), "n_clusters__n_clusters"),
}
SET_BY_THE_USER = {
    "a start equal to the default": cluster.KMeans(3, init="k-means++", max_iter=1, random_state=1),
    "an array": cluster.KMeans(3, init=IRIS[:3], max_iter=1),
    "a function": cluster.KMeans(3, init=first_rows, max_iter=1),
    "restarts": cluster.KMeans(3, init="random", n_init=np.int64(4), max_iter=1, random_state=1),
    "a threshold": cluster.AgglomerativeClustering(None, distance_threshold=5),
}
WITHOUT_K = {
    "a pipeline with a PCA": make_pipeline(PCA(2), cluster.DBSCAN()),
    "components that are dimensions": Projected,
    "an instance that keeps k under another name": Renaming(),
    "None in an instance": cluster.AgglomerativeClustering(None, distance_threshold=5),
    "None in the spec": cluster.Birch,
    "components in the spec": GaussianMixture,
}


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    cases = AS_THEY_COME | SET_BY_THE_USER
    cases |= {case: estimator for case, (estimator, _) in TAKING_K.items()}
    cases["a pipeline"] = make_pipeline(StandardScaler(), PCA(2), GaussianMixture(covariance_type="diag"))
    cases["a fit of its own"] = OnFirstColumn(random_state=0)
    return run_together(cases, tmp_path_factory)[1]


@pytest.fixture(scope="module")
def without_k(tmp_path_factory):
    cases = {"standard": "standard", **WITHOUT_K, "a seed of its own": cluster.KMeans(random_state=0)}
    swept = {"Birch.n_clusters": "None", "GaussianMixture.n_components": 5}
    return run_together(cases, tmp_path_factory, set=swept)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("case", AS_THEY_COME)
def test_the_record_alone_gives_the_same_labels(fits, case):
    given = fits[case].given
    parameters = {name: rebuilt(value) for name, value in given["parameters"].items()}
    assert_same_labels(fits[case], imported(given["estimator"])(**parameters))


@pytest.mark.slow
def test_the_record_alone_gives_the_same_labels_for_a_pipeline(fits):
    given = fits["a pipeline"].given
    steps = [step["tuple"] for step in given["parameters"]["steps"]]
    pipeline = imported(given["estimator"])([(name, imported(step["estimator"])()) for name, step in steps])
    pipeline.set_params(**{path: value for path, value in given["parameters"].items() if "__" in path})
    assert_same_labels(fits["a pipeline"], pipeline)


@pytest.mark.slow
@pytest.mark.parametrize("case", TAKING_K)
def test_k_goes_to_the_parameter_that_is_declared_for_it(fits, case):
    _, expected = TAKING_K[case]
    assert [path for path, what in fits[case].given["supplied"].items() if what == "k"] == [expected]
    assert fits[case].row["clusters_found"] == 3


@pytest.mark.slow
@pytest.mark.parametrize("case", WITHOUT_K)
def test_the_verdict_says_who_got_no_k(without_k, case):
    result, fits = without_k
    assert result.fits["error"].isna().all()
    assert f"{fits[case].name} was not given k" in result.verdict


def test_a_number_for_k_in_the_spec_is_refused():
    with pytest.raises(InputError, match="is the experiment's k"):
        run(cluster.KMeans, set={"KMeans.n_clusters": 4})


@pytest.mark.slow
@pytest.mark.parametrize("case", SET_BY_THE_USER)
def test_what_the_user_set_stands(fits, case):
    assert_same_labels(fits[case], clone(SET_BY_THE_USER[case]))


@pytest.mark.slow
def test_a_seed_that_stands_is_pointed_out(without_k):
    result, _ = without_k
    assert "KMeans kept a seed of its own" in result.verdict


@pytest.mark.slow
def test_a_fit_of_its_own_is_not_passed_over_for_an_inherited_fit_predict(fits):
    labels = fits["a fit of its own"].labels
    expected = GaussianMixture(3, random_state=0).fit_predict(IRIS[labels["row"], :1])
    np.testing.assert_array_equal(labels["label"], expected)


def test_a_class_that_gives_no_labels_fails_with_the_reason_and_its_record():
    result = run(Averager)
    assert "its fit sets no labels_" in result.fits["error"][0]
    assert given_to(result)["parameters"] == {}


@pytest.mark.slow
def test_a_step_of_a_pipeline_can_be_swept():
    result = run(make_pipeline(PCA(), cluster.KMeans()), set={"Pipeline.pca__n_components": [1, 2]})
    assert [given_to(result, fit)["parameters"]["pca__n_components"] for fit in (0, 1)] == [1, 2]


def test_a_definition_survives_the_way_to_another_process():
    spec = parse_spec({"algorithms": [make_pipeline(PCA(), cluster.KMeans(init=lambda X, k, random_state: X[:k]))]})
    assert cloudpickle.loads(cloudpickle.dumps(spec)).code == spec.code


def test_a_record_has_no_address_or_path(tmp_path):
    text = json.dumps(described([tmp_path / "a", str(tmp_path / "a"), object(), first_rows, np.random.RandomState(0)]))
    assert "0x" not in text
    assert tmp_path.name not in text


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda n: cluster.DBSCAN(eps=np.float32(n)), id="a NumPy number"),
        pytest.param(lambda n: cluster.KMeans(init=IRIS[n : n + 3]), id="an array"),
        pytest.param(lambda n: cluster.AgglomerativeClustering(connectivity=np.eye(150, k=n)), id="a large array"),
        pytest.param(lambda n: cluster.KMeans(init=functools.partial(first_rows, skip=n)), id="a partial function"),
        pytest.param(lambda n: cluster.KMeans(init=lambda X, k, random_state: X[n : n + k]), id="a closure"),
        pytest.param(lambda n: cluster.KMeans(random_state=np.random.RandomState(n)), id="a random state"),
        pytest.param(lambda n: make_pipeline(PCA(n), cluster.KMeans()), id="a step"),
    ],
)
def test_what_guards_resuming_follows_the_value(make):
    first, same, other = (outside_algorithm("X", make(n), []).code for n in (1, 1, 2))
    assert first == same
    assert first != other


@pytest.mark.slow
def test_an_instance_with_another_array_is_not_resumed():
    with pytest.raises(InputError, match="set-up of KMeans has changed"):
        run(cluster.KMeans(init=IRIS[:3])).resume(add_repeats=1, algorithms=[cluster.KMeans(init=IRIS[1:4])])


@pytest.mark.slow
def test_an_instance_stored_in_format_2_goes_on_with_the_shared_start():
    both = ["standard", cluster.KMeans(random_state=0, tol=0)]
    fields = {"name": "x", "dataset": "iris", "algorithms": both, "k": 5, "sizes": "all", "repeats": 1, "tol": 0}
    foreground.run(parse_spec(fields | {"init": "random"}, in_format_2=True), None)
    stored = "init='k-means++', n_init='auto', max_iter=300, tol=0, verbose=0, copy_x=True, algorithm='lloyd'"
    assert records.named("x").environment["parameters of KMeans"] == stored
    kmexp.load("x").resume(add_repeats=3, algorithms=both)
    inertia = fits_table(records.named("x")).groupby("algorithm")["inertia"].apply(list)
    assert inertia["KMeans"] == pytest.approx(inertia["standard"])
