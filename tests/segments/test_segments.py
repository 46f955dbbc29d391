import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from kmexp import segment as segment_in_python
from kmexp.base.errors import InputError
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.segments import profiles
from kmexp.segments.applying import apply_segmentation
from kmexp.segments.model import from_json
from kmexp.segments.preparing import prepare
from kmexp.segments.recipe import Recipe
from kmexp.segments.segmenting import fit_segments
from kmexp.segments.tables import centres_table, rows_table
from kmexp.workflows.fit_segments import segments_of_fit
from tests.helpers import import_text, shop_csv, shop_lines


def segment(dataset, features="rfm", k=3, **choices):
    recipe = Recipe(features, **choices)
    return fit_segments(prepare(dataset, recipe), recipe, k)


def test_online_retail(shared, kmexp, tmp_path):
    source = shared / "retail" / "online_retail.parquet"
    assert kmexp("import", source, "--name", "retail")[0] == 0
    assert kmexp("segment", "--dataset", "retail", "--features", "rfm", "--k", 5, "--out", tmp_path / "s.csv")[0] == 0
    written, lines = pd.read_csv(tmp_path / "s.csv", index_col="customer"), pd.read_parquet(source)
    spend = (lines["Quantity"] * lines["UnitPrice"]).groupby(lines["CustomerID"]).sum()
    assert written.index.tolist() == spend.index.tolist()
    assert len(written) == 4372
    assert written["monetary"].tolist() == pytest.approx(spend.tolist(), abs=1e-6)
    assert written["segment"].value_counts(normalize=True).loc[[1, 2, 3, 4, 5]].min() >= 0.01


def test_profiles_are_in_original_units_and_numbered_by_sales(shop):
    segmented = segment(shop)
    rows, described = rows_table(segmented), profiles.profile(segmented)
    groups = rows.groupby("segment")
    assert list(rows)[:6] == ["customer", "recency", "frequency", "monetary", "segment", "outlier"]
    assert groups["monetary"].mean().is_monotonic_decreasing
    np.testing.assert_allclose(described.typical, groups[["recency", "frequency", "monetary"]].median())
    np.testing.assert_allclose(described.sales_shares, groups["monetary"].sum() / rows["monetary"].sum())
    assert "many visits (14 against 5" in described.sentences[0]
    for other in (segment(shop, seed=5), segment(shop, algorithm="standard")):
        assert (other.labels == segmented.labels).mean() > 0.95


def test_weights_decide_which_column_matters():
    rng = np.random.default_rng(0)
    sides = rng.integers(0, 2, (200, 2))
    dataset = import_text(
        pd.DataFrame(sides + rng.normal(0, 0.05, (200, 2)), columns=["a", "segment"]).to_csv(index=False)
    )
    for weights, column in (((("a", 5),), 0), ((("segment", 5),), 1), ((("a", 0),), 1)):
        assert adjusted_rand_score(segment(dataset, "columns", 2, weights=weights).labels, sides[:, column]) == 1
    assert list(rows_table(segment(dataset, "columns", 2)))[:4] == ["id", "a", "segment_", "segment"]
    with pytest.raises(InputError, match="Unknown column 'b'"):
        segment(dataset, "columns", weights=(("b", 2),))


@pytest.mark.parametrize("features", ["rfm", "basket-mix", "basket-size", "lines", "pool"])
def test_a_saved_segmentation_reproduces_its_labels(shop, kmexp, tmp_path, features):
    for model in (tmp_path / "model.json", "by name"):
        common = ["segment", "--dataset", "shop", "--out"]
        assert (
            kmexp(*common, tmp_path / "a.csv", "--features", features, "--k", 3, "--names", "x,y,z", "--save", model)[0]
            == 0
        )
        assert kmexp(*common, tmp_path / "b.csv", "--apply", model)[0] == 0
        assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


