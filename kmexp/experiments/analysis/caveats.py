"""What a reader must know before trusting a verdict."""

import pandas as pd

from kmexp.base.messages import counted
from kmexp.experiments.analysis.summary import measured


def caveats(fits: pd.DataFrame) -> list[str]:
    notes = []
    for algorithm, own in fits.groupby("algorithm", sort=False):
        if stopped := int(own["converged"].eq(False).sum()):
            notes.append(
                f"{stopped:,} of {len(own):,} {algorithm} fits hit the iteration limit and did not converge. "
                "They count as they stood, so their full cost is higher."
            )
    if len(errors := fits["error"].dropna()):
        notes.append(
            f"{len(errors):,} of {len(fits):,} fits failed, and their pairs are left out. The first: {errors.iloc[0]}"
        )
    if "noise_rows" in measured(fits):
        for algorithm, own in fits[fits["noise_rows"].gt(0).fillna(False)].groupby("algorithm", sort=False):
            notes.append(
                f"In {counted(len(own), 'fit')}, {algorithm} labelled rows −1: "
                f"{(own['noise_rows'] / own['n_rows']).mean():.0%} of them on average. "
                "Those are scored as one more cluster."
            )
    return notes + _wasted_centres(fits)


def _wasted_centres(fits: pd.DataFrame) -> list[str]:
    """A paired difference would hide centres that both algorithms waste."""
    if "wasted_centres" not in measured(fits):
        return []
    planted = fits[fits["outliers"] > 0].dropna(subset="wasted_centres").fillna({"init": "own"})
    if not planted["wasted_centres"].any():
        return []
    starts = []
    for start, own in planted.groupby("init", sort=False):
        means = own.groupby("algorithm", sort=False)["wasted_centres"].mean()
        starts.append(f"from the start {start}, " + ", ".join(f"{name} {mean:.1f}" for name, mean in means.items()))
    note = f"Centres wasted on outliers, per fit: {'; '.join(starts)}."
    if emptied := int(planted["smallest_cluster"].eq(0).sum()):
        note += f" In {emptied:,} of {len(planted):,} fits the smallest cluster has no real row."
    if planted["init"].isin(["k-means++", "hierarchical"]).any():
        note += (
            " A shared start that seeks far rows puts centres on outliers, where no loss moves them. "
            "With the start own, each algorithm seeds itself."
        )
    return [note]
