"""Writing an experiment to a file, in the format that its ending names."""

from pathlib import Path

from kmexp.base.home import write_atomically
from kmexp.base.paths import kind_of
from kmexp.workflows import exporting
from kmexp.workflows.exporting import Export

KINDS = (*exporting.KINDS, "zip")


def write_results(results: Export, path: Path, table: str | None = None, measure: str | None = None) -> list[str]:
    """Gives what the user must be told about the file."""
    kind = kind_of(path, KINDS)
    if kind != "zip":
        write_atomically(path, results.file(kind, table, measure))
        return []
    from kmexp.workflows.bundles.making import HOLDS_DATA, bundle_bytes  # it loads Plotly

    write_atomically(path, bundle_bytes(results))
    return [HOLDS_DATA]
