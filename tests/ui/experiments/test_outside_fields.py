"""The Sweep form's fields for outside algorithms, own scores and widths."""

import pytest

import kmexp
from kmexp.experiments.design.algorithm_list import loaded
from kmexp.experiments.running import foreground, queue, worker
from kmexp.experiments.storage import records
from kmexp.methods import loading
from kmexp.ui.experiments.sweep import state_of
from tests.helpers import by_label, opened
from tests.ui.pages import press, type_in

pytestmark = pytest.mark.usefixtures("datasets")

MINE = """
import numpy as np

class Stripes:
    def __init__(self, n_clusters, width, shift=0):
        self.n_clusters, self.width, self.shift = n_clusters, width, shift

    def fit_predict(self, X):
        return (np.arange(len(X)) // self.width + self.shift) % self.n_clusters

def first(X, labels, truth):
    return labels[0]
"""
ADDRESS = {"dataset": "iris", "algorithms": ["standard", "Stripes"], "sizes": "all", "repeats": "1"}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (path := tmp_path / "mine.py").write_text(MINE)
    for variable in ("KMEXP_ALGORITHMS", "KMEXP_SCORES"):
        monkeypatch.setenv(variable, "[]")
    loading.offer(list(loaded(f"{path}:Stripes", may_import=True)), [f"{path}:first"])
    return path


def test_an_empty_field_shows_what_the_parameter_gets(mine):
    app = opened("Sweep", **ADDRESS)
    shown = [by_label(app.text_input, name).placeholder for name in ("n_clusters", "width", "shift")]
    assert shown == ["k", "needs a value", "0"]


@pytest.mark.slow
def test_only_what_is_typed_is_set(mine, monkeypatch):
    monkeypatch.setattr(worker, "launch", lambda attempt: None)  # the fits are run below, in this process
    app = opened("Sweep", **ADDRESS, scores="first", widths="2")
    type_in(app, "width", "2, 5")
    type_in(app, "Name", "x")
    press(app, "Start sweep")
    foreground.resume(records.named("x"))
    fits = kmexp.load("x").fits
    assert fits["Stripes.width"].dropna().tolist() == [2, 5]
    assert "Stripes.shift" not in fits
    assert fits["first"].notna().all()
    assert set(fits["n_columns"]) == {2}


@pytest.mark.slow
def test_rerunning_keeps_the_scores_and_parameters(mine):
    kmexp.run(name="x", **ADDRESS, scores=["first"], set={"Stripes.width": [2, 5]})
    state = state_of(queue.spec_to_repeat(records.named("x")))
    assert state["scores"] == ["first"]
    assert state["Stripes.width"] == "2, 5"


@pytest.mark.parametrize(
    ("field", "name"), [("algorithms", "Stripes"), ("scores", "first")], ids=["algorithm", "score"]
)
def test_an_address_imports_nothing(tmp_path, field, name):
    (path := tmp_path / "other.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w').close()\n{MINE}")
    app = opened("Sweep", **{"dataset": "iris", field: f"{path}:{name}"})
    assert "when the dashboard started" in app.error[0].value
    assert not (tmp_path / "imported").exists()


@pytest.mark.slow
@pytest.mark.parametrize("more", [{"widths": 2}, {"scores": ["first"]}], ids=["widths", "scores"])
def test_compare_takes_it_for_a_sweep(mine, more):
    kmexp.run(name="x", dataset="iris", sizes="all", repeats=1, **more)
    app = opened("Compare", dataset="iris", experiment=records.named("x").id)
    assert any("is a sweep" in link.proto.label for link in app.get("page_link"))
