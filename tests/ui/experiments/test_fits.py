"""The close look at one fit."""

import pytest

import kmexp
from tests.helpers import by_label, checked, opened

pytestmark = pytest.mark.usefixtures("datasets")


@pytest.mark.slow
def test_the_caption_names_the_repeat_that_is_drawn():
    kmexp.run(dataset="iris", k=3, sizes="all", repeats=3)
    app = opened("Results", view="One fit")
    checked(by_label(app.selectbox, "Repeat").set_value(2).run())
    [caption] = [one.value for one in app.caption if "shared projection" in one.value]
    assert caption.startswith("Repeat 2 at")
