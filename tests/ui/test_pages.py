"""The pages' logic, without a browser."""

import json
from urllib.parse import urlencode

import pytest

from kmexp.datasets import library
from kmexp.experiments.design.presets import PRESETS
from kmexp.experiments.storage import records
from tests.helpers import by_label, checked, import_text, opened


def test_bad_settings_get_one_message_and_start_nothing(shop):
    app = opened("Compare", dataset="shop")
    by_label(app.text_input, "Clusters (k)").set_value("0")
    checked(by_label(app.button, "Run comparison").click().run())
    assert ["at least 1" in error.value for error in app.error] == [True]
    assert records.experiments() == []


@pytest.mark.slow
def test_presets_fill_the_form_and_count_their_fits():
    app, counts = opened("Sweep"), []
    for name in PRESETS:
        checked(by_label(app.button, name).click().run())
        counts += [text.value.split()[0] for text in app.markdown if "run in the background" in text.value]
    assert counts == ["**480", "**220", "**600", "**750", "**960", "**240", "**60"]
    checked(by_label(app.text_input, "Clusters (k)").set_value("1..90000").run())
    assert "above the limit" in app.error[0].value
    checked(by_label(app.button, "The paper's experiment").click().run())
    checked(by_label(app.text_input, "Clusters (k)").set_value("200000").run())
    assert "is more than the" in app.error[0].value


@pytest.mark.parametrize(
    "arguments",
    [
        ["--k", "2,3", "--beta", "1,2", "--init", "random,grow", "--algorithms", "standard,improved,robust,sklearn"],
        ["--k", "1", "--algorithms", "robust", "--repeats", 1],
        ["--features", "rfm,lines", "--scaling", "none,log", "--outliers", "0,0.1", "--algorithms", "robust,sklearn"],
        ["--tol", "0,0.1", "--max-iter", "1,50", "--search", "kdtree,auto"],
    ],
)
@pytest.mark.slow
def test_every_view_of_a_sweep_opens(shop, kmexp, arguments):
    assert kmexp("run", "--dataset", "shop", "--sizes", "60,all", "--repeats", 2, *arguments)[0] == 0
    for view in ("Overview", "Explore", "Heat map", "One fit", "Table", "Spec"):
        app = opened("Results", view=view)
        assert not app.error
        for box in [box for box in app.selectbox if box.label in ("Against", "Across", "One panel per")]:
            for index in range(len(box.options)):
                box = next(one for one in app.selectbox if one.label == box.label)
                checked(box.select_index(min(index, len(box.options) - 1)).run())


def test_the_overlay_draws_what_its_table_holds(shop, kmexp):
    for name, k in (("a", 2), ("b", 5)):
        assert kmexp("run", "--name", name, "--dataset", "shop", "--sizes", "60,all", "--repeats", 3, "--k", k)[0] == 0
    app = opened("Results", view="Explore", overlay=records.named("a").id)
    lines = [trace for trace in json.loads(app.get("plotly_chart")[0].proto.spec)["data"] if trace.get("name")]
    assert sorted(line["name"] for line in lines) == [
        "improved",
        "improved · overlay",
        "standard",
        "standard · overlay",
    ]
    drawn = [value for line in lines for value in line["y"]]
    assert sorted(drawn) == sorted(app.dataframe[0].value["plain_runtime_s_median"])


def test_rename_and_delete(shop, kmexp):
    assert kmexp("run", "--name", "old", "--dataset", "shop", "--sizes", 60, "--repeats", 1)[0] == 0
    app = opened("Results")
    by_label(app.text_input, "New name").set_value("new")
    checked(by_label(app.button, "Save name").click().run())
    assert [one.name for one in records.experiments()] == ["new"]
    checked(by_label(app.button, "Yes, delete it").click().run())
    assert records.experiments() == []


@pytest.mark.parametrize(
    "content", ["x\n1\n2\n5", "a,b\nc\nd,e,f", "customer,item\na,x\nb,y", "customer,date,amount\na,2024-01-01,5"]
)
def test_small_and_sparse_datasets_show_on_every_page(content):
    dataset_id = import_text(content, "small", layout="baskets" if content.startswith("a,b") else None).id
    for page in ("Compare", "Segments", "Data"):
        assert by_label(opened(page, dataset="small").selectbox, "Dataset").value == dataset_id
    library.rename("small", "renamed")
    assert not opened("Compare", dataset=dataset_id).error
    library.delete("renamed")
    for page in ("Compare", "Segments", "Data", "Sweep"):
        assert "deleted or replaced" in opened(page, dataset=dataset_id).error[0].value


@pytest.mark.parametrize(
    "form", [{"features": "rfm"}, {"features": "pool", "k": 3, "months": 6}, {"features": "basket-mix", "k": 1}]
)
@pytest.mark.slow
def test_every_view_of_segments_opens(shop, form):
    made = urlencode({"dataset": shop.id} | form)
    for view in ("Profiles", "Rules", "Movement", "Map", "Choosing k", "Outliers", "Overlap", "Recommendations"):
        app = opened("Segments", made=made, view=view)
        assert (list(app.error), "segment" in app.subheader[0].value) == ([], True)


@pytest.mark.parametrize("made", ["dataset=supermarket&months=x", "dataset=supermarket&features=rfm&k=x", "dataset=x"])
@pytest.mark.slow
def test_a_damaged_link_gets_a_message(made):
    assert len(opened("Segments", made=made).error) == 1


def test_a_sweep_over_feature_sets_opens_on_all_of_them(shop, kmexp):
    assert kmexp("run", "--dataset", "shop", "--features", "rfm,lines", "--k", "2,3", "--repeats", 2)[0] == 0
    assert {"**rfm**", "**lines**"} <= {text.value for text in opened("Results").markdown}
    for x in ("n_rows", "k", "features"):
        assert set(opened("Results", view="Explore", x=x).dataframe[0].value["features"]) == {"rfm", "lines"}


def test_a_sweep_over_k_names_the_best(kmexp):
    arguments = ["--dataset", "blobs", "--k", "6..10", "--sizes", 800, "--repeats", 2, "--algorithms", "robust"]
    assert kmexp("run", *arguments)[0] == 0
    assert "k = 8 for robust" in " ".join(text.value for text in opened("Results").markdown).replace("\\", "")
