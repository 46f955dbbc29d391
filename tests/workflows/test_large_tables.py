"""Tables past the limit, which is lowered here so that a small shop passes it."""

import hashlib
import io
from itertools import combinations

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.preprocessing import RobustScaler, StandardScaler

import kmexp
from kmexp.base.errors import InputError
from kmexp.datasets import library, limits
from kmexp.datasets.features import open_features
from kmexp.datasets.large_table import LargeTable
from kmexp.experiments.storage import records
from kmexp.segments import saved
from kmexp.segments.tables import worst_outliers
from kmexp.ui.common.text import literal
from kmexp.workflows.fit_segments import segments_of_fit
from kmexp.workflows.segment_request import SegmentRequest
from kmexp.workflows.segmenting import segment
from tests.helpers import UNREPEATABLE, import_text, opened
from tests.segments.imports import start_with

pytestmark = pytest.mark.slow  # most of these run an experiment, or read every row several times

ROWS, LIMIT = 3000, 4000
COLUMNS = ["quantity", "amount"]
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet}
RUN = {"dataset": "sales", "features": "lines", "sizes": [100, 400], "repeats": 3, "k": 3}


def _sales():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "customer": rng.integers(0, 1500, ROWS),
            "invoice": rng.integers(0, 2500, ROWS),
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 366, ROWS), "D"),
            "item": rng.choice(list("abcdef"), ROWS),
            "quantity": rng.choice([1, 2, 9], ROWS, p=[0.8, 0.1, 0.1]),
            "amount": rng.lognormal(2, 1, ROWS).round(2),
        }
    ).set_axis(range(2, ROWS + 2))  # by their line in the file


SALES = _sales()


@pytest.fixture
def sales():
    return start_with(SALES.to_csv(index=False), "sales")


@pytest.fixture
def lower_limit(monkeypatch):
    return lambda cells=LIMIT: monkeypatch.setattr(limits, "FEATURE_CELLS", cells)


@pytest.fixture
def large(sales, lower_limit):
    lower_limit()
    table = open_features(sales, "lines")
    assert isinstance(table, LargeTable)
    return table


def figures(result):
    return result.fits.drop(columns=UNREPEATABLE).sort_values("fit", ignore_index=True)


def test_duckdb_scales_as_scikit_learn_does(large):
    X = SALES[COLUMNS].to_numpy(float)
    robust = RobustScaler().fit(X)
    robust.scale_[0] = np.abs(X[:, 0] - 1).mean()  # most quantities are 1, so they have no interquartile range
    expected = {
        "none": X,
        "standard": StandardScaler().fit_transform(X),
        "robust": robust.transform(X),
        "log-standard": StandardScaler().fit_transform(np.log1p(X)),
    }
    for name, scaled in expected.items():
        assert_allclose(large.fit_scaling(name, 0.0).apply(X.copy()), scaled, atol=1e-12)


@pytest.mark.parametrize("order", ["shuffle", "time"])
def test_a_fixed_order_gives_its_first_rows(large, order):
    def md5(line):
        return int.from_bytes(hashlib.md5(f"7:{line}".encode()).digest()[8:], "little")

    first = sorted(SALES.index, key=md5 if order == "shuffle" else SALES["date"].get)[:400]
    labels = kmexp.run(**RUN | {"sizes": 400, "order": order, "seed": 7, "repeats": 1}).labels(0)
    assert labels["row"].tolist() == [line - 2 for line in first]


@pytest.mark.parametrize("features", ["lines", "basket-mix", "rfm", "pool"])
def test_fits_in_a_fixed_order_are_those_of_a_table_in_memory(sales, lower_limit, features):
    settings = RUN | {"features": features, "order": "shuffle", "scaling": "standard", "repeats": 1}
    settings |= {"columns": list("abcdef")} if features == "pool" else {}
    in_memory = figures(kmexp.run(**settings))
    lower_limit(3000)
    assert isinstance(open_features(sales, features, columns=settings.get("columns", ())), LargeTable)
    pd.testing.assert_frame_equal(figures(kmexp.run(**settings)), in_memory, rtol=1e-9)


