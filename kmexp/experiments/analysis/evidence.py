"""One body of evidence for an experiment and a baseline. Words, charts, tables and reports only present it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import pandas as pd

from kmexp.experiments.analysis.effects import Effects
from kmexp.experiments.analysis.failures import failure_table, is_missing, mostly_failing, with_failures_as_worst
from kmexp.experiments.analysis.findings import Finding
from kmexp.experiments.analysis.pairs import Matchup, measurements_of, paired, usual_baseline
from kmexp.experiments.analysis.ranks import Ranking, at_one_setting, on_complete_datasets
from kmexp.experiments.analysis.summary import at_usual_values, measured, own_parameters, select, setting_in_words
from kmexp.experiments.analysis.tuning import Tuner, Values
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.spec import ALL, AUTO, Spec, has_several_datasets
from kmexp.methods.scores import MEASURES


@dataclass(frozen=True)
class _Tuning:
    measurements: pd.DataFrame  # at the chosen values
    chosen: dict[str, dict[str, Values]]  # by algorithm, and then by dataset
    tries: dict[str, int]  # by algorithm: how many values it was tuned among, on the other datasets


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
        return has_several_datasets(self.fits["dataset"].unique())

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
        succeeded = self.as_run.loc[self.as_run["error"].isna(), "algorithm"]
        return set(self.algorithms) - set(succeeded.unique())

    def measurements(self, measure: str) -> pd.DataFrame:
        """One row for each fit that has the measure, as `measurements_of` describes."""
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
        if pairs.empty:
            return None
        return Effects(pairs, self.measures[measure], self.repeats, self._findings_at_once)

    @cached_property
    def _findings_at_once(self) -> int:
        """On one dataset, the verdict's findings share one risk. On several, the verdict rests on the ranks."""
        return 1 if self.has_several_datasets else max(1, len(self._questions))

    @cached_property
    def _questions(self) -> list[tuple[Matchup, str]]:
        questions = product(self.matchups, self.verdict_measures)
        return [(matchup, measure) for matchup, measure in questions if self.can_compare(matchup, measure)]

    def can_compare(self, matchup: Matchup, measure: str) -> bool:
        candidates = set(self.comparable(measure)) - self.never_ran
        return matchup.challenger in candidates and matchup.baseline in candidates

    @property
    def findings(self) -> list[Finding]:
        """Those of the verdict on one dataset."""
        if self.has_several_datasets:
            return []
        findings = [self.finding(matchup, measure) for matchup, measure in self._questions]
        return [finding for finding in findings if finding]

    def finding(self, matchup: Matchup, measure: str) -> Finding | None:
        if (matchup, measure) not in self._findings:
            found = None
            if self.can_compare(matchup, measure):
                found = self._finding(matchup, measure, self._chosen_for(matchup, measure))
            self._findings[matchup, measure] = found
        return self._findings[matchup, measure]

    def shown_values(self, measure: str, x: str) -> Values:
        """Where a chart holds each own parameter but `x`: at the chosen value, or else at the usual one."""
        _, values = at_usual_values(self.fits, [x])
        if not values:
            return {}
        for matchup in self.matchups:
            chosen = self._chosen_for(matchup, measure)
            values |= {name: value for name, value in chosen.items() if name in values}
        return values

    @cached_property
    def _has_own_parameters(self) -> bool:
        return bool(own_parameters(self.fits))

    def _chosen_for(self, matchup: Matchup, measure: str) -> Values:
        """Empty where there is nothing to tune, and where no choice could be judged fairly."""
        if self.has_several_datasets or not self._has_own_parameters or not self.measures[measure].better:
            return {}
        tuner = self._tuner(self.measurements(measure), measure)
        chosen: Values = {}
        for algorithm in (matchup.challenger, matchup.baseline):
            if algorithm in tuner.parameters:
                chosen |= tuner.on_earlier_repeats(algorithm, self._fresh) or {}
        return chosen

    def _finding(self, matchup: Matchup, measure: str, chosen: Values) -> Finding | None:
        measurements = self.measurements(measure)
        if chosen:
            measurements = self._tuner(measurements, measure).on_later_repeats(measurements, chosen)
            effects = self._effects_of(measurements, matchup, measure)
        else:
            effects = self.effects(matchup, measure)
        if effects is None:
            return None
        quality = None
        if self.measures[measure].saving and self.quality:
            quality = self._finding(matchup, self.quality, chosen)
        return Finding(matchup, measure, effects, chosen, quality, frozenset(mostly_failing(measurements)))

    def _tuner(self, measurements: pd.DataFrame, measure: str) -> Tuner:
        quality = None
        if self.measures[measure].saving and self.quality:
            quality = self.measurements(self.quality)
        return Tuner(measurements, self.measures[measure], quality)

    # All algorithms at once

    @property
    def rankings(self) -> list[Ranking]:
        """Those of the verdict on several datasets."""
        if not self.has_several_datasets:
            return []
        rankings = [self.ranking(name) for name in self.ranked_measures if self.measures[name].verdict]
        return [ranking for ranking in rankings if ranking]

    def ranking(self, measure: str) -> Ranking | None:
        """None unless two algorithms have the measure on some dataset."""
        if measure not in self._rankings:
            self._rankings[measure] = self._ranking(measure)
        return self._rankings[measure]

    def _ranking(self, measure: str) -> Ranking | None:
        definition = self.measures[measure]
        comparable = self.comparable(measure)
        if len(comparable) < 2:
            return None
        measurements = self.measurements(measure)
        measurements, at = at_one_setting(measurements[measurements["algorithm"].isin(comparable)])
        if definition.of_outliers:
            at.setdefault("outliers", measurements["outliers"].iloc[0])
        measurements = on_complete_datasets(measurements)
        if measurements["algorithm"].nunique() < 2:
            return None
        ranked_datasets = set(measurements["dataset"])
        tuning = self._at_tuned_values(measurements, measure)
        baseline = usual_baseline(list(tuning.measurements["algorithm"].unique()), self.baseline)

        def claims_of(algorithm: str) -> int:
            effects = self.effects(Matchup(algorithm, baseline), measure)
            return effects.claims if effects else len(ranked_datasets)

        ranking = Ranking(
            name=measure,
            measure=definition,
            baseline=baseline,
            measurements=tuning.measurements,
            at=at,
            tuned=tuning.chosen,
            tries=tuning.tries,
            left_out=[name for name in self.fits["dataset"].unique() if name not in ranked_datasets],
            claims_of=claims_of,
        )
        if definition.saving:
            return replace(ranking, quality=self._by_quality(ranking))
        return ranking

    def _by_quality(self, ranking: Ranking) -> Ranking | None:
        """The very same fits, ranked by their clusters."""
        if self.quality is None:
            return None
        fits = ranking.measurements
        scores = self.measurements(self.quality).reindex(fits.index)
        scored = fits.assign(measurement=scores["measurement"], failed=scores["failed"].eq(True))
        is_complete = scored["measurement"].notna().groupby(scored["dataset"]).transform("all")
        if not is_complete.any():
            return None
        measure = self.measures[self.quality]
        return replace(ranking, name=self.quality, measure=measure, measurements=scored[is_complete])

    def _at_tuned_values(self, measurements: pd.DataFrame, measure: str) -> _Tuning:
        """An algorithm with nothing to tune keeps all its repeats. One that cannot be tuned enters at every value."""
        tuner = self._tuner(measurements, measure)
        datasets = list(measurements["dataset"].unique())
        kept = []
        chosen: dict[str, dict[str, Values]] = {}
        tries: dict[str, int] = {}
        for algorithm in measurements["algorithm"].unique():
            own = measurements[measurements["algorithm"] == algorithm]
            parameters = tuner.parameters.get(algorithm)
            if not parameters:
                kept.append(own)
            elif has_several_datasets(datasets):
                chosen[algorithm] = tuner.on_other_datasets(algorithm)
                tries[algorithm] = own.groupby(parameters).ngroups
                for dataset, values in chosen[algorithm].items():
                    kept.append(select(own[own["dataset"] == dataset], values))
            elif best := self._best_on_earlier_repeats(algorithm, measure):
                chosen[algorithm] = {datasets[0]: best}
                kept.append(tuner.on_later_repeats(own, best))
            else:
                settings = map(setting_in_words, own[parameters].to_dict("records"))
                kept.append(own.assign(algorithm=[f"{algorithm} ({setting})" for setting in settings]))
        return _Tuning(pd.concat(kept).sort_index(), chosen, tries)

    def _best_on_earlier_repeats(self, algorithm: str, measure: str) -> Values | None:
        tuner = self._tuner(self.measurements(measure), measure)
        return tuner.on_earlier_repeats(algorithm, self._fresh)


def evidence_of(spec: Spec, sources: Sequence[Source], fits: pd.DataFrame) -> Evidence:
    """A slice has fresh rows if each repeat draws its own, and it holds at most half of its table."""
    fresh = pd.Series(False, fits.index)
    if spec.order == "resample":
        for source in sources:
            is_of_source = (fits["dataset"] == source.dataset) & (fits["features"] == source.features)
            fresh |= is_of_source & (2 * fits["n_rows"] <= _rows_of_table(spec, source))
    return Evidence(fits, spec.baseline, fresh)


def _rows_of_table(spec: Spec, source: Source) -> float:
    """Older formats did not store the number, but their sizes can show it."""
    if source.rows:
        return source.rows
    if ALL in spec.sizes or AUTO in spec.sizes:
        return max(source.sizes)
    return math.inf
