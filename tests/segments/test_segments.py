import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import kmexp as api
from kmexp.base.errors import InputError
from kmexp.experiments.storage import records
from kmexp.experiments.storage.fits import fits_table
from kmexp.segments import profiles
from kmexp.segments.applying import apply_segmentation
from kmexp.segments.preparing import prepare
from kmexp.segments.recipe import Recipe
from kmexp.segments.segmenting import fit_segments
from kmexp.segments.tables import centres_table, rows_table
from kmexp.workflows.fit_segments import segments_of_fit
from tests.helpers import import_text
from tests.segments.imports import SHOP_CSV, start_with

CORNERS = np.random.default_rng(1).integers(0, 2, (200, 2))


def segment(dataset, features="rfm", k=3, **choices):
    recipe = Recipe(features, **choices)
    return fit_segments(prepare(dataset, recipe), recipe, k)


def check_every_customer_is_exported_with_their_spend(kmexp, source, out):
    """The source has the columns of UCI Online Retail."""
    assert kmexp("import", source, "--name", "retail")[0] == 0
    assert kmexp("segment", "--dataset", "retail", "--features", "rfm", "--k", 5, "--out", out)[0] == 0
    written = pd.read_csv(out, index_col="customer")
    lines = pd.read_parquet(source)
    spend = (lines["Quantity"] * lines["UnitPrice"]).groupby(lines["CustomerID"]).sum()
    assert written.index.tolist() == spend.index.tolist()
    assert written["monetary"].tolist() == pytest.approx(spend.tolist(), abs=1e-6)
    assert written["segment"].value_counts(normalize=True).loc[[1, 2, 3, 4, 5]].min() >= 0.01


def test_online_retail(shared, kmexp, tmp_path):
    source = shared / "retail" / "online_retail.parquet"
    check_every_customer_is_exported_with_their_spend(kmexp, source, tmp_path / "s.csv")
    assert len(pd.read_csv(tmp_path / "s.csv")) == 4372


def test_a_small_shop_with_unit_prices_returns_and_anonymous_lines(kmexp, tmp_path):
    rng = np.random.default_rng(0)
    invoice = rng.integers(400, size=1200)
    customer = np.where(rng.random(400) < 0.2, np.nan, rng.integers(12_000, 12_150, 400))
    lines = {
        "InvoiceNo": 536_000 + invoice,
        "StockCode": rng.choice(["85123A", "22752", "POST"], 1200),
        "Quantity": rng.integers(1, 13, 1200) * np.where(invoice % 20 == 0, -1, 1),
        "InvoiceDate": pd.Timestamp("2011-01-01") + pd.to_timedelta(invoice * 20, "h"),
        "UnitPrice": rng.lognormal(1, 0.7, 1200).round(2),
        "CustomerID": customer[invoice],
    }
    pd.DataFrame(lines).to_parquet(tmp_path / "retail.parquet")
    check_every_customer_is_exported_with_their_spend(kmexp, tmp_path / "retail.parquet", tmp_path / "s.csv")


def test_profiles_are_in_original_units_and_numbered_by_sales(shop):
    segmented = segment(shop)
    rows = rows_table(segmented)
    described = profiles.profile(segmented)
    groups = rows.groupby("segment")
    assert list(rows)[:6] == ["customer", "recency", "frequency", "monetary", "segment", "outlier"]
    assert groups["monetary"].mean().is_monotonic_decreasing
    np.testing.assert_allclose(described.typical, groups[["recency", "frequency", "monetary"]].median())
    np.testing.assert_allclose(described.sales_shares, groups["monetary"].sum() / rows["monetary"].sum())
    assert "many visits (14 against 5" in described.sentences[0]


@pytest.mark.parametrize("choice", [{"seed": 5}, {"algorithm": "standard"}], ids=["another seed", "another algorithm"])
def test_a_rerun_does_not_shuffle_the_numbers(shop, choice):
    assert (segment(shop, **choice).labels == segment(shop).labels).mean() > 0.95


@pytest.fixture
def corners():
    rows = CORNERS + np.random.default_rng(0).normal(0, 0.05, CORNERS.shape)
    return start_with(pd.DataFrame(rows, columns=["a", "segment"]).to_csv(index=False), "corners")


@pytest.mark.parametrize(
    ("weight", "deciding"),
    [
        pytest.param(("a", 5), 0, id="the first is heavy"),
        pytest.param(("segment", 5), 1, id="the second is heavy"),
        pytest.param(("a", 0), 1, id="the first is left out"),
    ],
)
def test_a_weight_decides_which_column_matters(corners, weight, deciding):
    labels = segment(corners, "columns", 2, weights=(weight,)).labels
    assert adjusted_rand_score(labels, CORNERS[:, deciding]) == 1


def test_a_column_of_the_users_that_is_called_segment_is_renamed(corners):
    assert list(rows_table(segment(corners, "columns", 2)))[:4] == ["id", "a", "segment_", "segment"]