def test_each_repeat_draws_its_own_even_sample(sales, lower_limit):
    lower_limit()
    table = open_features(sales, "lines", identified=True)
    draws = [table.first_rows(table.reshuffled(0, repeat), 300).ids.to_numpy() for repeat in range(40)]
    assert all(len(set(draw)) == 300 for draw in draws)
    assert stats.chisquare(np.bincount((np.concatenate(draws) - 2) // 100)).pvalue > 0.01
    shared = [len(np.intersect1d(one, other)) for one, other in combinations(draws, 2)]
    by_chance = stats.hypergeom(ROWS, 300, 300)
    assert np.mean(shared) == pytest.approx(by_chance.mean(), rel=0.03)
    assert np.std(shared) == pytest.approx(by_chance.std(), rel=0.1)
    assert_array_equal(table.first_rows(table.reshuffled(0, 5), 20).ids, draws[5][:20])


def test_a_fits_labels_and_inertia_are_those_of_the_rows_that_it_names(large):
    result = kmexp.run(**RUN, algorithms="standard", tol=0)
    scaled = StandardScaler().fit_transform(SALES[COLUMNS])
    used = set()
    for fit in result.fits.query("n_rows == 400").itertuples():
        labels = result.labels(fit.fit)
        rows = pd.DataFrame(scaled[labels["row"]])
        inertia = ((rows - rows.groupby(labels["label"]).transform("mean")) ** 2).sum(axis=None)
        assert fit.inertia == pytest.approx(inertia)
        used.add(frozenset(labels["row"]))
    assert len(used) == 3


def test_auto_ends_at_the_largest_slice(large):
    assert kmexp.run(**RUN | {"sizes": "auto", "repeats": 1}).fits["n_rows"].max() == LIMIT // 2


@pytest.mark.parametrize("sizes", ["all", LIMIT // 2 + 1], ids=["all rows", "one row too many"])
def test_a_larger_slice_is_refused(large, sizes):
    with pytest.raises(InputError, match=r"limit of 4,000 values\. Choose sizes of up to 2,000"):
        kmexp.run(**RUN | {"sizes": sizes})


def test_fewer_columns_allow_more_rows(large):
    narrow = kmexp.run(**RUN | {"sizes": "all", "widths": 1, "repeats": 1})
    assert set(narrow.fits["n_rows"]) == {ROWS}


def test_added_repeats_are_those_of_a_longer_run(large):
    resumed = kmexp.run(**RUN | {"repeats": 1}).resume(add_repeats=2)
    one, other = (
        figures(result).drop(columns="fit").sort_values(["repeat", "n_rows", "algorithm"], ignore_index=True)
        for result in (resumed, kmexp.run(**RUN))
    )
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.isolated
def test_outside_code_gets_each_repeats_rows(large):
    def total(X, labels, truth):
        return X.sum()

    result = kmexp.run(**RUN, algorithms="standard", scores=[total])
    scaled = StandardScaler().fit_transform(SALES[COLUMNS])
    assert_allclose(result.fits["total"], [scaled[result.labels(fit)["row"]].sum() for fit in result.fits["fit"]])


def test_a_cluster_gets_each_repeats_rows(large):
    from distributed import LocalCluster  # here, since it is slow to load

    address = {"protocol": "tcp://", "host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **address) as cluster:
        on_cluster = kmexp.run(**RUN, scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(figures(on_cluster), figures(kmexp.run(**RUN)))


def test_a_bundle_holds_each_repeats_rows(large, kmexp, tmp_path, monkeypatch):
    monkeypatch.setattr("kmexp.workflows.bundles.making._for_a_paper", lambda _: [])
    kmexp("run", "--dataset=sales", "--features=lines", "--sizes=100,400", "--repeats=3", "--name=first")
    assert kmexp("export", "first", "--out", tmp_path / "paper.zip")[0] == 0
    status, output, _ = kmexp("run", tmp_path / "paper.zip", "--name=again")
    assert status == 0
    assert "Reproduced: every score and count of all 12 fits." in output
    assert "none can be added" in kmexp("resume", "again", "--add-repeats=1")[2]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_every_line_is_exported_with_its_nearest_centre(large, tmp_path, kind):
    found = kmexp.segment("sales", "lines", 3)
    path = tmp_path / f"rows.{kind}"
    found.export(path)
    found.save("three")
    rows = READERS[kind](path)
    model = saved.load("three")
    assert_array_equal(rows[["line", *COLUMNS]], SALES[COLUMNS].reset_index())
    distances = cdist((SALES[COLUMNS] - model.scaling.centres) / model.scaling.units, model.centres)
    assert_array_equal(rows["segment"], distances.argmin(axis=1) + 1)
    assert_allclose(rows["outlier_score"], distances.min(axis=1) / np.take(model.outlier_radii, rows["segment"] - 1))

    by_segment = rows.groupby("segment")
    assert_array_equal(found.profiles["size"], by_segment.size())
    assert_array_equal(found.profiles["outliers"], by_segment["outlier"].sum())
    assert_allclose(found.profiles["share_of_sales"], by_segment["amount"].sum() / SALES["amount"].sum())
    assert any("sample of 500 of its 3,000 rows" in note for note in found.notes)


def test_rules_reports_and_outliers_speak_of_all_rows(large):
    result = segment(large.dataset, SegmentRequest("lines", 4, max_k=4))
    data = pd.read_parquet(io.BytesIO(result.file("out", "parquet")))
    ruled = duckdb.sql(result.file("rules", "sql").decode()).df()
    assert result.rules().agreement == pytest.approx((ruled["rule_segment"] == ruled["segment"]).mean())
    worst = data[data["outlier"]].sort_values("outlier_score", ascending=False, kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(worst_outliers(result.segmented, 10), worst.head(10))
    report = result.file("report", "html").decode()
    assert "3,000 lines in 4 segments" in report
    assert f"marked as outliers: {len(worst):,}." in report


@pytest.mark.parametrize("features", ["lines", "basket-mix", "rfm", "pool"])
def test_a_saved_segmentation_labels_batches_as_it_does_a_table_in_memory(sales, lower_limit, tmp_path, features):
    found = kmexp.segment("sales", features, 3)
    found.save("three")
    lower_limit(3000)
    applied = kmexp.segment("sales", apply="three")
    assert any("random sample" in note for note in applied.notes)
    applied.export(tmp_path / "rows.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "rows.parquet"), found.rows)


def test_movement_counts_every_customer(sales, lower_limit):
    found = kmexp.segment("sales", "rfm", 3, months=6)
    found.save("three")
    in_memory = found.movement
    lower_limit(1500)
    pd.testing.assert_frame_equal(kmexp.segment("sales", apply="three").movement, in_memory)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_plain_table_keeps_its_columns_and_gaps(lower_limit, tmp_path, kind):
    table = SALES.drop(columns=["customer", "invoice"]).set_axis(["joined", "region", "children", "income"], axis=1)
    table = table.assign(income=table["income"].mask(table.index % 50 == 0), region=table["region"].replace("a", None))
    import_text(table.to_csv(index=False), "members", layout="table")
    found = kmexp.segment("members", k=3)
    paths = [tmp_path / f"{name}.{kind}" for name in ("whole", "batches")]
    found.save("three")
    found.export(paths[0])
    lower_limit()
    kmexp.segment("members", apply="three").export(paths[1])
    pd.testing.assert_frame_equal(*map(READERS[kind], paths))
    on_a_sample = kmexp.segment("members", k=3)
    assert any("random sample" in note for note in on_a_sample.notes)
    assert on_a_sample.profiles["size"].sum() == ROWS
    assert on_a_sample.columns.set_index("column").loc["income", "gaps_filled"] == 60


def test_a_fit_opens_as_segments_of_every_row(large):
    kmexp.run(**RUN | {"repeats": 1}, name="slices")
    _, segmented = segments_of_fit(records.named("slices"), 0)
    assert segmented.by_id().index.tolist() == SALES.index.tolist()


@pytest.fixture
def sampled(sales, lower_limit):
    lower_limit(3000)
    return segment(sales, SegmentRequest("rfm", 3, algorithm="standard"))


def test_all_rows_as_one_table_are_refused(sampled):
    with pytest.raises(InputError, match=r"too many for memory.*export"):
        sampled.rows()


def test_recommendations_are_refused(sampled):
    with pytest.raises(InputError, match="Recommendations need every row in memory"):
        sampled.recommender()


def test_a_workbook_is_refused(sampled):
    with pytest.raises(InputError, match="Choose CSV or Parquet"):
        sampled.content("out", "xlsx")


def test_a_download_past_the_limit_is_refused(sampled, monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 1000)
    with pytest.raises(InputError, match=r"for a download.*kmexp segment"):
        sampled.file("out", "csv")


def test_a_plain_table_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_CELLS", 100)
    with pytest.raises(InputError, match="limit of 100 cells"):
        kmexp.segment("iris")


def test_the_page_counts_every_row(large):
    app = opened("Segments", made=f"dataset={library.id_of('sales')}&features=lines&k=3")
    assert app.subheader[0].value == literal("3 segments of 3,000 lines")
