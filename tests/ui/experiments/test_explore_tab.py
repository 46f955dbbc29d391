"""The Explore tab of the Results page."""

import pytest

import kmexp
from kmexp.experiments.storage import records
from tests.helpers import opened
from tests.ui.pages import traces

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("datasets")]


def test_the_overlay_draws_what_its_table_holds():
    for name, k in (("a", 2), ("b", 5)):
        kmexp.run(name=name, dataset="iris", sizes=[60, "all"], repeats=3, k=k)
    app = opened("Results", view="Explore", overlay=records.named("a").id)
    lines = [trace for trace in traces(app) if trace.get("name")]
    names = sorted(line["name"] for line in lines)
    assert names == ["improved", "improved · overlay", "standard", "standard · overlay"]
    drawn = [value for line in lines for value in line["y"]]
    assert sorted(drawn) == sorted(app.dataframe[0].value["plain_runtime_s_median"])


def test_a_sweep_over_feature_sets_opens_on_all_of_them():
    kmexp.run(dataset="shop", features=["rfm", "lines"], k=[2, 3], sizes=[60, 120], repeats=2)
    assert {"**rfm**", "**lines**"} <= {text.value for text in opened("Results").markdown}
    for x in ("n_rows", "k", "features"):
        table = opened("Results", view="Explore", x=x).dataframe[0].value
        assert set(table["features"]) == {"rfm", "lines"}
