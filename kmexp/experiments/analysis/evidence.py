"""One body of evidence for an experiment and a baseline. Words, charts, tables and reports only present it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import pandas as pd

from kmexp.experiments.analysis.effects import Effects
from kmexp.experiments.analysis.failures import failure_table, is_missing, with_failures_as_worst
from kmexp.experiments.analysis.findings import Finding
from kmexp.experiments.analysis.pairs import Matchup, measurements_of, paired, usual_baseline
from kmexp.experiments.analysis.ranks import Ranking, at_one_setting
from kmexp.experiments.analysis.summary import at_usual_values, measured, select, setting_in_words
from kmexp.experiments.analysis.tuning import Tuner, Values
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.spec import ALL, AUTO, Spec, has_several_datasets
from kmexp.methods.scores import MEASURES


class Evidence:
    """Each part is worked out once, when it is first asked for.

    `fresh` marks the fits whose rows differ from repeat to repeat. Without it, all do.
    """

    def __init__(self, fits: pd.DataFrame, baseline: str = "", fresh: "pd.Series[bool] | None" = None) -> None:
        self.as_run = fits
        self.fits = with_failures_as_worst(fits)
        self.algorithms: list[str] = list(fits["algorithm"].unique())
        self.baseline = usual_baseline(self.algorithms, baseline)
        self.matchups = [Matchup(name, self.baseline) for name in self.algorithms if name != self.baseline]
        self.measures = {name: MEASURES[name] for name in measured(fits)}
        self.repeats: int = fits["repeat"].nunique()
        self._fresh = pd.Series(True, fits.index) if fresh is None else fresh
        self._measurements: dict[str, pd.DataFrame] = {}
        self._effects: dict[tuple[Matchup, str], Effects | None] = {}
        self._findings: dict[tuple[Matchup, str], Finding | None] = {}
        self._rankings: dict[str, Ranking | None] = {}

    @cached_property
    def has_several_datasets(self) -> bool:
        return has_several_datasets(self.fits["dataset"])

    @property
    def quality(self) -> str | None:
        """The measure that says whether one clustering is better than another."""
        return next((name for name in ("adjusted_rand", "silhouette") if name in self.measures), None)

    @property
    def verdict_measures(self) -> list[str]:
        return [name for name, measure in self.measures.items() if measure.verdict]

    @property
    def ranked_measures(self) -> list[str]:
        """Those that name a winner, the one for the quality of the clusters first."""
        names = [name for name, measure in self.measures.items() if measure.better]
        return sorted(names, key=lambda name: name != self.quality)

    @cached_property
    def failures(self) -> pd.DataFrame:
        return failure_table(self.as_run)

    @cached_property
    def never_ran(self) -> set[str]:
        """The algorithms that failed in every fit. They rank last, and have no measurements of their own to quote."""
        return set(self.algorithms) - set(self.as_run.loc[self.as_run["error"].isna(), "algorithm"])

    def measurements(self, measure: str) -> pd.DataFrame:
        if measure not in self._measurements:
            failed = is_missing(self.as_run, measure)
            self._measurements[measure] = measurements_of(self.fits, measure, self.measures[measure], failed)
        return self._measurements[measure]

    def comparable(self, measure: str) -> list[str]:
        """The algorithms that can win or lose on a measure. Iterations count only under the one stop rule."""
        measurements = self.measurements(measure)
        if measure == "iterations" and "tol" in measurements:
            measurements = measurements[measurements["tol"].notna()]
        return list(measurements["algorithm"].unique())

    # Pairs of algorithms

    def effects(self, matchup: Matchup, measure: str) -> Effects | None:
        """From all the repeats, at every value of the own parameters. None if there are no pairs."""
        if (matchup, measure) not in self._effects:
            self._effects[matchup, measure] = self._effects_of(self.measurements(measure), matchup, measure)
        return self._effects[matchup, measure]

    def _effects_of(self, measurements: pd.DataFrame, matchup: Matchup, measure: str) -> Effects | None:
        pairs = paired(measurements, matchup)
        return Effects(pairs, self.measures[measure], self.repeats, self._findings_at_once) if len(pairs) else None

    @cached_property
    def _findings_at_once(self) -> int:
        """On one dataset, the verdict's findings share one risk. On several, the verdict rests on the ranks."""
        return 1 if self.has_several_datasets else max(1, len(self._questions))

    @cached_property
    def _questions(self) -> list[tuple[Matchup, str]]:
        return [(one, name) for one in self.matchups for name in self.verdict_measures if self.can_compare(one, name)]

    def can_compare(self, matchup: Matchup, measure: str) -> bool:
        return {matchup.challenger, matchup.baseline} <= set(self.comparable(measure)) - self.never_ran

    @property
    def findings(self) -> list[Finding]:
        """Those of the verdict on one dataset."""
        questions = [] if self.has_several_datasets else self._questions
        return [found for question in questions if (found := self.finding(*question))]

    def finding(self, matchup: Matchup, measure: str) -> Finding | None:
        if (matchup, measure) not in self._findings:
            found = None
            if self.can_compare(matchup, measure):
                found = self._finding(matchup, measure, self._chosen_for(matchup, measure))
            self._findings[matchup, measure] = found
        return self._findings[matchup, measure]

    def shown_values(self, measure: str, x: str) -> Values:
        """Where a chart holds each own parameter but `x`: at the chosen value, or else at the usual one."""
        values = at_usual_values(self.fits, [x])[1]
        for matchup in self.matchups if values else []:
            values |= {name: value for name, value in self._chosen_for(matchup, measure).items() if name in values}
        return values

    def _chosen_for(self, matchup: Matchup, measure: str) -> Values:
        """Empty where there is nothing to tune, and where no choice could be judged fairly."""
        chosen: Values = {}
        if self.measures[measure].better and not self.has_several_datasets:
            tuner = self._tuner(self.measurements(measure), measure)
            for name in (one for one in (matchup.challenger, matchup.baseline) if one in tuner.parameters):
                chosen |= tuner.on_earlier_repeats(name, self._fresh) or {}
        return chosen

    def _finding(self, matchup: Matchup, measure: str, chosen: Values) -> Finding | None:
        measurements = self.measurements(measure)
        if chosen:
            measurements = self._tuner(measurements, measure).on_later_repeats(measurements, chosen)
        effects = self._effects_of(measurements, matchup, measure) if chosen else self.effects(matchup, measure)
        if effects is None:
            return None
        saves = self.measures[measure].saving
        quality = self._finding(matchup, self.quality, chosen) if saves and self.quality else None
        failed = measurements.groupby("algorithm")["failed"].mean()
        return Finding(matchup, measure, effects, chosen, quality, frozenset(failed.index[failed > 0.5]))

    def _tuner(self, measurements: pd.DataFrame, measure: str) -> Tuner:
        definition = self.measures[measure]
        return Tuner(
            measurements, definition, self.measurements(self.quality) if definition.saving and self.quality else None
        )

    # All algorithms at once

    @property
    def rankings(self) -> list[Ranking]:
        """Those of the verdict on several datasets."""
        names = [name for name in self.ranked_measures if self.measures[name].verdict and self.has_several_datasets]
        return [found for name in names if (found := self.ranking(name))]

    def ranking(self, measure: str) -> Ranking | None:
        """None unless two algorithms have the measure on some dataset."""
        if measure not in self._rankings:
            self._rankings[measure] = self._ranking(measure) if len(self.comparable(measure)) > 1 else None
        return self._rankings[measure]

    def _ranking(self, measure: str) -> Ranking | None:
        measurements = self.measurements(measure)
        measurements, at = at_one_setting(measurements[measurements["algorithm"].isin(self.comparable(measure))])
        if self.measures[measure].of_outliers:
            at.setdefault("outliers", measurements["outliers"].iloc[0])
        entrants = measurements.groupby("dataset")["algorithm"].transform("nunique")
        measurements = measurements[entrants == measurements["algorithm"].nunique()]
        if measurements["algorithm"].nunique() < 2:
            return None
        left_out = [name for name in self.fits["dataset"].unique() if name not in set(measurements["dataset"])]
        measurements, tuned, tries = self._at_tuned_values(measurements, measure)
        baseline = usual_baseline(list(measurements["algorithm"].unique()), self.baseline)

        def claims_of(name: str) -> int:
            effects = self.effects(Matchup(name, baseline), measure)
            return effects.claims if effects else measurements["dataset"].nunique()

        ranking = Ranking(
            measure, self.measures[measure], baseline, measurements, at, tuned, tries, left_out, claims_of
        )
        return replace(ranking, quality=self._by_quality(ranking)) if ranking.measure.saving else ranking

    def _by_quality(self, ranking: Ranking) -> Ranking | None:
        """The very same fits, ranked by their clusters."""
        if self.quality is None:
            return None
        scores = self.measurements(self.quality).reindex(ranking.measurements.index)
        complete = scores["measurement"].notna().groupby(ranking.measurements["dataset"]).transform("all")
        measurements = ranking.measurements.assign(measurement=scores["measurement"], failed=scores["failed"].eq(True))[
            complete
        ]
        return (
            replace(ranking, name=self.quality, measure=self.measures[self.quality], measurements=measurements)
            if len(measurements)
            else None
        )

    def _at_tuned_values(
        self, measurements: pd.DataFrame, measure: str
    ) -> tuple[pd.DataFrame, dict[str, dict[str, Values]], dict[str, int]]:
        """An algorithm with nothing to tune keeps all its repeats. One that cannot be tuned enters at every value."""
        tuner, datasets = self._tuner(measurements, measure), list(measurements["dataset"].unique())
        parts, tuned, tries = [], {}, {}
        for name in measurements["algorithm"].unique():
            own = measurements[measurements["algorithm"] == name]
            if name not in tuner.parameters:
                parts.append(own)
            elif has_several_datasets(datasets):
                tuned[name], tries[name] = tuner.on_other_datasets(name), own.groupby(tuner.parameters[name]).ngroups
                parts += [select(own[own["dataset"] == one], values) for one, values in tuned[name].items()]
            elif chosen := self._tuner(self.measurements(measure), measure).on_earlier_repeats(name, self._fresh):
                tuned[name] = {datasets[0]: chosen}
                parts.append(tuner.on_later_repeats(own, chosen))
            else:
                values = own[tuner.parameters[name]].to_dict("records")
                parts.append(own.assign(algorithm=[f"{name} ({setting_in_words(one)})" for one in values]))
        return pd.concat(parts).sort_index(), tuned, tries


def evidence_of(spec: Spec, sources: Sequence[Source], fits: pd.DataFrame) -> Evidence:
    """A slice has fresh rows if each repeat draws its own, and it holds at most half of its table."""
    fresh = pd.Series(False, fits.index)
    for source in sources if spec.order == "resample" else []:
        ends_at_all_rows = ALL in spec.sizes or AUTO in spec.sizes
        rows = source.rows or (max(source.sizes) if ends_at_all_rows else math.inf)
        fresh |= (
            (fits["dataset"] == source.dataset) & (fits["features"] == source.features) & (2 * fits["n_rows"] <= rows)
        )
    return Evidence(fits, spec.baseline, fresh)
