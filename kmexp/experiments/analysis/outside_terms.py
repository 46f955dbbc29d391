"""Where an outside algorithm ran on other terms than a reader of the tables would assume."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from kmexp.base.messages import joined
from kmexp.experiments.analysis.summary import DATA_SETTINGS, describe_values, settings_of
from kmexp.methods.given import START, Given, K, in_words
from kmexp.methods.supply import NAMES_OF_SEED

Records = Mapping[str, Sequence[Given]]


def records_of(fits: pd.DataFrame) -> Records:
    """For each outside algorithm, one record for each of its settings. The others differ in k, seed and start."""
    if "given" not in fits:
        return {}
    settings = [name for name in settings_of(fits) if name not in DATA_SETTINGS]
    distinct = fits.dropna(subset="given").drop_duplicates(["algorithm", *settings])
    return {str(name): list(map(Given.read, own)) for name, own in distinct.groupby("algorithm", sort=False)["given"]}


def unlike_terms(fits: pd.DataFrame) -> list[str]:
    records = records_of(fits)
    if not records:
        return []
    return [
        *_without_k(fits, records),
        *_fixed_seeds(records),
        *_lent_starts(fits),
        *_unlike_restarts(fits, records),
    ]


def _without_k(fits: pd.DataFrame, records: Records) -> Iterator[str]:
    for name, own in records.items():
        if not any(given.has(K) for given in own):
            found = fits.loc[fits["algorithm"] == name].get("clusters_found", pd.Series()).dropna()
            span = " to ".join(dict.fromkeys(f"{count:,}" for count in (found.min(), found.max())))
            yield f"{name} was not given k." + (f" Its number of clusters was {span}." if len(found) else "")


def _fixed_seeds(records: Records) -> Iterator[str]:
    for name, own in records.items():
        if any(given.named(*NAMES_OF_SEED).keys() - given.supplied.keys() for given in own):
            yield f"{name} kept a seed of its own, so its repeats do not show how much it varies with the seed."


def _lent_starts(fits: pd.DataFrame) -> Iterator[str]:
    for name, own in records_of(fits[fits["init"] == "own"]).items():
        if any(given.has(START) for given in own):
            yield f"Under the start own, {name} was given the k-means++ centres of standard."


def _unlike_restarts(fits: pd.DataFrame, records: Records) -> Iterator[str]:
    counts = {name: {count for given in own for count in given.restarts.values()} for name, own in records.items()}
    ours = set(fits["restarts"].dropna())
    for name, own in counts.items():
        if own and fits["algorithm"].nunique() > 1:
            said = f"{name} restarts itself (n_init = {' or '.join(sorted(map(in_words, own)))})."
            if ours and not own <= ours:
                others = joined(list(fits.loc[fits["restarts"].notna(), "algorithm"].unique()))
                said += f" For {others}, restarts was {describe_values(fits['restarts'])}, which can decide the result."
            yield said
    if max(ours, default=1) > 1 and (once := [name for name, own in counts.items() if not own]):
        yield f"The setting restarts does not apply to {joined(once)}, which we ran once for each fit."
