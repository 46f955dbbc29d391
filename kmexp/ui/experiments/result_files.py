"""The files in the Download menu of the Results page."""

from functools import partial

from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.tables import tables_worth_having
from kmexp.ui.common import downloads, state, widgets
from kmexp.ui.experiments.charts import three_measures
from kmexp.workflows.bundles.making import bundle_bytes
from kmexp.workflows.exporting import Export


def files_of(results: Export) -> dict[str, downloads.Download]:
    name = results.experiment.name

    def file(file_name: str, kind: str, *contents: str) -> downloads.Download:
        return downloads.file(file_name, kind, partial(results.file, kind, *contents))

    files = {"HTML report": file(name, "html")}
    for table in tables_worth_having(results.evidence):
        files[f"{table.capitalize()} CSV"] = file(f"{name} {table}", "csv", table)
    table, measure = _on_screen(results.evidence)
    return files | {
        "Fits Parquet": file(f"{name} fits", "parquet"),
        "All tables Excel": file(name, "xlsx"),
        "LaTeX table": file(f"{name[:30]} {table} {measure}", "tex", table, measure),
        "Spec TOML": file(name, "toml"),
        "Bundle for a reviewer, with your data inside": downloads.file(name, "zip", partial(bundle_bytes, results)),
    }


def _on_screen(evidence: Evidence) -> tuple[str, str]:
    """The table and the measure that the open view shows. Of three charts, it is the score's."""
    view = state.get("view")
    shows_effects = view in ("How sure is this?", "Heat map") and evidence.matchups
    table = "effects" if shows_effects else "summary"
    if view in ("Explore", "Heat map"):
        measures = list(evidence.measures)
        return table, widgets.chosen("measure", measures, measures[0])
    if evidence.has_several_datasets and evidence.matchups and view not in ("Overview", "How sure is this?"):
        return "ranks", widgets.chosen("rank", evidence.ranked_measures, evidence.ranked_measures[0])
    return table, three_measures(evidence)[-1]
