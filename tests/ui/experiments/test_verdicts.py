"""What is said with the verdict."""

import pytest

import kmexp
from tests.helpers import opened
from tests.ui.pages import words

pytestmark = pytest.mark.usefixtures("datasets")


@pytest.mark.slow
def test_a_sweep_over_k_names_the_best():
    kmexp.run(dataset="blobs", k="6..10", sizes=800, repeats=2, algorithms=["robust"])
    assert "k = 8 for robust" in words(opened("Results").markdown)
