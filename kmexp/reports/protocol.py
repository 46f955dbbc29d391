"""The paragraph that an experiments section needs: what was run, and how it was measured."""

import pandas as pd

from kmexp.base.messages import counted, joined
from kmexp.experiments.analysis import summary
from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.design.outliers import OUTLIER_KINDS
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.scores import SILHOUETTE_SAMPLE

_ORDERS = {
    "resample": "each on its own random order of the rows, in which the slices are nested",
    "shuffle": "all on nested slices of one random order of the rows",
    "time": "all on nested slices of the rows, oldest first",
}


def protocol(experiment: Experiment, evidence: Evidence) -> str:
    spec, fits = experiment.spec, evidence.as_run

    def values(name: str) -> str:
        return summary.describe_values(fits[name]).replace(";", ",")

    data = [
        f"{source.dataset} ({source.features}; {summary.describe_values(pd.Series(source.sizes))} rows)"
        for source in experiment.sources
    ]
    k = "the number of true classes" if spec.k == ("true",) else values("k")
    scaling = values("scaling").replace("default", "each feature set's own")
    sentences = [
        f"We ran {joined(spec.names)} on {joined(data)}, with k = {k} (scaling: {scaling}).",
        f"There were {counted(spec.repeats, 'repeat')} from seed {spec.seed}, {_ORDERS[spec.order]}.",
    ]
    own = [name for name in summary.settings_of(fits) if name not in summary.DATA_SETTINGS and fits[name].notna().any()]
    if own:
        settings = "; ".join(f"{summary.noun(name)} {values(name)}" for name in own)
        sentences.append(f"Where an algorithm has them, the settings were: {settings}.")
    alone = fits["init"].isna() | fits["init"].isin(["own", "grow"])
    sharing = "The fits of a repeat shared their rows" + ("" if alone.all() else " and starting centres")
    exceptions = joined(list(fits.loc[alone, "algorithm"].unique())) if alone.any() and not alone.all() else ""
    sentences.append(
        sharing + (f", except that some fits of {exceptions} made their own start." if exceptions else ".")
    )
    if any(spec.outliers):
        kind = OUTLIER_KINDS[spec.outlier_kind].summary
        sentences.append(f"We planted outliers ({kind}) as a share of {values('outliers')}, and scored the real rows.")
    if any(ranking.tuned for ranking in evidence.rankings):
        sentences.append("For each dataset, an algorithm's own parameters were chosen on all the other datasets.")
    elif any(finding.tuned for finding in evidence.findings):
        sentences.append("An algorithm's own parameters were chosen on half of the repeats and judged on the rest.")
    machine = experiment.environment
    sentences += [
        f"Only the fit was timed, one at a time, on {machine['system']} with {machine['cores']} cores.",
        f"The silhouette used a seeded sample of up to {SILHOUETTE_SAMPLE:,} rows.",
        "Effects are paired within repeats, as geometric mean ratios or mean differences, with 95% t intervals that "
        "are widened (Bonferroni) for the claims made at once, and for rare runs where most pairs tie.",
    ]
    if evidence.is_across_datasets:
        sentences.append(
            "Across datasets we used ranks, Friedman's test, and Wilcoxon signed-rank tests with Holm's correction."
        )
    failed = int(fits["error"].notna().sum())
    sentences.append(f"Of {experiment.total:,} planned fits, {len(fits) - failed:,} finished and {failed:,} failed.")
    if failed:
        sentences.append("Each failed fit counted as the worst result that any algorithm had at its setting.")
    return " ".join([*sentences, f"We used kmexp {machine['kmexp']} and scikit-learn {machine['scikit-learn']}."])
