"""An experiment as a table, a figure or a file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from kmexp.base.errors import InputError, check_choice
from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.evidence import Evidence, evidence_of
from kmexp.experiments.analysis.tables import TABLES, tables_worth_having
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.fits import fits_table
from kmexp.experiments.storage.records import Experiment
from kmexp.reports.files import TABLE_KINDS, table_bytes

if TYPE_CHECKING:
    import plotly.graph_objects as go

KINDS = (*TABLE_KINDS, "html", "tex", "svg", "pdf", "toml")
_OF_RANKINGS = ("ranks", "means", "tests")


class Export:
    """An experiment with its evidence. Plotly is slow to import, so it is loaded only for what needs it."""

    def __init__(self, experiment: Experiment, evidence: Evidence | None = None) -> None:
        self.experiment = experiment
        self.evidence = evidence or evidence_of(experiment.spec, experiment.sources, fits_table(experiment))

    def table(self, name: str, measure: str | None = None) -> pd.DataFrame:
        """A measure narrows the tables that have a column `measure`."""
        check_choice("table", name, TABLES)
        if measure is not None:
            self._checked_measure(name, measure)
        return self._narrowed(name, measure)

    def _narrowed(self, name: str, measure: str | None) -> pd.DataFrame:
        table = TABLES[name](self.evidence)
        if not measure or "measure" not in table:
            return table
        return table[table["measure"] == measure].reset_index(drop=True)

    def _checked_measure(self, table: str | None, asked: str | None) -> str:
        """The one that was asked for, or else the quality of the clusters."""
        evidence = self.evidence
        if not evidence.measures:
            raise InputError("No fit has succeeded, so there is nothing to show.")
        measure = evidence.ranked_measures[0] if asked is None else asked
        check_choice("measure", measure, evidence.measures)
        if table in _OF_RANKINGS and measure not in evidence.ranked_measures:
            known = ", ".join(evidence.ranked_measures)
            raise InputError(f"{measure} names no winner, so nothing is ranked by it. Choose from: {known}.")
        return measure

    def figure(self, table: str | None = None, measure: str | None = None, x: str | None = None) -> "go.Figure":
        """The chart of a measure, of its paired effects, or of the ranks by it."""
        from kmexp.reports import paper_figures

        evidence = self.evidence
        measure = self._checked_measure(table, measure)
        x = x or summary.main_axes(evidence.fits)[0]
        check_choice("setting", x, summary.settings_of(evidence.fits))
        if table in _OF_RANKINGS:
            return paper_figures.ranks_figure(evidence, measure)
        if table == "effects":
            return paper_figures.effects_figure(evidence, measure, x)
        return paper_figures.measure_figure(evidence, measure, x)

    def images(self, wanted: Sequence[tuple[str, str | None, str | None]]) -> list[bytes]:
        """What `file` gives for each kind, table and measure, from one start of the browser."""
        from kmexp.reports.printing import check_can_print, images

        check_can_print()  # before the figures are drawn
        return images([(self.figure(table, measure), kind) for kind, table, measure in wanted])

    def file(self, kind: str, table: str | None = None, measure: str | None = None) -> bytes:
        if measure is not None:
            self._checked_measure(table, measure)
        if kind == "toml":
            return to_toml(self.experiment.spec).encode()
        if kind == "html":
            from kmexp.reports.experiment_report import report

            return report(self.experiment, self.evidence).encode()
        if kind == "tex":
            from kmexp.reports.latex import LATEX_TABLES, latex

            table = table or ("ranks" if self.evidence.has_several_datasets else "summary")
            check_choice("table for LaTeX", table, LATEX_TABLES)
            return latex(self.evidence, table, self._checked_measure(table, measure), self.experiment.name).encode()
        if kind in ("svg", "pdf"):
            return self.images([(kind, table, measure)])[0]
        table = table or "fits"
        if kind == "xlsx":
            return table_bytes(self._sheets(table, measure), kind)
        return table_bytes({table: self.table(table, measure)}, kind)

    def _sheets(self, first: str, measure: str | None) -> dict[str, pd.DataFrame]:
        check_choice("table", first, TABLES)
        names = tables_worth_having(self.evidence)
        about = self.experiment.spec.as_exported() | self.experiment.environment
        values = [", ".join(map(str, value)) if isinstance(value, list) else value for value in about.values()]
        sheets = {name: self._narrowed(name, measure) for name in dict.fromkeys([first, *names])}
        return sheets | {"about": pd.DataFrame({"field": list(about), "value": values})}
