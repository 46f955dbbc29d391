"""Saved segmentations: those of today, those of earlier releases, and damaged ones."""

import json
import zipfile

import pandas as pd
import pytest

import kmexp as api
from kmexp.base.errors import InputError
from kmexp.segments import saved
from kmexp.segments.model import from_json
from tests.helpers import ROOT

RELEASED = [
    pytest.param(1, "regulars", "shop", "segments.csv", id="format 1, customers"),
    pytest.param(2, "regulars", "shop", "regulars-applied.csv", id="format 2, customers"),
    pytest.param(2, "tastes", "shop", "tastes-applied.csv", id="format 2, tastes"),
    pytest.param(2, "members", "members", "members-applied.csv", id="format 2, a plain table"),
]


def stored(version, name):
    with zipfile.ZipFile(ROOT / "tests" / "fixtures" / f"format-{version}.zip") as archive:
        return json.loads(archive.read("home/segmentations.json"))[name]


@pytest.mark.parametrize(("version", "name", "dataset", "exported"), RELEASED)
def test_a_released_segmentation_opens_with_all_that_it_stored(version, name, dataset, exported):
    original = stored(version, name)
    opened = json.loads(from_json(json.dumps(original).encode()).to_json())
    assert original.pop("version") == version
    assert {field: opened[field] for field in original} == original


@pytest.mark.slow
@pytest.mark.parametrize(("version", "name", "dataset", "exported"), RELEASED)
def test_a_released_segmentation_applies_as_it_did(request, version, name, dataset, exported):
    folder = request.getfixturevalue({1: "released", 2: "released_format_2"}[version])
    before = pd.read_csv(folder / exported)
    applied = api.segment(dataset, apply=name)
    for column in ("segment", "segment_name", "outlier"):
        assert applied.rows[column].tolist() == before[column].tolist()
    assert applied.profiles["size"].tolist() == before.groupby("segment").size().tolist()


def test_a_segmentation_loads_as_it_was_saved():
    model = from_json(json.dumps(stored(2, "regulars")).encode())
    saved.save("again", model)
    assert saved.load("again") == model


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        pytest.param({"centres": [[1, 2]]}, "number of segments", id="too few centres"),
        pytest.param({"weights": [1, None, 1]}, "weights", id="a weight that is no number"),
        pytest.param({"names": ["a"]}, "3 different names", id="too few names"),
        pytest.param({"features": "x"}, "features or columns", id="an unknown feature set"),
        pytest.param({"version": 4}, "newer version", id="a newer version"),
        pytest.param({"scaling": 3}, "scaling", id="a scaling of the wrong type"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        from_json(json.dumps(stored(2, "regulars") | change).encode())


@pytest.mark.parametrize("content", [b"\x80\x04pickle", b"[]"], ids=["a pickle", "other JSON"])
def test_another_kind_of_file_is_refused(content):
    with pytest.raises(InputError, match="not a whole segmentation file"):
        from_json(content)
