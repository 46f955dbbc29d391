"""An experiment as a table, a figure or a file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from kmexp.base.errors import InputError, check_choice
from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.effects import effects_table
from kmexp.experiments.analysis.ranks import league, ranked_measures, ranks_table
from kmexp.experiments.design.toml import to_toml
from kmexp.experiments.storage.records import Experiment
from kmexp.reports.files import TABLE_KINDS, table_bytes

if TYPE_CHECKING:
    import plotly.graph_objects as go

TABLES: dict[str, Callable[[pd.DataFrame, str], pd.DataFrame]] = {  # from the fits and the baseline
    "fits": lambda fits, _: fits,
    "summary": lambda fits, _: summary.full_summary(fits),
    "effects": effects_table,
    "ranks": ranks_table,
}
KINDS = (*TABLE_KINDS, "html", "tex", "svg", "pdf", "toml")


@dataclass(frozen=True)
class Export:
    """Plotly is slow to import, so it is loaded only for what needs it."""

    experiment: Experiment
    fits: pd.DataFrame

    def table(self, name: str) -> pd.DataFrame:
        check_choice("table", name, TABLES)
        return TABLES[name](self.fits, self.experiment.spec.baseline)

    def figure(self, table: str | None = None, measure: str | None = None, x: str | None = None) -> "go.Figure":
        """The chart of a measure, of its paired effects, or of the ranks by it."""
        from kmexp.reports import effect_figures, rank_figures, style, sweep_figures

        fits, baseline = self.fits, self.experiment.spec.baseline
        choices = ranked_measures(fits) if table == "ranks" else summary.measured(fits)
        if not choices:
            raise InputError("No fit has succeeded, so there is nothing to draw.")
        measure, x = measure or choices[0], x or summary.main_axes(fits)[0]
        check_choice("measure", measure, choices)
        check_choice("setting", x, summary.settings_of(fits))
        shown, _ = summary.at_usual_values(fits, [x])
        if table == "ranks":
            found = league(fits, measure, baseline)
            figure = found and rank_figures.rank_diagram(found, style.looks(fits["algorithm"]))
        elif table == "effects":
            figure = effect_figures.effect_chart(shown, x, measure, baseline, height=380)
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

            return report(self.experiment, self.fits).encode()
        if kind == "tex":
            from kmexp.reports.latex import LATEX_TABLES

            table = table or ("ranks" if len(self.experiment.spec.dataset) > 1 else "summary")
            check_choice("table for LaTeX", table, LATEX_TABLES)
            return LATEX_TABLES[table](self.fits, self.experiment.spec.baseline).encode()
        if kind in ("svg", "pdf"):
            from kmexp.reports.printing import image_bytes

            return image_bytes(self.figure(table, measure), kind)
        return table_bytes(self._sheets(table or "fits") if kind == "xlsx" else {"": self.table(table or "fits")}, kind)

    def _sheets(self, first: str) -> dict[str, pd.DataFrame]:
        names = [name for name in TABLES if name != "ranks" or len(self.experiment.spec.dataset) > 1]
        about = self.experiment.spec.as_dict() | self.experiment.environment
        values = [", ".join(map(str, value)) if isinstance(value, list) else value for value in about.values()]
        sheets = {name: self.table(name) for name in dict.fromkeys([first, *names])}
        return sheets | {"about": pd.DataFrame({"field": list(about), "value": values})}
