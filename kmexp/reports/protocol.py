"""The paragraph that an experiments section needs: what was run, and how it was measured."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from kmexp.base.messages import counted, joined
from kmexp.datasets.scaling import Scaling
from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.analysis.outside_terms import records_of, unlike_terms
from kmexp.experiments.design.grid import Source
from kmexp.experiments.design.outliers import OUTLIER_KINDS
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import scalings_of
from kmexp.methods.given import SUPPLIED_IN_WORDS, Given, in_words
from kmexp.methods.loading import class_name
from kmexp.methods.silhouette_sample import SILHOUETTE_SAMPLE

_ORDERS = {
    "resample": "each on its own random order of the rows, in which the slices are nested",
    "shuffle": "all on nested slices of one random order of the rows",
    "time": "all on nested slices of the rows, oldest first",
}


def protocol(experiment: Experiment, evidence: Evidence) -> str:
    machine = experiment.environment
    sentences = [
        *_design(experiment, evidence.as_run),
        *_starts(evidence.as_run),
        *_outside_algorithms(evidence.as_run),
        *_measuring(experiment, evidence),
        *_statistics(experiment, evidence),
        f"We used kmexp {machine['kmexp']} and scikit-learn {machine['scikit-learn']}.",
    ]
    return " ".join(sentences)


def _values(fits: pd.DataFrame, setting: str) -> str:
    return summary.describe_values(fits[setting]).replace(";", ",")


def _design(experiment: Experiment, fits: pd.DataFrame) -> Iterator[str]:
    spec = experiment.spec
    scalings = scalings_of(experiment)
    data = [_data(source, spec.scaling, scalings) for source in experiment.sources]
    k = "the number of true classes" if spec.k == ("true",) else _values(fits, "k")
    yield f"We ran {joined(spec.names)} on {joined(data)}, with k = {k}."
    yield f"There were {counted(spec.repeats, 'repeat')} from seed {spec.seed}, {_ORDERS[spec.order]}."
    settings = []
    for name in summary.settings_of(fits):
        if name not in summary.DATA_SETTINGS and fits[name].notna().any():
            settings.append(f"{summary.noun(name)} {_values(fits, name)}")
    if settings:
        yield f"Where an algorithm has them, the settings were: {'; '.join(settings)}."


def _starts(fits: pd.DataFrame) -> Iterator[str]:
    made_own_start = fits["init"].isna() | fits["init"].isin(["own", "grow"])
    sharing = "The fits of a repeat shared their rows"
    if made_own_start.all():
        yield f"{sharing}."
    elif made_own_start.any():
        exceptions = joined(list(fits.loc[made_own_start, "algorithm"].unique()))
        yield f"{sharing} and starting centres, except that some fits of {exceptions} made their own start."
    else:
        yield f"{sharing} and starting centres."
    if fits["restarts"].gt(1).any():
        yield (
            "Of a fit's restarts we kept the run with the lowest objective, and counted the time and iterations of all."
        )


def _outside_algorithms(fits: pd.DataFrame) -> Iterator[str]:
    for name, records in records_of(fits).items():
        yield _estimator(name, records)
    yield from unlike_terms(fits)


def _measuring(experiment: Experiment, evidence: Evidence) -> Iterator[str]:
    spec = experiment.spec
    machine = experiment.environment
    if any(spec.outliers):
        kind = OUTLIER_KINDS[spec.outlier_kind].summary
        shares = _values(evidence.as_run, "outliers")
        yield f"We planted outliers ({kind}) as a share of {shares}, and scored the real rows."
    if any(ranking.tuned for ranking in evidence.rankings):
        yield "For each dataset, an algorithm's own parameters were chosen on all the other datasets."
    elif any(finding.tuned for finding in evidence.findings):
        yield "An algorithm's own parameters were chosen on half of the repeats and judged on the rest."
    if spec.scores:
        scores = [class_name(reference) for reference in spec.scores]
        yield f"We also scored each fit with our own {joined(scores)}."
    yield f"Only the fit was timed, one at a time, on {machine['system']} with {machine['cores']} cores."
    yield f"The silhouette used a seeded sample of up to {SILHOUETTE_SAMPLE:,} rows."


def _statistics(experiment: Experiment, evidence: Evidence) -> Iterator[str]:
    yield (
        "Effects are paired within repeats, as geometric mean ratios or mean differences, with 95% t intervals that "
        "are widened (Bonferroni) for the claims made at once, and for rare runs where most pairs tie."
    )
    if evidence.has_several_datasets:
        yield "Across datasets we used ranks, Friedman's test, and Wilcoxon signed-rank tests with Holm's correction."
    failed = int(evidence.as_run["error"].notna().sum())
    finished = len(evidence.as_run) - failed
    yield f"Of {experiment.total:,} planned fits, {finished:,} finished and {failed:,} failed."
    if failed:
        yield "Each failed fit counted as the worst result that any algorithm had at its setting."


def _data(source: Source, asked: Sequence[str], scalings: Mapping[tuple[str, str, str], Scaling]) -> str:
    parts = [source.features, f"{summary.describe_values(pd.Series(source.sizes))} rows"]
    keys = {name: (source.dataset, source.features, name) for name in asked}
    used = [_scaling_used(name, scalings[key]) for name, key in keys.items() if key in scalings]
    if used:
        parts.append(f"scaling: {', '.join(dict.fromkeys(used))}")
    return f"{source.dataset} ({'; '.join(parts)})"


def _scaling_used(asked: str, fitted: Scaling) -> str:
    """From what was stored: a default depends on the dataset, and counts take a logarithm whatever is asked."""
    steps = ["log"] if fitted.log else []
    if any(fitted.centres) or set(fitted.units) != {1} or asked.endswith(("standard", "robust")):
        steps.append("robust" if asked == "robust" else "standard")
    return "-".join(steps) or "none"


def _estimator(name: str, records: Sequence[Given]) -> str:
    """Each parameter with every value that it had."""
    values: dict[str, dict[str, None]] = {}
    for given in records:
        words = {path: SUPPLIED_IN_WORDS[what] for path, what in given.supplied.items()}
        words |= {path: in_words(given.parameters[path]) for path in given.chosen}
        for path, value in words.items():
            values.setdefault(path, {})[value] = None
    settings = ", ".join(f"{path} = {' or '.join(own)}" for path, own in values.items())
    subject = name if records[0].estimator == name else f"{name} ({records[0].estimator})"
    if not settings:
        return f"{subject} had its defaults."
    return f"{subject} had {settings}, and otherwise its defaults."
