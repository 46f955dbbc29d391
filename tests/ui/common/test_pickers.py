"""The choice of a dataset, on each page that has one."""

import pytest

from kmexp.datasets import library
from tests.helpers import by_label, import_text, opened
from tests.ui.pages import words

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        pytest.param("x\n1\n2\n5", None, id="one column"),
        pytest.param("a,b\nc\nd,e,f", "baskets", id="three baskets"),
        pytest.param("customer,item\na,x\nb,y", None, id="no dates or amounts"),
        pytest.param("customer,date,amount\na,2024-01-01,5", None, id="one sale"),
    ],
)
def test_a_small_dataset_shows_on_every_page_until_it_is_deleted(content, layout):
    dataset_id = import_text(content, "small", layout=layout).id
    for page in ("Compare", "Segments", "Data"):
        assert by_label(opened(page, dataset="small").selectbox, "Dataset").value == dataset_id

    library.rename("small", "renamed")
    app = opened("Compare", dataset=dataset_id)
    assert not app.error
    assert "renamed" in by_label(app.selectbox, "Dataset").options

    library.delete("renamed")
    for page in ("Compare", "Segments", "Data", "Sweep"):
        assert "deleted or replaced" in words(opened(page, dataset=dataset_id).error)