def test_a_weight_for_an_unknown_column_is_refused(corners):
    with pytest.raises(InputError, match="Unknown column 'b'"):
        segment(corners, "columns", weights=(("b", 2),))


@pytest.mark.slow
@pytest.mark.parametrize("features", ["rfm", "basket-mix", "basket-size", "lines", "pool"])
@pytest.mark.parametrize("saved_as", ["model.json", "a name"])
def test_a_saved_segmentation_reproduces_its_labels(shop, kmexp, tmp_path, monkeypatch, features, saved_as):
    monkeypatch.chdir(tmp_path)
    choices = ["--features", features, "--k", 3, "--names", "x,y,z"]
    assert kmexp("segment", "--dataset", "shop", *choices, "--save", saved_as, "--out", "found.csv")[0] == 0
    assert kmexp("segment", "--dataset", "shop", "--apply", saved_as, "--out", "applied.csv")[0] == 0
    assert (tmp_path / "found.csv").read_bytes() == (tmp_path / "applied.csv").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("features", ["basket-mix", "basket-size", "pool"])
def test_other_data_is_placed_with_the_saved_scaling_and_columns(shop, features):
    whole = segment(shop, features, scaling="standard")
    lines = pd.read_csv(io.StringIO(SHOP_CSV)).query("customer in ('c0', 'c2', 'c5')")
    part = apply_segmentation(whole.model, import_text(lines.to_csv(index=False)))
    labels = dict(zip(whole.table.ids.to_pylist(), whole.labels, strict=True))
    assert part.labels.tolist() == [labels[key] for key in part.table.ids.to_pylist()]
    assert part.table.columns == whole.table.columns


@pytest.mark.slow
@pytest.mark.parametrize(
    ("features", "other", "cause"),
    [
        pytest.param("rfm", "customer,date\na,2024-01-01", "'monetary'.*no amount", id="no amounts"),
        pytest.param("rfm", "basket,amount\n1,5", "customer", id="no customers"),
        pytest.param("basket-mix", "basket,category,amount\n1,toys,5", "none of 'g", id="other categories"),
        pytest.param("basket-mix", "basket,category\n1,g0", "amount per category", id="counts in place of amounts"),
    ],
)
def test_a_dataset_that_does_not_match_is_told_what_it_lacks(shop, features, other, cause):
    with pytest.raises(InputError, match=cause):
        apply_segmentation(segment(shop, features).model, import_text(other))


@pytest.mark.slow
def test_a_fit_from_results_opens_as_the_same_clustering(shop):
    api.run(name="x", dataset="shop", features="rfm", sizes="all", k=4, repeats=1)
    experiment = records.named("x")
    _, segmented = segments_of_fit(experiment, 1)
    own_centres = np.array(segmented.model.centres)[segmented.labels]
    inertia = ((segmented.points - own_centres) ** 2).sum()
    assert inertia == pytest.approx(fits_table(experiment).iloc[1]["inertia"])


def test_the_best_and_the_worst_customers_are_named_so(shop):
    best, _, worst = api.segment("shop", k=3).names
    assert best == "Recent frequent big spenders"
    assert worst == "Lapsed occasional small spenders"


@pytest.mark.slow
def test_many_segments_get_distinct_names(shop):
    assert len(set(api.segment("shop", "customer", 30).names)) == 30


@pytest.mark.slow
def test_items_are_called_by_their_descriptions():
    lines = pd.read_csv(io.StringIO(SHOP_CSV))
    import_text(lines.assign(description="The " + lines["item"]).to_csv(index=False), "described")
    pool = api.segment("described", "pool", 3, theta=0)
    assert "The i" in pool.names[0]
    assert "They buy The i" in pool.profiles["description"][0]


def test_a_plain_table_keeps_its_id_its_text_and_its_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"CustomerID": range(40), "Plan": ["pro"] * 10 + ["basic"] * 30, "Income": rng.random(40)})
    table.loc[:9, "Income"] += 50
    import_text(table.assign(Score=[1.5, 2.5] + [None] * 38).to_csv(index=False), "plain")
    found = api.segment("plain", k=2)
    assert list(found.rows)[:5] == ["CustomerID", "Plan", "Income", "Score", "segment"]
    assert len(found.rows) == 40
    assert found.profiles["commonest Plan"].tolist() == ["pro (100%)", "basic (100%)"]
    assert len(api.segment("plain", k=2, only={"plan": "Basic"}).rows) == 30


def test_a_pools_centres_are_in_baskets():
    rows = (f"c{customer},b{customer}-{basket},tea" for customer in range(4) for basket in range(3))
    segmented = segment(import_text("\n".join(["customer,invoice,item", *rows])), "pool", 1)
    assert centres_table(segmented)["tea"][0] == pytest.approx(3)


def test_theta_is_a_rating_under_log_scaling_too():
    dataset = import_text("customer,item,rating\na,x,5\nb,y,1\nc,x,3")
    points = prepare(dataset, Recipe("pool", scaling="log", theta=3.0)).points
    np.testing.assert_allclose(np.expm1(points), [[5, 3], [3, 1], [3, 3]])
