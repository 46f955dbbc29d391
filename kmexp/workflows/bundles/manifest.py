"""The layout of a bundle, which making and opening share."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from kmexp.experiments.design.grid import Source

FORMAT = 1
MANIFEST, SPEC, FITS = "bundle.json", "spec.toml", "results/fits.parquet"
LARGEST_BYTES = 4 * 10**9  # unpacked
MOST_FILES = 5000


@dataclass(frozen=True)
class Manifest:
    format: int
    sources: list[Source]
    rounds: list[int]  # the fits' numbers depend on these
    versions: dict[str, str]


SHAPE = TypeAdapter(Manifest)
