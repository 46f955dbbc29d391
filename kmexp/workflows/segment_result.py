"""Segments, with all that can be worked out from them and every file that they give."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from kmexp.base.errors import InputError
from kmexp.base.home import Content
from kmexp.base.messages import joined
from kmexp.datasets import limits
from kmexp.datasets.catalogue import Dataset
from kmexp.reports.files import table_bytes
from kmexp.segments.choosing import Advice, advise
from kmexp.segments.movement import Movement, movement
from kmexp.segments.profiles import Profiles, profile, profiles_table
from kmexp.segments.recipe import MOST_SUGGESTED, Recipe
from kmexp.segments.rules import Rules, find_rules
from kmexp.segments.segmenting import Segmented
from kmexp.segments.tables import centres_table, export_tables, kinds_table, rows_table
from kmexp.workflows import large_files
from kmexp.workflows.segment_request import OUTPUTS

if TYPE_CHECKING:
    from kmexp.segments.recommending import Recommender

T = TypeVar("T")
_USES = {"defines": "The segments are defined by", "describes": "They are described by", "unused": "Not used:"}
_MOST_LISTED = 12  # columns of one kind


@dataclass(frozen=True)
class SegmentResult:
    dataset: Dataset
    segmented: Segmented
    recipe: Recipe | None = None  # None where nothing was fitted
    advice: Advice | None = None  # None where k was not suggested
    max_k: int = MOST_SUGGESTED
    computed: dict[str, Any] = field(default_factory=dict)  # what holds under any names, so renaming keeps it

    def once(self, name: str, compute: Callable[[], T]) -> T:
        if name not in self.computed:
            self.computed[name] = compute()
        value: T = self.computed[name]
        return value

    @property
    def names(self) -> list[str]:
        return self.segmented.model.names

    def renamed(self, names: Sequence[str]) -> "SegmentResult":
        return replace(self, segmented=self.segmented.renamed(list(names)))

    def profiles(self) -> Profiles:
        return self.once("profiles", lambda: profile(self.segmented))

    def advice_on_k(self) -> Advice:
        """What kmexp suggested, or what it would suggest where k came from the user or from a saved segmentation."""
        if self.advice:
            return self.advice
        seed = self.recipe.seed if self.recipe else 0
        return self.once("advice", lambda: advise(self.segmented.points, seed, self.max_k))

    def columns_in_words(self) -> list[str]:
        """A line for each use of a plain table's columns, beginning with those that define the segments."""
        table = kinds_table(self.segmented)
        lines = []
        for use, opening in _USES.items():
            by_kind = table[table["use"] == use].groupby("kind", sort=False)["column"]
            if groups := [_of_one_kind(str(kind), list(names)) for kind, names in by_kind]:
                lines.append(f"{opening} {'; '.join(groups)}.")
        return lines

    def movement(self) -> Movement:
        return self.once("movement", lambda: movement(self.dataset, self.segmented))

    def rules(self) -> Rules:
        return self.once("rules", lambda: find_rules(self.segmented))

    def recommender(self) -> "Recommender":
        """It holds on to the labels alone, so that the feature table can be freed before it runs."""
        from kmexp.segments.recommending import Recommender

        recipe = self.recipe
        if recipe is None:
            raise InputError("Recommendations are tested by finding segments again, so a saved segmentation has none.")
        if whole := self.segmented.table.whole:
            raise InputError(
                f"Recommendations need every row in memory, and these {whole.rows:,} are too many. "
                "Choose a shorter period, or a filter."
            )
        return self.once(
            "recommender", lambda: Recommender(self.dataset, recipe, self.segmented.by_id(), len(self.names))
        )

    @property
    def can_recommend(self) -> bool:
        try:
            self.recommender()
        except InputError:
            return False
        return True

    @property
    def outputs(self) -> list[str]:
        """Those of OUTPUTS that these segments can give."""
        return [name for name in OUTPUTS if name != "movement" or self.segmented.has_movement]

    def rows(self) -> pd.DataFrame:
        if whole := self.segmented.table.whole:
            raise InputError(
                f"These {whole.rows:,} rows are too many for memory. Write them to a file with export('rows.parquet')."
            )
        return rows_table(self.segmented)

    def content(self, output: str, kind: str) -> Content:
        """For a file on disk. Very many rows are written in batches, when their turn comes."""
        table = self.segmented.table
        is_long = table.all_rows > limits.SAMPLE_ROWS and kind != "xlsx"
        if output == "out" and (table.whole or is_long):
            large_files.check_not_a_workbook(self.segmented, kind)
            return partial(large_files.write_rows, self.segmented, kind)
        return self._in_one_piece(output, kind)

    def file(self, output: str, kind: str) -> bytes:
        """For a download."""
        content = self.content(output, kind)
        if not callable(content):
            return content
        if self.segmented.table.whole:
            large_files.check_downloadable(self.segmented, kind)
        buffer = io.BytesIO()
        content(buffer)
        return buffer.getvalue()

    def _in_one_piece(self, output: str, kind: str) -> bytes:
        segmented = self.segmented
        texts: dict[str, Callable[[], str]] = {
            "report": self._report,
            "rules": lambda: self.rules().sql(self.names),
            "segmentation": segmented.model.to_json,
        }
        tables: dict[str, Callable[[], dict[str, pd.DataFrame]]] = {
            "out": lambda: export_tables(segmented, self.profiles()),
            "profiles": lambda: {"profiles": profiles_table(segmented, self.profiles())},
            "centres": lambda: {"centres": centres_table(segmented)},
            "movement": lambda: {"movement": self.movement().table(self.names)},
        }
        return texts[output]().encode() if output in texts else table_bytes(tables[output](), kind)

    def _report(self) -> str:
        from kmexp.reports.segment_report import segment_report  # Plotly is slow to load

        try:
            advice = self.advice_on_k()
        except InputError:  # too few rows to compare values of k
            advice = None
        return segment_report(self.dataset, self.segmented, advice)


def _of_one_kind(kind: str, names: list[str]) -> str:
    if len(names) == 1:
        return f"the {kind} {names[0]}"
    plural = "categories" if kind == "category" else f"{kind}s"
    return f"the {plural} {joined(names, most=_MOST_LISTED)}"