@pytest.mark.parametrize("features", ["basket-mix", "basket-size", "pool"])
def test_other_data_is_placed_with_the_saved_scaling_and_columns(shop, features):
    whole = segment(shop, features, scaling="standard")
    part = apply_segmentation(
        whole.model, import_text(shop_csv([line for line in shop_lines() if line[0] in ("c0", "c2", "c5")]))
    )
    labels = dict(zip(whole.table.ids.to_pylist(), whole.labels, strict=True))
    assert part.labels.tolist() == [labels[key] for key in part.table.ids.to_pylist()]
    assert part.table.columns == whole.table.columns


@pytest.mark.parametrize(
    ("features", "other", "cause"),
    [
        ("rfm", "customer,date\na,2024-01-01", "'monetary'.*no amount"),
        ("rfm", "basket,amount\n1,5", "customer"),
        ("basket-mix", "basket,category,amount\n1,toys,5", "none of 'g"),
        ("basket-mix", "basket,category\n1,g0", "amount per category"),
    ],
)
def test_a_dataset_that_does_not_match_is_told_what_it_lacks(shop, features, other, cause):
    with pytest.raises(InputError, match=cause):
        apply_segmentation(segment(shop, features).model, import_text(other))


def test_a_damaged_or_newer_file_is_refused(shop):
    good = json.loads(segment(shop).model.to_json())
    changes = [
        {"centres": [[1, 2]]},
        {"weights": [1, None, 1]},
        {"names": ["a"]},
        {"features": "x"},
        {"version": 4},
        {"scaling": 3},
    ]
    for content in [b"\x80\x04pickle", b"[]", *(json.dumps(good | change).encode() for change in changes)]:
        with pytest.raises(InputError):
            from_json(content)


def test_a_fit_from_results_opens_as_the_same_clustering(shop, kmexp):
    assert (
        kmexp(
            "run", "--name", "x", "--dataset", "shop", "--features", "rfm", "--sizes", "all", "--k", 4, "--repeats", 1
        )[0]
        == 0
    )
    segmented, fit = segments_of_fit(records.named("x"), 1)[1], fits_table(records.named("x")).iloc[1]
    assert ((segmented.points - np.array(segmented.model.centres)[segmented.labels]) ** 2).sum() == pytest.approx(
        fit["inertia"]
    )


def test_names_are_distinct_and_use_descriptions():
    lines = pd.read_csv(io.StringIO(shop_csv()))
    import_text(lines.assign(description="The " + lines["item"]).to_csv(index=False), "described")
    assert segment_in_python("described", k=3).names[::2] == [
        "Recent frequent big spenders",
        "Lapsed occasional small spenders",
    ]
    assert len(set(segment_in_python("described", "customer", 30).names)) == 30
    pool = segment_in_python("described", "pool", 3, theta=0)
    assert "The i" in pool.names[0]
    assert "They buy The i" in pool.profiles["description"][0]


def test_a_plain_table_keeps_its_id_its_text_and_its_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"CustomerID": range(40), "Plan": ["pro"] * 10 + ["basic"] * 30, "Income": rng.random(40)})
    table.loc[:9, "Income"] += 50
    import_text(table.assign(Score=[1.5, 2.5] + [None] * 38).to_csv(index=False), "plain")
    found = segment_in_python("plain", k=2)
    assert (list(found.rows)[:5], len(found.rows)) == (["CustomerID", "Plan", "Income", "Score", "segment"], 40)
    assert found.profiles["commonest Plan"].tolist() == ["pro (100%)", "basic (100%)"]
    assert len(segment_in_python("plain", k=2, only={"plan": "Basic"}).rows) == 30


def test_a_pools_centres_are_in_baskets():
    rows = (f"c{customer},b{customer}-{basket},tea" for customer in range(4) for basket in range(3))
    segmented = segment(import_text("\n".join(["customer,invoice,item", *rows])), "pool", 1)
    assert centres_table(segmented)["tea"][0] == pytest.approx(3)


def test_theta_is_a_rating_under_log_scaling_too():
    dataset = import_text("customer,item,rating\na,x,5\nb,y,1\nc,x,3")
    points = prepare(dataset, Recipe("pool", scaling="log", theta=3.0)).points
    np.testing.assert_allclose(np.expm1(points), [[5, 3], [3, 1], [3, 3]])
