"""Outside estimators run as they are, and what they were given is on record."""

import functools
import importlib
import json

import cloudpickle
import numpy as np
import pytest
from sklearn import cluster, datasets
from sklearn.base import BaseEstimator, ClusterMixin, clone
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
from kmexp.reports.protocol import protocol

IRIS = datasets.load_iris().data
CLUSTERERS = [
    one
    for one in vars(cluster).values()
    if isinstance(one, type) and issubclass(one, ClusterMixin) and hasattr(one(), "fit_predict")
]


class WrappedMixture:
    def __init__(self, n_components=1, random_state=None):
        self.n_components, self.random_state = n_components, random_state

    def fit(self, X, y=None):
        self.labels_ = GaussianMixture(self.n_components, random_state=self.random_state).fit_predict(X)


class Projected:
    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit_predict(self, X):
        return cluster.DBSCAN().fit_predict(PCA(self.n_components).fit_transform(X))


class Wrapper(BaseEstimator):
    def __init__(self, inner=None, before=None):
        self.inner, self.before = inner, before

    def fit(self, X):
        self.labels_ = self.inner.fit_predict(X)


class Renaming:
    def __init__(self, n_clusters=2):
        self._count = n_clusters

    def fit(self, X):
        self.labels_ = np.arange(len(X)) % self._count


class OnFirstColumn(GaussianMixture):
    def fit(self, X):
        self.labels_ = self.fit_predict(X[:, :1])


def first_rows(X, k, random_state, skip=0):
    return X[skip : skip + k]


def run(*algorithms, **more):
    fields = {"dataset": "iris", "k": 3, "sizes": "all", "repeats": 1, "scaling": "none"}
    return kmexp.run(algorithms=list(algorithms), **fields | more)


def given_to(result, fit=0):
    return json.loads(result.fits["given"][fit])


def protocol_of(result):
    return protocol(records.named(result.name), result._export.evidence)


def rebuilt(value):
    if not isinstance(value, dict):
        return value
    return np.array(value["array"], value["dtype"]) if "array" in value else float(value["float"])


def imported(name):
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def assert_same_labels(result, estimator):
    labels = result.labels(0)
    np.testing.assert_array_equal(labels["label"], estimator.fit_predict(IRIS[labels["row"]]))


@pytest.mark.parametrize("as_instance", [False, True], ids=["class", "instance"])
@pytest.mark.parametrize("owner", [*CLUSTERERS, GaussianMixture, BayesianGaussianMixture])
def test_the_record_alone_gives_the_same_labels(owner, as_instance):
    result = run(owner() if as_instance else owner)
    given = given_to(result)
    parameters = {name: rebuilt(value) for name, value in given["parameters"].items()}
    assert_same_labels(result, imported(given["estimator"])(**parameters))


def test_the_record_alone_gives_the_same_labels_for_a_pipeline():
    result = run(make_pipeline(StandardScaler(), PCA(2), GaussianMixture(covariance_type="diag")))
    given = given_to(result)
    steps = [step["tuple"] for step in given["parameters"]["steps"]]
    pipeline = imported(given["estimator"])([(name, imported(step["estimator"])()) for name, step in steps])
    pipeline.set_params(**{path: value for path, value in given["parameters"].items() if "__" in path})
    assert_same_labels(result, pipeline)


@pytest.mark.parametrize(
    ("estimator", "path"),
    [
        pytest.param(GaussianMixture, "n_components", id="a mixture"),
        pytest.param(WrappedMixture, "n_components", id="a wrapped mixture"),
        pytest.param(cluster.KMeans(5), "n_clusters", id="an instance with another k"),
        pytest.param(cluster.SpectralClustering(n_components=2), "n_clusters", id="components beside clusters"),
        pytest.param(make_pipeline(cluster.KMeans(9), cluster.KMeans()), "kmeans-2__n_clusters", id="the last step"),
        pytest.param(make_pipeline(PCA(2), WrappedMixture()), "wrappedmixture__n_components", id="a plain last step"),
        pytest.param(Wrapper(GaussianMixture(), SelectKBest(k=1)), "inner__n_components", id="a wrapper"),
        pytest.param(cluster.Birch(n_clusters=cluster.KMeans()), "n_clusters__n_clusters", id="an estimator for k"),
    ],
)
def test_k_goes_to_the_parameter_that_is_declared_for_it(estimator, path):
    result = run(estimator)
    assert [one for one, what in given_to(result)["supplied"].items() if what == "k"] == [path]
    assert result.fits["clusters_found"][0] == 3


