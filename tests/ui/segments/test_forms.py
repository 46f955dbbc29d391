"""The Segments page's forms, without a browser."""

import pytest

import kmexp as api
from kmexp.datasets import library
from tests.helpers import by_label, checked, import_text, opened, shop_csv
from tests.ui.pages import press, type_in, words

pytestmark = pytest.mark.usefixtures("datasets")

APPLY = "Apply a saved segmentation"


def find(app, k):
    return press(type_in(app, "Segments (k)", k), "Find segments")


def first_name(app):
    return by_label(app.text_input, "Name of segment 1").value


@pytest.mark.slow
def test_each_k_keeps_the_names_that_were_typed_for_it():
    app = type_in(find(opened("Segments", dataset="shop"), "3"), "Name of segment 1", "Mine")
    assert first_name(find(app, "2")) != "Mine"
    type_in(app, "Name of segment 1", "Half")
    assert first_name(find(app, "3")) == "Mine"
    assert first_name(find(app, "2")) == "Half"


@pytest.mark.parametrize(
    ("label", "typed"),
    [("Segments (k)", "3, 4"), ("Months", "1y"), ("Largest k to try", "1"), ("Weight of monetary", "1,5")],
    ids=["a list", "a unit", "too small", "a decimal comma"],
)
def test_a_bad_number_is_quoted_with_its_field_and_finds_nothing(label, typed):
    app = press(type_in(opened("Segments", dataset="shop"), label, typed), "Find segments")
    message = words(app.error[:1])
    assert message.startswith(f"{label}: ")
    assert f"“{typed}”" in message
    assert not app.subheader


@pytest.mark.slow
def test_apply_takes_neither_the_filter_nor_the_names_of_the_find_tab():
    saved = api.segment("shop", k=3)
    saved.save("all")
    made = f"dataset={library.id_of('shop')}&features=rfm&k=3"
    address = {"dataset": "shop", "form": APPLY, "saved": "all", "made": made, "only": "category=g0", "name 1": "Mine"}
    app = press(opened("Segments", **address), "Apply")
    assert first_name(app) == saved.names[0]
    assert not any("g0" in caption.value for caption in app.caption)
    assert "Recommendations" not in [tab.label for tab in app.tabs]


@pytest.mark.slow
def test_a_saved_filter_on_an_absent_column_can_be_removed():
    import_text(shop_csv().replace(",item,", ",StockCode,"), "coded")
    api.segment("coded", k=2, without={"StockCode": "i1"}).save("coded")
    app = press(opened("Segments", dataset="shop", form=APPLY, saved="coded"), "Apply")
    assert "no such column" in app.error[0].value
    checked(by_label(app.multiselect, "Saved filters").set_value([]).run())
    assert press(app, "Apply").subheader[0].value.startswith("2 segments")


def test_weight_boxes_are_spoken_without_backslashes():
    import_text("unit_price,Income (k$)\n" + "\n".join(f"{n * 1.5},{n * n / 7}" for n in range(30)), "table")
    app = opened("Segments", dataset="table", weighted="Income (k$)")
    assert "Weight of Income k" in [box.label for box in app.text_input]


@pytest.mark.slow
def test_a_flag_can_be_added_and_a_kind_changed():
    rows = (f"{n * n % 97 / 3},{n % 7},{'yes' if n % 3 else 'no'}" for n in range(120))
    import_text("\n".join(["income,children,married", *rows]), "members")
    app = opened("Segments", dataset="members", also="married", weighted="children")
    checked(by_label(app.selectbox, "Kind of children").select("category").run())
    captions = words(find(app, "2").caption)
    assert "defined by the measure income; the flag married." in captions
