"""An import takes longer than most of these tests, so data that many of them use is imported once."""

import atexit
import os
import shutil
import tempfile
from functools import cache

import pytest

from kmexp.datasets import library
from tests.helpers import import_text, shop_csv


@cache
def _home_with(content, name):
    folder = tempfile.mkdtemp(prefix="kmexp-home-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMEXP_HOME", folder)
        import_text(content, name)
    return folder


def start_with(content, name):
    """Gives the test a copy of a home that holds this dataset. It must come before anything else uses the home."""
    shutil.copytree(_home_with(content, name), os.environ["KMEXP_HOME"])
    return library.open_dataset(name)


SHOP_CSV = shop_csv()
