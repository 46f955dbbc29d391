"""The list of experiments, and what can be done with one."""

import shutil

import pytest

import kmexp as api
from kmexp.experiments.running.executors import run_here
from kmexp.experiments.storage import records
from tests.helpers import by_label, opened
from tests.ui.pages import home_in, press

pytestmark = pytest.mark.slow

SENTENCE = "Quitter failed in 3 of 3 fits at Quitter.nerve = 2 (ValueError: gave up)."


QUITTER = """
class Quitter:
    def __init__(self, nerve=1):
        self.nerve = nerve

    def fit(self, X):
        if self.nerve == 2:
            raise ValueError("gave up")
        self.labels_ = X[:, 0] > 0
"""


@pytest.fixture(scope="module")
def home_with_failures(home_with_datasets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    (folder / "quitter.py").write_text(QUITTER)
    common = {"dataset": "iris", "sizes": 60, "repeats": 3, "k": 2, "algorithms": [f"{folder / 'quitter.py'}:Quitter"]}
    with home_in(shutil.copytree(home_with_datasets, folder / "home")) as home, pytest.MonkeyPatch.context() as patch:
        patch.setattr("kmexp.experiments.running.run.run_isolated", run_here)  # as `in_process` does for a test
        api.run(name="sound", **common)
        api.run(name="shaky", set={"Quitter.nerve": [1, 2]}, **common)
    return home


@pytest.fixture
def two_experiments(home_with_failures, home):
    shutil.copytree(home_with_failures, home, dirs_exist_ok=True)


def test_history_counts_and_explains_failed_fits(two_experiments):
    app = opened("Results", view="Spec")
    assert app.dataframe[-1].value.set_index("Name")["Failed"].to_dict() == {"shaky": 3, "sound": 0}
    assert app.caption[-1].value.replace("\\", "") == f"In “shaky”: {SENTENCE}"


def test_the_list_command_explains_failed_fits(two_experiments, kmexp):
    assert kmexp("list")[1].splitlines()[3:] == [f"In 'shaky': {SENTENCE}"]


def test_an_experiment_can_be_renamed_and_then_deleted(two_experiments):
    app = opened("Results", view="Spec", experiment=records.named("sound").id)
    by_label(app.text_input, "New name").set_value("new")
    press(app, "Save name")
    assert [one.name for one in records.experiments()] == ["shaky", "new"]
    press(app, "Yes, delete it")
    assert [one.name for one in records.experiments()] == ["shaky"]