@pytest.mark.parametrize(
    ("estimator", "swept"),
    [
        pytest.param(make_pipeline(PCA(2), cluster.DBSCAN()), {}, id="a pipeline with a PCA"),
        pytest.param(Projected, {}, id="components that are dimensions"),
        pytest.param(Renaming(), {}, id="an instance that keeps k under another name"),
        pytest.param(cluster.AgglomerativeClustering(None, distance_threshold=5), {}, id="None in an instance"),
        pytest.param(cluster.Birch, {"Birch.n_clusters": "None"}, id="None in the spec"),
        pytest.param(GaussianMixture, {"GaussianMixture.n_components": 5}, id="components in the spec"),
    ],
)
def test_the_verdict_says_who_got_no_k(estimator, swept):
    result = run("standard", estimator, set=swept)
    assert result.fits["error"].isna().all()
    assert "was not given k" in result.verdict


def test_a_number_for_k_in_the_spec_is_refused():
    with pytest.raises(InputError, match="is the experiment's k"):
        run(cluster.KMeans, set={"KMeans.n_clusters": 4})


@pytest.mark.parametrize(
    "estimator",
    [
        pytest.param(
            cluster.KMeans(3, init="k-means++", max_iter=1, random_state=1), id="a start equal to the default"
        ),
        pytest.param(cluster.KMeans(3, init=IRIS[:3], max_iter=1), id="an array"),
        pytest.param(cluster.KMeans(3, init=first_rows, max_iter=1), id="a function"),
        pytest.param(cluster.KMeans(3, init="random", n_init=np.int64(4), max_iter=1, random_state=1), id="restarts"),
        pytest.param(cluster.AgglomerativeClustering(None, distance_threshold=5), id="a threshold"),
    ],
)
def test_what_the_user_set_stands(estimator):
    assert_same_labels(run(estimator, init="random"), clone(estimator))


def test_a_seed_that_stands_is_pointed_out():
    assert "kept a seed of its own" in run("standard", cluster.KMeans(random_state=0)).verdict


def test_a_fit_of_its_own_is_not_passed_over_for_an_inherited_fit_predict():
    labels = run(OnFirstColumn(random_state=0)).labels(0)
    expected = GaussianMixture(3, random_state=0).fit_predict(IRIS[labels["row"], :1])
    np.testing.assert_array_equal(labels["label"], expected)


def test_a_class_that_gives_no_labels_fails_with_the_reason_and_its_record():
    class Averager:
        def fit(self, X):
            self.mean_ = X.mean()

    result = run(Averager)
    assert "its fit sets no labels_" in result.fits["error"][0]
    assert given_to(result)["parameters"] == {}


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


def test_an_instance_with_another_array_is_not_resumed():
    with pytest.raises(InputError, match="set-up of KMeans has changed"):
        run(cluster.KMeans(init=IRIS[:3])).resume(add_repeats=1, algorithms=[cluster.KMeans(init=IRIS[1:4])])


def test_an_instance_stored_in_format_2_goes_on_with_the_shared_start():
    both = ["standard", cluster.KMeans(random_state=0, tol=0)]
    fields = {"name": "x", "dataset": "iris", "algorithms": both, "k": 5, "sizes": "all", "repeats": 1, "tol": 0}
    foreground.run(parse_spec(fields | {"init": "random"}, in_format_2=True), None)
    stored = "init='k-means++', n_init='auto', max_iter=300, tol=0, verbose=0, copy_x=True, algorithm='lloyd'"
    assert records.named("x").environment["parameters of KMeans"] == stored
    kmexp.load("x").resume(add_repeats=3, algorithms=both)
    inertia = fits_table(records.named("x")).groupby("algorithm")["inertia"].apply(list)
    assert inertia["KMeans"] == pytest.approx(inertia["standard"])


@pytest.mark.parametrize(
    "said",
    [
        "KMeans (sklearn.cluster.KMeans) had n_clusters = k, random_state = the repeat's seed",
        "init = an array of 3 × 4",
        "max_iter = 5 or 7, and otherwise its defaults.",
        "pca__n_components = 2",
        "our own first_label",
    ],
)
def test_the_protocol_states_what_was_given(said):
    def first_label(X, labels, truth):
        return labels[0]

    rivals = cluster.KMeans(init=IRIS[:3]), make_pipeline(PCA(np.int64(2)), cluster.DBSCAN())
    assert said in protocol_of(run(*rivals, set={"KMeans.max_iter": [5, 7]}, scores=[first_label]))


@pytest.mark.parametrize(
    ("fields", "used"),
    [
        ({"dataset": "blobs"}, "none"),
        ({"dataset": "iris"}, "standard"),
        ({"dataset": "iris", "scaling": "robust, log"}, "robust, log"),
        ({"dataset": "shop", "features": "basket-mix"}, "log"),
        ({"dataset": "shop", "features": "rfm"}, "log-standard"),
    ],
)
def test_the_protocol_names_the_scaling_that_was_used(shop, fields, used):
    assert f"scaling: {used})" in protocol_of(run("standard", **{"scaling": "default", "sizes": 20} | fields))
