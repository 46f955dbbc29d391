"""True labels, and the bundled datasets that have them."""

import subprocess
import sys

import pytest
from sklearn.datasets import load_iris

import kmexp
from kmexp.datasets import library
from kmexp.datasets.features import build_features
from tests.helpers import ROOT, import_text


@pytest.mark.parametrize(
    ("header", "options"),
    [
        pytest.param("class", {}, id="class"),
        pytest.param("Target", {}, id="Target"),
        pytest.param("kind", {"label": "kind"}, id="named by the user"),
    ],
)
@pytest.mark.parametrize("as_text", [pytest.param(False, id="numbers"), pytest.param(True, id="text")])
@pytest.mark.slow
def test_a_label_is_never_a_feature(header, options, as_text):
    iris = load_iris(as_frame=True)
    frame = iris.data.assign(**{header: iris.target_names[iris.target] if as_text else iris.target})
    assert kmexp.import_data(frame, "mine", **options).roles == {"label": header}
    fits = kmexp.run(dataset=["mine", "iris"], algorithms="standard", k="true", sizes="all", repeats=2).fits
    mine, bundled = (own[["k", "adjusted_rand", "nmi"]].to_numpy() for _, own in fits.groupby("dataset"))
    assert mine == pytest.approx(bundled)


@pytest.mark.slow
def test_rows_with_no_label_are_clustered_and_not_scored():
    dataset = import_text("x,label\n0,a\n1,a\n2,\n50,b\n51,b\n52,")
    assert build_features(dataset, "columns").truth.tolist() == [0, 0, -1, 1, 1, -1]
    fits = kmexp.run(dataset="data", algorithms="standard", k="true", sizes="all", init="k-means++", repeats=1).fits
    assert fits.loc[0, "k"] == 2
    assert fits.loc[0, "n_rows"] == 6
    assert fits.loc[0, "adjusted_rand"] == 1


def test_a_users_dataset_keeps_the_name_of_a_bundled_one_and_wins():
    assert library.open_dataset("iris").about.totals["rows"] == 150
    import_text("x\n1\n2", "iris")
    assert library.open_dataset("iris").about.totals["rows"] == 2
    assert library.names().count("iris") == 1
    library.rename("iris", "mine")
    assert "Fisher" in library.open_dataset("iris").about.notes[0].text


@pytest.mark.slow
def test_importing_kmexp_loads_nothing_heavy():
    check = "import sys, kmexp; assert not {'numpy', 'pandas', 'numba', 'duckdb'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)
