import shutil

import pytest

from kmexp.datasets import library
from tests.helpers import import_text, shop_csv
from tests.ui.pages import home_in


@pytest.fixture(autouse=True)
def no_search_for_components(monkeypatch):
    """AppTest searches every installed package for Streamlit components, which takes longer than drawing a page."""
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)


@pytest.fixture(scope="session")
def home_with_datasets(tmp_path_factory):
    with home_in(tmp_path_factory.mktemp("home")) as folder:
        import_text(shop_csv(), "shop")
        for name in ("iris", "blobs"):
            library.open_dataset(name)
    return folder


@pytest.fixture
def datasets(home_with_datasets, home):
    """Puts shop, iris and blobs in the test's home. Copying them is far quicker than making them."""
    shutil.copytree(home_with_datasets, home, dirs_exist_ok=True)
