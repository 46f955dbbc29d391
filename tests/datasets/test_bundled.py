"""scikit-learn's labelled datasets can be segmented, like any plain table."""

from dataclasses import replace

import pytest
from sklearn.datasets import load_iris

import kmexp
from kmexp.base import sql
from kmexp.datasets import library


@pytest.mark.parametrize(
    "is_outdated", [pytest.param(False, id="a new file"), pytest.param(True, id="a file without the label")]
)
@pytest.mark.slow
def test_segments_export_the_label_and_are_not_defined_by_it(is_outdated):
    dataset = library.open_dataset("iris")
    if is_outdated:
        with sql.connect(dataset.path, write=True) as connection:
            connection.execute("ALTER TABLE lines DROP label; DROP TABLE about")
            replace(dataset.about, columns=[]).write(connection)
    found = kmexp.segment("iris", k=3)
    assert found.rows["target"].astype(int).tolist() == load_iris().target.tolist()
    assert found.columns.set_index("column").loc["target", "use"] == "describes"
