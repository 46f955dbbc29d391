"""The list of experiments, and what can be done with one."""

import pytest

import kmexp as api
from kmexp.experiments.storage import records
from tests.helpers import by_label, opened
from tests.ui.pages import press

pytestmark = pytest.mark.slow

SENTENCE = "Quitter failed in 3 of 3 fits at Quitter.nerve = 2 (ValueError: gave up)."


class Quitter:
    def __init__(self, nerve=1):
        self.nerve = nerve

    def fit(self, X):
        if self.nerve == 2:
            raise ValueError("gave up")
        self.labels_ = X[:, 0] > 0


@pytest.fixture
def two_experiments():
    common = {"dataset": "iris", "sizes": 60, "repeats": 3, "k": 2, "algorithms": [Quitter]}
    api.run(name="sound", **common)
    api.run(name="shaky", set={"Quitter.nerve": [1, 2]}, **common)


def test_history_counts_and_explains_failed_fits(two_experiments):
    app = opened("Results", view="Spec")
    assert app.dataframe[-1].value.set_index("Name")["Failed"].to_dict() == {"shaky": 3, "sound": 0}
    assert app.caption[-1].value.replace("\\", "") == f"In “shaky”: {SENTENCE}"


def test_the_list_command_explains_failed_fits(two_experiments, kmexp):
    assert kmexp("list")[1].splitlines()[3:] == [f"In 'shaky': {SENTENCE}"]


def test_an_experiment_can_be_renamed_and_then_deleted():
    api.run(name="old", dataset="iris", sizes=60, repeats=1)
    app = opened("Results", view="Spec")
    by_label(app.text_input, "New name").set_value("new")
    press(app, "Save name")
    assert [one.name for one in records.experiments()] == ["new"]
    press(app, "Yes, delete it")
    assert records.experiments() == []
