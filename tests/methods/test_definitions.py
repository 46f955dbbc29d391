"""A new algorithm, parameter or score takes one definition each."""

import json

import numpy as np
import pandas as pd
import pytest

from kmexp import KMeans
from kmexp.methods.algorithms import ALGORITHMS, LOOP
from kmexp.methods.estimator import Algorithm
from kmexp.methods.parameters import Number, Parameter
from kmexp.methods.scores import SCORES, Measure
from tests.helpers import by_label, checked, opened

STEPS = Parameter("steps", "Steps taken", "How soon it gives up.", Number(1, 9, whole=True), 2)
HASTY = Algorithm(
    "k-means that gives up early",
    lambda request: KMeans(request.k, request.start, max_iter=request[STEPS], tol=0),
    (LOOP[0], STEPS),
)
LARGEST = Measure(
    "Largest cluster", "Its rows.", "lower", lambda outcome: np.bincount(outcome.labels).max(), verdict=True
)


@pytest.fixture(autouse=True)
def definitions(monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "hasty", HASTY)
    monkeypatch.setitem(SCORES, "largest", LARGEST)


def test_they_reach_the_command(kmexp):
    text = " ".join(kmexp("run", "--help")[1].split())
    assert "--steps LIST How soon it gives up. The default is 2." in text
    assert "hasty" in text
    status, _, errors = kmexp("run", "--algorithms", "hasty", "--steps", 10)
    assert status == 2
    assert "--steps: Give a whole number of at least 1 and up to the limit of 9" in errors


@pytest.mark.slow
def test_they_reach_the_form(shop):
    app = opened("Sweep", **{"sweep dataset 0": ["shop"]})
    checked(by_label(app.multiselect, "Algorithms").set_value(["hasty"]).run())
    checked(by_label(app.text_input, "Steps taken").set_value("0").run())
    assert app.error[0].value.startswith("Steps taken")


@pytest.mark.slow
def test_they_reach_the_stored_table_and_a_chart(kmexp, shop, tmp_path):
    arguments = ["--algorithms", "standard,hasty", "--steps", "1..3", "--sizes", "all", "--repeats", 2]
    status, output, _ = kmexp("run", "--name", "x", "--dataset", "shop", *arguments, "--out", tmp_path / "x.csv")
    assert status == 0
    assert "Largest cluster" in output
    fits = pd.read_csv(tmp_path / "x.csv")
    hasty = fits[fits["algorithm"] == "hasty"]
    assert hasty["steps"].tolist() == hasty["iterations"].tolist() == [1, 2, 3] * 2
    assert fits["largest"].ge(fits["smallest_cluster"]).all()

    app = opened("Results", view="Explore", measure="largest")
    layout = json.loads(app.get("plotly_chart")[0].proto.spec)["layout"]
    assert layout["xaxis"]["title"]["text"] == "Steps taken"
    assert layout["yaxis"]["title"]["text"] == "Largest cluster"
