"""Failed fits in the lists of experiments."""

import pytest

import kmexp as api
from tests.helpers import opened

SENTENCE = "Quitter failed in 3 of 3 fits at Quitter.nerve = 2 (ValueError: gave up)."


class Quitter:
    def __init__(self, nerve=1):
        self.nerve = nerve

    def fit(self, X):
        if self.nerve == 2:
            raise ValueError("gave up")
        self.labels_ = X[:, 0] > 0


@pytest.fixture(autouse=True)
def two_experiments():
    common = {"dataset": "iris", "sizes": 60, "repeats": 3, "k": 2, "algorithms": [Quitter]}
    api.run(name="sound", **common)
    api.run(name="shaky", set={"Quitter.nerve": [1, 2]}, **common)


def test_history_counts_and_explains_failed_fits():
    app = opened("Results", view="Spec")
    assert app.dataframe[-1].value.set_index("Name")["Failed"].to_dict() == {"shaky": 3, "sound": 0}
    assert app.caption[-1].value.replace("\\", "") == f"In “shaky”: {SENTENCE}"


def test_the_list_command_explains_failed_fits(kmexp):
    assert kmexp("list")[1].splitlines()[3:] == [f"In 'shaky': {SENTENCE}"]
