import pytest

from tests.segments.imports import SHOP_CSV, start_with


@pytest.fixture
def shop():
    return start_with(SHOP_CSV, "shop")
