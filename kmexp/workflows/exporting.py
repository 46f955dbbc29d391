"""An experiment as a table, a figure or a file."""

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


class Export:
    """Plotly is slow to import, so it is loaded only for what needs it."""

    def __init__(self, experiment: Experiment, evidence: Evidence | None = None) -> None:
        self.experiment = experiment
        self.evidence = evidence or evidence_of(experiment.spec, experiment.sources, fits_table(experiment))

    def table(self, name: str) -> pd.DataFrame:
        check_choice("table", name, TABLES)
        return TABLES[name](self.evidence)

    def figure(self, table: str | None = None, measure: str | None = None, x: str | None = None) -> "go.Figure":
        """The chart of a measure, of its paired effects, or of the ranks by it."""
        from kmexp.reports import effect_figures, rank_figures, sweep_figures

        evidence, fits = self.evidence, self.evidence.fits
        choices = evidence.ranked_measures if table == "ranks" else list(evidence.measures)
        if not choices:
            raise InputError("No fit has succeeded, so there is nothing to draw.")
        measure, x = measure or choices[0], x or summary.main_axes(fits)[0]
        check_choice("measure", measure, choices)
        check_choice("setting", x, summary.settings_of(fits))
        shown = summary.select(fits, evidence.shown_values(measure, x))
        if table == "ranks":
            ranking = evidence.ranking(measure)
            figure = ranking and rank_figures.rank_diagram(ranking)
        elif table == "effects":
            figure = effect_figures.effect_chart(evidence, x, measure, height=380)
        else:
            facet = summary.panel_setting(shown, x)
            medians = summary.summarise(shown, [x, facet] if facet else [x], [measure])
            figure = sweep_figures.measure_chart(medians, x, measure, facet, height=380)
        if figure is None:
            raise InputError(f"This chart needs two algorithms that both have {measure}.")
        return figure

    def file(self, kind: str, table: str | None = None, measure: str | None = None) -> bytes:
        if kind == "toml":
            return to_toml(self.experiment.spec).encode()
        if kind == "html":
            from kmexp.reports.experiment_report import report

            return report(self.experiment, self.evidence).encode()
        if kind == "tex":
            from kmexp.reports.latex import LATEX_TABLES

            table = table or ("ranks" if self.evidence.is_across_datasets else "summary")
            check_choice("table for LaTeX", table, LATEX_TABLES)
            return LATEX_TABLES[table](self.evidence).encode()
        if kind in ("svg", "pdf"):
            from kmexp.reports.printing import image_bytes

            return image_bytes(self.figure(table, measure), kind)
        return table_bytes(self._sheets(table or "fits") if kind == "xlsx" else {"": self.table(table or "fits")}, kind)

    def _sheets(self, first: str) -> dict[str, pd.DataFrame]:
        names = tables_worth_having(self.evidence)
        about = self.experiment.spec.as_dict() | self.experiment.environment
        values = [", ".join(map(str, value)) if isinstance(value, list) else value for value in about.values()]
        sheets = {name: self.table(name) for name in dict.fromkeys([first, *names])}
        return sheets | {"about": pd.DataFrame({"field": list(about), "value": values})}
