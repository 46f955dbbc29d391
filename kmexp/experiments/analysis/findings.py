"""What a table of effects amounts to. A finding only chooses among its rows, and has no figures of its own."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from kmexp.experiments.analysis.effects import CLEAR, EffectOutcome, Effects, Grouping
from kmexp.experiments.analysis.pairs import Matchup
from kmexp.methods.scores import Measure

_MOST_QUOTED = 4


@dataclass(frozen=True)
class Finding:
    matchup: Matchup
    measure: str
    effects: Effects
    tuned: Mapping[str, Any]  # the values that were chosen on the earlier repeats
    quality: "Finding | None" = None  # for a saving: the clusters of the same fits
    unreliable: frozenset[str] = frozenset()  # the algorithms that failed in most of their fits

    @property
    def definition(self) -> Measure:
        return self.effects.paired.measure

    @cached_property
    def by(self) -> Grouping:
        """The coarsest grouping that hides no difference between settings, or else one that hides no opposites."""
        tables = self.effects.tables
        coarsest = self.effects.never_pooled
        even = self._coarsest_even_grouping()
        if len(even) > len(coarsest) + 1:  # too fine to quote
            by_one_setting = self._most_telling_setting()
            if by_one_setting:
                return by_one_setting
        only_pooled_is_clear = _claims_something(tables[coarsest]) and not _claims_something(tables[even])
        return coarsest if only_pooled_is_clear else even

    def _coarsest_even_grouping(self) -> Grouping:
        swept = {*self.effects.never_pooled, *self.effects.poolable}
        tables = self.effects.tables
        return next(by for by in tables if set(by) <= swept and not tables[by]["uneven"].any())

    def _most_telling_setting(self) -> Grouping | None:
        """The grouping by one setting whose effects differ the most."""
        spreads = {}
        for name in self.effects.poolable:
            by = (*self.effects.never_pooled, name)
            table = self.effects.tables[by]
            if _claims_something(table):
                spreads[by] = table["effect"].max() - table["effect"].min()
        return max(spreads, key=spreads.__getitem__, default=None)

    @property
    def rows(self) -> pd.DataFrame:
        return self.effects.tables[self.by]

    @property
    def pooled_over(self) -> list[str]:
        return [name for name in self.effects.poolable if name not in self.by]

    @cached_property
    def quoted(self) -> pd.DataFrame:
        """The first row and the last, and one of each clear outcome that those two lack."""
        rows = self.rows
        if len(rows) <= _MOST_QUOTED and self.by != ("n_rows",):
            return rows
        ends = rows.iloc[[0, -1]]
        others = rows[rows["outcome"].isin(CLEAR) & ~rows["outcome"].isin(ends["outcome"])]
        return rows.loc[sorted({*ends.index, *others.drop_duplicates("outcome").index})]

    @property
    def trend(self) -> int:
        """The sign of a clear trend with size."""
        signs = set(self.effects.tables[self.effects.never_pooled]["trend_sign"])
        return int(signs.pop()) if len(signs) == 1 else 0

    @property
    def failed(self) -> int:
        """The pairs in which a fit counts as the worst result."""
        return int(self.effects.paired.counts["failed"].sum())

    @property
    def mostly_failed(self) -> list[str]:
        return [name for name in (self.matchup.challenger, self.matchup.baseline) if name in self.unreliable]

    @property
    def rests_on_failures(self) -> bool:
        """Each row's figures are mostly borrowed from the worst result, which may well tie with the rival's."""
        return bool(self.mostly_failed and is_mostly_failed(self.rows).all())

    @property
    def open_question(self) -> dict[Hashable, Any] | None:
        """The last of the quoted rows that more repeats could settle."""
        is_open = self.quoted["outcome"] == EffectOutcome.OPEN
        still_open = self.quoted[is_open & ~is_mostly_failed(self.quoted)]
        return still_open.to_dict("records")[-1] if len(still_open) else None

    def favoured_by(self, outcome: str) -> str:
        lower_is_better = self.definition.better == "lower"
        challenger_is_lower = outcome == EffectOutcome.LOWER
        return self.matchup.challenger if challenger_is_lower == lower_is_better else self.matchup.baseline

    def _settings_favouring(self, algorithm: str, by_much: bool = False) -> pd.DataFrame:
        rows = self.rows[self.rows["outcome"].isin(CLEAR)]
        rows = rows.loc[[self.favoured_by(outcome) == algorithm for outcome in rows["outcome"]]]
        if by_much:
            rows = rows[~rows["within_5_percent"]]
        return self.effects.settings_in(self.by, rows.index.tolist())

    def saves_with_worse_clusters(self, algorithm: str) -> bool:
        """Whether it takes less time or work where its clusters are worse. A score within 5% is not worse."""
        if self.quality is None:
            return False
        where_it_saves = self._settings_favouring(algorithm)
        if self.quality.rests_on_failures and algorithm in self.quality.unreliable:
            return not where_it_saves.empty
        rival = self.matchup.baseline if algorithm == self.matchup.challenger else self.matchup.challenger
        where_it_is_worse = self.quality._settings_favouring(rival, by_much=True)
        return not where_it_saves.merge(where_it_is_worse).empty

    @property
    def winner(self) -> str | None:
        """The algorithm that every clear row favours, unless it got there by worse clusters or by mostly failing."""
        ahead = {self.favoured_by(outcome) for outcome in self.rows["outcome"] if outcome in CLEAR}
        if len(ahead) != 1 or not self.definition.better:
            return None
        [name] = ahead
        return None if name in self.unreliable or self.saves_with_worse_clusters(name) else name


def is_mostly_failed(rows: Any) -> Any:
    """Of one row of effects, or of each in a table."""
    return 2 * rows["failed"] > rows["pairs"]


def _claims_something(table: pd.DataFrame) -> bool:
    outcomes = set(table["outcome"])
    return not outcomes.isdisjoint(CLEAR) and EffectOutcome.MIXED not in outcomes
