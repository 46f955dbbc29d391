"""The segments that an address names."""

import pytest

from tests.helpers import opened

pytestmark = pytest.mark.usefixtures("datasets")


@pytest.mark.parametrize(
    ("made", "message"),
    [
        pytest.param("dataset=iris&months=x", "This link is damaged", id="months that are no number"),
        pytest.param("dataset=iris&features=columns&k=x", "This link is damaged", id="a k that is no number"),
        pytest.param("dataset=x", "deleted or replaced", id="an unknown dataset"),
    ],
)
def test_a_damaged_link_gets_one_message(made, message):
    [error] = opened("Segments", dataset="iris", made=made).error
    assert message in error.value
