import shutil

import pytest

from kmexp.datasets import library
from tests.helpers import import_text, shop_csv
from tests.ui.pages import home_in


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
