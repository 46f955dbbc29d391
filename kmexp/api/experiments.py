"""`kmexp.run` and `kmexp.load`."""

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running import foreground
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import centres_table
from kmexp.reports import verdict
from kmexp.workflows.experiment_files import write_results
from kmexp.workflows.exporting import Export
from kmexp.workflows.fit_labels import labels_table

if TYPE_CHECKING:
    import plotly.graph_objects as go


class _Prose(str):
    """Text that a notebook shows as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


class Result:
    """An experiment as it stood when it was run or loaded."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self.name = experiment.name
        self.state = str(experiment.state)
        self.spec = experiment.spec.as_dict()
        self._export = Export(experiment)
        self.fits = self._export.table("fits").copy()

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._export.table("summary")

    @cached_property
    def effects(self) -> pd.DataFrame:
        return self._export.table("effects")

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return self._export.table("ranks")

    @cached_property
    def means(self) -> pd.DataFrame:
        return self._export.table("means")

    @cached_property
    def tests(self) -> pd.DataFrame:
        return self._export.table("tests")

    @cached_property
    def failures(self) -> pd.DataFrame:
        return self._export.table("failures")

    @cached_property
    def verdict(self) -> str:
        return _Prose(verdict.as_text(self._export.evidence))

    def centres(self, fit: int) -> pd.DataFrame:
        return centres_table(self._experiment, fit)

    def labels(self, fit: int) -> pd.DataFrame:
        return labels_table(self._experiment, fit)

    def figure(self, measure: str | None = None, *, table: str | None = None, x: str | None = None) -> "go.Figure":
        """A measure's chart. `table="effects"` draws its paired effects, and `table="ranks"` the ranks by it."""
        if measure in ("effects", "ranks"):
            table = measure
            measure = None
        return self._export.figure(table, measure, x)

    def export(self, path: str | os.PathLike[str], table: str | None = None, *, measure: str | None = None) -> None:
        """The ending gives the format. `table` is the name of one of the tables above, such as "ranks"."""
        for notice in write_results(self._export, Path(path), table, measure):
            print(notice, file=sys.stderr)

    def resume(
        self,
        *,
        add_repeats: int = 0,
        algorithms: Sequence[object] | None = None,
        scores: Sequence[object] | None = None,
    ) -> "Result":
        """Run what is missing. If it had estimators or scores from Python, give those lists again."""
        given = {"algorithms": algorithms, "scores": scores}
        again = {name: objects for name, objects in given.items() if objects}
        return Result(foreground.resume(self._experiment, _scheduler(None), add_repeats, again))

    def __repr__(self) -> str:
        return f"{self.name}: {self.state}, {len(self.fits):,} fits\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        from kmexp.reports.experiment_report import notebook_view

        return notebook_view(self._experiment, self._export.evidence)


def run(*, scheduler: str | None = None, **fields: Any) -> Result:
    """Run an experiment. The arguments are a spec's fields, and `algorithms` may hold estimators and classes too.

    Interrupting it gives the fits so far.
    """
    given = {name: value for name, value in fields.items() if value is not None}
    return Result(foreground.run(parse_spec(given, may_import=True), _scheduler(scheduler)))


def load(name: str, *, baseline: str = "") -> Result:
    """A stored experiment, from Python, the command or the dashboard. None of its code is imported."""
    return Result(records.named(name).against(baseline))


def _scheduler(given: str | None) -> str | None:
    return given or os.environ.get("KMEXP_SCHEDULER")
