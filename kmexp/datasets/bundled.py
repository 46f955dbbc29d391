"""Labelled datasets: those that come with scikit-learn, and the generated challenges. They have no place in the
catalogue, so that a user's own dataset can have the same name."""

import zlib
from pathlib import Path

from kmexp.base.errors import writing_to
from kmexp.base.home import home, made_folder
from kmexp.base.messages import Message
from kmexp.datasets.catalogue import About
from kmexp.datasets.challenges import CHALLENGES
from kmexp.datasets.generated import Blobs, write_generated, write_labelled

_FROM = "From the UCI Machine Learning Repository, as bundled with scikit-learn."
CREDITS = {
    "iris": "Three species of iris, measured and labelled by E. Anderson and published by R. A. Fisher (1936).",
    "wine": "Wines of three cultivars, analysed and labelled by M. Forina and others.",
    "breast-cancer": "Wisconsin breast masses, diagnosed and measured by W. Wolberg, W. Street and O. Mangasarian.",
    "digits": "Handwritten digits of 8 × 8 pixels, collected and labelled by E. Alpaydin and C. Kaynak.",
}
# For timing against rows and columns.
_GENERATED = CHALLENGES | {"blobs-large": Blobs(k=8, columns=256, rows=50_000, separation=8)}
NAMES = (*_GENERATED, *CREDITS)


def path_of(name: str) -> Path:
    return home() / "bundled" / f"{name}.duckdb"


def build(name: str) -> None:
    draft = _write_challenge(name) if name in _GENERATED else _write_public(name)
    with writing_to(made_folder("bundled")):
        draft.replace(path_of(name))


def is_outdated(about: About) -> bool:
    """A file that does not list its columns also lacks its label as text, which segments read."""
    return "label" in about.roles and not about.columns


def _write_challenge(name: str) -> Path:
    # A seed for each, since tests across datasets take them to be independent.
    return write_generated(_GENERATED[name], seed=zlib.crc32(name.encode()))


def _write_public(name: str) -> Path:
    from sklearn import datasets

    loaded = getattr(datasets, f"load_{name.replace('-', '_')}")()
    about = About(
        layout="table",
        totals={"rows": len(loaded.data), "rejected_rows": 0},
        roles={"label": "target"},
        numeric_columns=list(map(str, loaded.feature_names)),
        columns=[*map(str, loaded.feature_names), "target"],
        notes=[Message(f"{CREDITS[name]} {_FROM}")],
        has_truth=True,
    )
    return write_labelled(loaded.data, loaded.target, about)
