"""Benchmark data as it comes: arrays, .npy, bare numbers, ARFF, files of labels, and noise."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import kmexp
from kmexp.base.errors import InputError
from kmexp.cli.data import import_
from kmexp.datasets import library
from kmexp.datasets.features import build_features
from tests.helpers import import_text, stored

FOUR_ROWS = "1 2\n3 4\n5 6\n7 8\n"
ARFF = """% A comment, with a ' in it
@RELATION 'two words'

@Attribute\t'petal width'\tREAL % in cm
@attribute "it's" integer
@attribute note string
@attribute seen date "yyyyMMdd"
@attribute 'Class' { 'a b', c, Noise }
@attribute doors {2,4}
@DATA
1.234, 2.5, '50% off', 20240101, 'a b', 2
% between the rows
?,3,Total,20240102,c,4 % after a row
5,6,?,?,Noise,4
7,8,x,20240103,?,2
"""


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def features(name="data"):
    return build_features(library.open_dataset(name), "columns")


def labels_of(dataset):
    return [dataset.about.classes[number] if number >= 0 else None for number in stored(dataset, "truth")]


@pytest.fixture
def with_labels(tmp_path):
    def run(data, labels, **options):
        path = tmp_path / "labels"
        path.write_bytes(labels if isinstance(labels, bytes) else labels.encode())
        return import_text(data, label_file=path, **options)

    return run


LOOKALIKES = {
    "a first row like a header": [[0, 1, 2], [5, 3, 8], [4, 4, 1]],
    "a running number and dates": [[row + 1, 20240101 + row, 7] for row in range(20)],
    "quantity, price and amount": [[row % 4 + 1, row + 0.5, (row % 4 + 1) * (row + 0.5)] for row in range(20)],
    "a last row that is the sum": [[1, 2], [3, 4], [4, 6]],
    "three decimals": [[1.234, 2.345], [3.456, 4.567]],
    "one column": [[3.0], [1e-300], [1e17]],
}


@pytest.mark.parametrize("rows", LOOKALIKES.values(), ids=LOOKALIKES)
@pytest.mark.parametrize("form", ["list", "npy", "text", "savetxt"])
@pytest.mark.slow
def test_every_row_and_column_is_data(rows, form, tmp_path):
    if form == "list":
        kmexp.import_data(rows, "data")
    elif form == "savetxt":
        np.savetxt(tmp_path / "data.gz", rows, header="made by savetxt")
        kmexp.import_data(tmp_path / "data.gz")
    else:
        import_text(npy(rows) if form == "npy" else "\n".join("  " + "  ".join(map(str, row)) for row in rows))
    assert features().values.tolist() == rows


@pytest.mark.parametrize("dtype", ["bool", "uint8", ">i4", "int64", "float16", "float32", "longdouble", "object"])
@pytest.mark.slow
def test_any_type_of_number_keeps_its_values(dtype):
    array = np.asfortranarray(np.random.default_rng(0).uniform(0, 99, (6, 3))).astype(dtype)
    kmexp.import_data(array, "data")
    assert features().values.tolist() == array.astype(float).tolist()


def test_one_dimension_is_one_column():
    kmexp.import_data(np.arange(3), "data")
    assert features().values.tolist() == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        pytest.param(np.zeros((2, 2, 2)), "one or two dimensions", id="cube"),
        pytest.param([[1, 2], [3]], "one length", id="ragged"),
        pytest.param(np.ones((2, 2), complex), "real numbers", id="complex"),
        pytest.param(np.zeros((0, 2)), "empty", id="empty"),
        pytest.param(np.zeros((2, 1001)), "1,000 columns", id="wide"),
    ],
)
def test_an_unusable_array_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        kmexp.import_data(values, "data")


@pytest.mark.parametrize("content", [npy(np.array([1, 2], object)), npy(np.ones(9))[:-8]], ids=["pickle", "cut"])
def test_a_pickled_or_damaged_file_is_not_loaded(content):
    with pytest.raises(InputError, match="damaged, or holds Python objects"):
        import_text(content)


@pytest.mark.parametrize("kind", [list, pd.Series, pd.Categorical, pd.DataFrame])
@pytest.mark.parametrize("data", [np.array, pd.DataFrame])
@pytest.mark.slow
def test_labels_can_be_given_themselves(data, kind):
    kmexp.import_data(data(np.eye(4)), "data", label=kind([10, 2, None, -1]))
    assert labels_of(library.open_dataset("data")) == ["10", "2", None, None]


def test_classes_that_are_numbers_keep_their_order():
    kmexp.import_data(np.arange(12), "data", label=np.arange(12))
    assert features().truth.tolist() == list(range(12))


LABEL_FILES = {
    "plain": "1\n2\n2\n-1\n",
    "gzipped": gzip.compress(b"1\n2\n2\n-1\n"),
    "npy": npy([1.0, 2.0, 2.0, -1.0]),
    "npy of text": npy([b"1", b"2", b"2", b"NOISE"]),
    "header": "cluster id\r\n1\r\n2\r\n2\r\nNoise\r\n\r\n",
    "savetxt": "# y\n1.000000e+00\n2.000000e+00\n2.000000e+00\n-1.000000e+00\n",
    "row numbers": ",0\n0,1\n1,2\n2,2\n3,\n",
    "one line": "1 2 2 -1.0",
    "blank line": "1\n2\n\n2\nNA\n",
    "utf-16": "1\n2\n2\n−1\n".encode("utf-16"),
}


@pytest.mark.parametrize("content", LABEL_FILES.values(), ids=LABEL_FILES)
@pytest.mark.slow
def test_a_file_of_labels_is_read_however_it_was_saved(content, with_labels):
    assert labels_of(with_labels(FOUR_ROWS, content)) == ["1", "2", "2", None]


@pytest.mark.parametrize(
    "header",
    [
        pytest.param("", id="no header"),
        pytest.param("species\n", id="any header"),
        pytest.param("label\n", id="a label's header"),
    ],
)
def test_labels_may_be_words(header, with_labels):
    assert labels_of(with_labels(FOUR_ROWS, f"{header}a b\nc d\n\nc\xa0d\n")) == ["a b", "c d", None, "c d"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("1\n2\n2\n", "4 rows, but 3 labels", id="too few"),
        pytest.param("9\n1\n1\n2\n2\n", "4 rows, but 5 labels", id="one too many"),
        pytest.param("y\n1\n2\n2\n", "4 rows, but 3 labels under the header", id="a header in place of one"),
        pytest.param("", "4 rows, but 0 labels", id="empty"),
        pytest.param(FOUR_ROWS, "several numbers", id="the data again"),
        pytest.param("a,1\nb,1\nc,2\nd,2\n", "several columns", id="two columns"),
        pytest.param(npy(np.eye(2)), "shape", id="a matrix"),
    ],
)
def test_labels_that_do_not_fit_are_refused(content, cause, with_labels):
    with pytest.raises(InputError, match=cause):
        with_labels(FOUR_ROWS, content)


@pytest.mark.parametrize(
    "odd_row",
    [
        pytest.param("3,3,3,3", id="too wide"),
        pytest.param("3,oops,3", id="unreadable"),
        pytest.param("3,,", id="partly empty"),
        pytest.param(",,", id="empty"),
        pytest.param("NA,NA,NA", id="all missing"),
    ],
)
@pytest.mark.slow
def test_labels_stay_with_their_rows(odd_row, with_labels):
    rows = [odd_row if row == 3 else f"{row},{row},{row}" for row in range(8)]
    with_labels("\n".join(["x,y,z", *rows]), "\n".join(map(str, range(8))))
    assert stored(library.open_dataset("data"), "v0::INT::VARCHAR = label")[-4:] == [True] * 4


def test_a_totals_row_needs_no_label(with_labels):
    assert labels_of(with_labels("name,x\na,1\nSubtotal,1\nb,2\n", "7\n8\n")) == ["7", "8"]


def test_labels_stay_with_the_rows_of_an_array():
    kmexp.import_data([[0, 0], [np.nan, np.nan], [np.inf, 2], [3, 3]], "data", label=list("abcd"))
    assert stored(library.open_dataset("data"), "v0", "label") == [(0, "a"), (None, "b"), (3, "d")]


def test_a_class_column_is_no_feature_beside_a_file_of_labels(with_labels):
    assert with_labels("x,class\n1,0\n2,0\n3,1\n", "1\n2\n2\n").about.numeric_columns == ["x"]


@pytest.mark.parametrize(
    ("noise", "classes"),
    [
        pytest.param(None, ["0", "1"], id="the usual marks"),
        pytest.param(0, ["1"], id="a number"),
        pytest.param("0.0", ["1"], id="the same number as text"),
        pytest.param("", ["-1", "0", "1", "Noise"], id="none"),
        pytest.param(7, ["0", "1"], id="a label that no row has"),
    ],
)
def test_noise_is_no_class(noise, classes):
    assert import_text("x,label\n1,-1\n2,0\n3,1\n4,Noise\n5,1", noise=noise).about.classes == classes


def test_noise_needs_labels():
    with pytest.raises(InputError, match="has none"):
        import_text(FOUR_ROWS, noise=0)


@pytest.mark.slow
def test_noise_is_clustered_and_not_scored():
    kmexp.import_data([0, 1, 2, 50, 51, 52], "data", label=[1, 1, 0, 2, 2, 0], noise=0)
    fits = kmexp.run(dataset="data", algorithms="standard", k="true", sizes="all", init="k-means++", repeats=1).fits
    assert fits.loc[0, "k"] == 2
    assert fits.loc[0, "n_rows"] == 6
    assert fits.loc[0, "adjusted_rand"] == 1


def test_the_command_counts_the_noise(tmp_path):
    (tmp_path / "a.data").write_text("0\t1\n2.500 3\n4\t5\n")
    (tmp_path / "a.labels").write_text("0\n0\n1\n")
    arguments = [str(tmp_path / "a.data"), "--label-file", str(tmp_path / "a.labels"), "--noise", "0"]
    assert "Rows labelled as noise (0): 2." in CliRunner().invoke(import_, arguments).output


@pytest.mark.parametrize("content", [ARFF, gzip.compress(ARFF.encode())], ids=["plain", "gzipped"])
def test_arff_values(content):
    assert stored(import_text(content), "v0", "v1") == [(1.234, 2.5), (None, 3), (5, 6), (7, 8)]


def test_only_numeric_attributes_are_features():
    assert import_text(ARFF).about.numeric_columns == ["petal width", "it's"]


def test_the_class_attribute_is_the_label():
    assert labels_of(import_text(ARFF)) == ["a b", "c", None, None]


def test_the_last_attribute_is_the_class_of_sparse_rows_too():
    dataset = import_text("@relation r\n@attribute x real\n@attribute kind {p,q}\n@data\n{0 2}\n{1 q}\n")
    assert stored(dataset, "v0", "label") == [(2, "p"), (0, "q")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        pytest.param("5,6,", "5,", "Line 14 .* 6 values", id="too few values"),
        pytest.param("5,6,", "5,six,", "Line 14 .* other than a number", id="a word for a number"),
        pytest.param(",c,4", ",d,4", "Line 13 .* does not list", id="an unlisted value"),
        pytest.param("note string", "note relational", "Line 6 .* 'relational'", id="an unknown type"),
        pytest.param("@DATA", "", "Line 11 .* @data", id="no data line"),
    ],
)
def test_a_faulty_arff_file_is_refused_with_its_line(old, new, cause):
    with pytest.raises(InputError, match=cause):
        import_text(ARFF.replace(old, new))


def check_against_loadtxt(data):
    labels = data.with_name(data.name.replace(".data", ".labels0"))
    kmexp.import_data(data, "data", label_file=labels)
    assert np.array_equal(features().values, np.loadtxt(data))
    assert list(map(int, labels_of(library.open_dataset("data")))) == np.loadtxt(labels).tolist()


@pytest.mark.parametrize("name", ["a1", "a3", "birch2", "s1", "s3", "unbalance"])
def test_published_benchmarks_match_loadtxt(shared, name):
    check_against_loadtxt(shared / "labelled" / f"{name}.data.gz")


def test_a_generated_benchmark_matches_loadtxt(tmp_path):
    rng = np.random.default_rng(0)
    np.savetxt(tmp_path / "made.data.gz", rng.integers(10**6, size=(50, 2)), "%8d")
    np.savetxt(tmp_path / "made.labels0.gz", rng.integers(1, 16, 50), "%d")
    check_against_loadtxt(tmp_path / "made.data.gz")
