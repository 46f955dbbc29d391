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
    by_algorithm = distinct.groupby("algorithm", sort=False)["given"]
    return {str(name): list(map(Given.read, texts)) for name, texts in by_algorithm}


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
            sentence = f"{name} was not given k."
            if found.nunique() == 1:
                sentence += f" Its number of clusters was {found.min():,}."
            elif len(found):
                sentence += f" Its number of clusters was {found.min():,} to {found.max():,}."
            yield sentence


def _fixed_seeds(records: Records) -> Iterator[str]:
    for name, own in records.items():
        if any(given.named(*NAMES_OF_SEED).keys() - given.supplied.keys() for given in own):
            yield f"{name} kept a seed of its own, so its repeats do not show how much it varies with the seed."


def _lent_starts(fits: pd.DataFrame) -> Iterator[str]:
    for name, own in records_of(fits[fits["init"] == "own"]).items():
        if any(given.has(START) for given in own):
            yield f"Under the start own, {name} was given the k-means++ centres of standard."


def _unlike_restarts(fits: pd.DataFrame, records: Records) -> Iterator[str]:
    our_restarts = set(fits["restarts"].dropna())
    run_once = []
    for name, own in records.items():
        its_restarts = {count for given in own for count in given.restarts.values()}
        if not its_restarts:
            run_once.append(name)
        elif fits["algorithm"].nunique() > 1:
            n_init = " or ".join(sorted(map(in_words, its_restarts)))
            said = f"{name} restarts itself (n_init = {n_init})."
            if our_restarts and not its_restarts <= our_restarts:
                others = joined(list(fits.loc[fits["restarts"].notna(), "algorithm"].unique()))
                said += f" For {others}, restarts was {describe_values(fits['restarts'])}, which can decide the result."
            yield said
    if run_once and max(our_restarts, default=1) > 1:
        yield f"The setting restarts does not apply to {joined(run_once)}, which we ran once for each fit."
