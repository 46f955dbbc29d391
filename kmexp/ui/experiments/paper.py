"""The menu under a view's charts, which gives them as the command would: ready for a paper."""

from collections.abc import Sequence
from functools import partial

import plotly.graph_objects as go

from kmexp.reports.printing import IMAGE_KINDS, image_bytes, with_notes
from kmexp.ui.common import downloads
from kmexp.ui.common.text import literal
from kmexp.ui.experiments.charts import three_measures
from kmexp.workflows.exporting import Export

_FORMATS = {kind: kind.upper() for kind in IMAGE_KINDS} | {"tex": "LaTeX"}
_MENU = "For a paper"


def offer_ranks(results: Export, measure: str) -> None:
    files = {f"Diagram {_FORMATS[kind]}": _file(results, kind, "ranks", measure) for kind in IMAGE_KINDS}
    files |= {f"{table.capitalize()} LaTeX": _file(results, "tex", table, measure) for table in ("ranks", "tests")}
    downloads.offer(files, "paper ranks", _MENU)


def offer_three_measures(results: Export, table: str) -> None:
    """`table` is summary for the charts of the measures themselves, or effects."""
    evidence = results.evidence
    files = {}
    for measure in three_measures(evidence):
        if measure in evidence.measures:
            label = literal(evidence.measures[measure].name_in_words)
            for kind, title in _FORMATS.items():
                files[f"{label} {title}"] = _file(results, kind, table, measure)
    downloads.offer(files, f"paper {table}", _MENU)


def offer_chart(figure: go.Figure, notes: Sequence[str], name: str) -> None:
    """For a chart that the user has put together on the page."""

    def printed(kind: str) -> bytes:
        return image_bytes(with_notes(figure, notes), kind)

    files = {f"Chart {_FORMATS[kind]}": downloads.file(name, kind, partial(printed, kind)) for kind in IMAGE_KINDS}
    downloads.offer(files, "paper chart", _MENU)


def _file(results: Export, kind: str, table: str, measure: str) -> downloads.Download:
    name = f"{results.experiment.name[:30]} {table} {measure}"
    return downloads.file(name, kind, partial(results.file, kind, table, measure))
