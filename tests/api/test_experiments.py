"""Experiments from Python."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import kmexp as api
from kmexp.base.errors import InputError
from kmexp.experiments.analysis.summary import summarise
from kmexp.reports.sweep_figures import measure_chart
from tests.helpers import ROOT, shop_csv

pytestmark = pytest.mark.slow


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text(shop_csv().replace("customer", "Card No"))
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["shop"].roles["customer"] == "Card No"
    assert len(names["again"].fits) == 2 * 2 * 5  # datasets, algorithms and repeats
    assert len(pd.read_csv("customers.csv")) == 120
    assert names["model"].cluster_centers_.shape == (3, 4)


def test_a_width_takes_the_first_columns():
    result = api.run(dataset="iris", widths="1, 4", k=3, sizes="all", repeats=1, algorithms="standard", scaling="none")
    labels = result.labels(0)
    lengths = pd.Series(load_iris().data[labels["row"], 0]).groupby(labels["label"]).mean()
    assert result.fits["n_columns"].tolist() == [1, 4]
    assert np.ravel(result.centres(0).iloc[:, 1:]) == pytest.approx(lengths.to_numpy())
    with pytest.raises(InputError, match="has only 4 columns"):
        api.run(dataset="iris", widths=5)


def test_time_against_columns_has_log_axes():
    result = api.run(dataset="blobs-large", widths="2..128*8", sizes=2000, repeats=2, search="plain")
    assert result.figure("runtime_s", x="n_columns").layout.xaxis.type == "log"
    fits = result.fits.assign(runtime_s=result.fits["n_columns"] / 1000)  # measured times vary with the machine's load
    layout = measure_chart(summarise(fits, ["n_columns"], ["runtime_s"]), "n_columns", "runtime_s").layout
    assert layout.xaxis.type == "log"
    assert layout.yaxis.type == "log"
