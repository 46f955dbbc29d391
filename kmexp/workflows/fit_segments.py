"""Opening one fit of an experiment as segments."""

import numpy as np

from kmexp.base.errors import InputError
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.features import build_features
from kmexp.datasets.scope import whole_period
from kmexp.experiments.running.queue import dataset_of
from kmexp.experiments.storage.fits import fit_detail
from kmexp.experiments.storage.records import Experiment
from kmexp.experiments.storage.samples import sample_of
from kmexp.segments.naming import with_proposed_names
from kmexp.segments.preparing import Prepared
from kmexp.segments.recipe import MOST_SEGMENTS
from kmexp.segments.segmenting import Segmented, from_centres


def segments_of_fit(experiment: Experiment, fit: int) -> tuple[Dataset, Segmented]:
    """The fit's centres, under their own numbers, applied to every row of its dataset."""
    detail = fit_detail(experiment, fit)
    if len(detail.centres) > MOST_SEGMENTS:
        raise InputError(f"This fit has {len(detail.centres):,} clusters, above the limit of {MOST_SEGMENTS} segments.")
    dataset = dataset_of(next(source for source in experiment.sources if source.dataset == detail.dataset))
    sample = sample_of(experiment, detail)
    table = build_features(dataset, detail.features, columns=sample.columns, identified=True)
    points = sample.scaling.apply(table.values.copy())
    weights = [1.0] * len(table.columns)
    period = whole_period(dataset.about)
    prepared = Prepared(table, sample.scaling, weights, points, days=period.days if period else None)
    segmented = from_centres(prepared, np.array(detail.centres), detail.algorithm, detail.converged is not False)
    return dataset, with_proposed_names(segmented)
