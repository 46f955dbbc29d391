"""The paragraph that states what was run."""

import numpy as np
import pytest
from sklearn import cluster, datasets
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import kmexp
from kmexp.experiments.storage import records
from kmexp.reports.protocol import protocol
from kmexp.workflows.exporting import Export
from tests.helpers import import_text, shop_csv
from tests.methods.outside_code import first_label
from tests.shared_runs import own_home

pytestmark = pytest.mark.slow


def protocol_of(**fields):
    experiment = records.named(kmexp.run(k=3, sizes=20, repeats=1, **fields).name)
    return protocol(experiment, Export(experiment).evidence)


@pytest.fixture(scope="module")
def of_outside_code(tmp_path_factory):
    rivals = [cluster.KMeans(init=datasets.load_iris().data[:3]), make_pipeline(PCA(np.int64(2)), cluster.DBSCAN())]
    with own_home(tmp_path_factory):
        return protocol_of(dataset="iris", algorithms=rivals, set={"KMeans.max_iter": [5, 7]}, scores=[first_label])


@pytest.mark.parametrize(
    "said",
    [
        pytest.param(
            "KMeans (sklearn.cluster.KMeans) had n_clusters = k, random_state = the repeat's seed", id="k and the seed"
        ),
        pytest.param("init = an array of 3 × 4", id="an array"),
        pytest.param("max_iter = 5 or 7, and otherwise its defaults.", id="a swept parameter"),
        pytest.param("pca__n_components = 2", id="a step of a pipeline"),
        pytest.param("our own first_label", id="a score"),
    ],
)
def test_it_states_what_was_given(of_outside_code, said):
    assert said in of_outside_code


@pytest.fixture(scope="module")
def of_scalings(tmp_path_factory):
    with own_home(tmp_path_factory):
        import_text(shop_csv(), "shop")
        texts = [
            protocol_of(algorithms="standard", dataset="blobs, iris"),
            protocol_of(algorithms="standard", dataset="iris", scaling="robust, log"),
            protocol_of(algorithms="standard", dataset="shop", features="basket-mix, rfm"),
        ]
    return " ".join(texts)


@pytest.mark.parametrize(
    "said",
    [
        pytest.param("blobs (columns; 20 rows; scaling: none)", id="the default of generated data"),
        pytest.param("iris (columns; 20 rows; scaling: standard)", id="the default of a table"),
        pytest.param("iris (columns; 20 rows; scaling: robust, log)", id="two that were asked for"),
        pytest.param("shop (basket-mix; 20 rows; scaling: log)", id="the default of baskets"),
        pytest.param("shop (rfm; 20 rows; scaling: log-standard)", id="the default of customers"),
    ],
)
def test_it_names_the_scaling_that_was_used(of_scalings, said):
    assert said in of_scalings
