"""The labels of one fit, beside the rows that they belong to."""

import numpy as np
import pandas as pd

from kmexp.base.errors import InputError
from kmexp.experiments.design.tables import rows_of_slice
from kmexp.experiments.running import queue
from kmexp.experiments.storage.fits import labelled_fit
from kmexp.experiments.storage.records import Experiment


def labels_table(experiment: Experiment, number: int) -> pd.DataFrame:
    """In the order in which the algorithm saw the rows. Planted outliers are left out."""
    fit = labelled_fit(experiment, number)
    if fit.is_outside and fit.labels is None:
        raise InputError("This fit is from a version that did not store labels. Run the experiment again to get them.")
    settings = fit.settings
    sources = {(source.dataset, source.features): source for source in experiment.sources}
    source = sources[settings["dataset"], settings["features"]]
    [table] = queue.same_tables(experiment, source, settings["scaling"], [source.draw_for(fit.repeat)], identified=True)
    rows = rows_of_slice(experiment.spec, source, fit.repeat, settings["n_rows"], len(table.values))
    labels = fit.labels
    if labels is None:
        from kmexp.clustering.rows import Rows
        from kmexp.clustering.searches.nearest import nearest_centres

        values = np.ascontiguousarray(table.values[rows, : settings.get("n_columns")])
        labels = nearest_centres(Rows(values), np.reshape(fit.centres, (-1, values.shape[1]))).astype(np.int64)
    assert table.identity is not None
    found: pd.DataFrame = table.identity.iloc[rows].reset_index(drop=True)
    found.insert(1, "label", labels)
    return found
