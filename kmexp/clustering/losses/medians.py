"""K-medians: the loss is ‖x − c‖, and a centre takes one Weiszfeld step towards its rows' geometric median.

For a centre that sits on a row, as every random start does, see Vardi and Zhang (2000), "The multivariate L1-median
and associated data depth".
"""

import numpy as np

from kmexp.base.arrays import Floats
from kmexp.clustering.losses.base import Loss
from kmexp.clustering.searches.base import Search


class MedianLoss(Loss):
    def of(self, squared: Floats) -> Floats:
        return np.sqrt(squared)

    def weights(self, squared: Floats) -> Floats:
        return np.divide(1, np.sqrt(squared), out=np.zeros(len(squared)), where=squared > 0)

    def _target(self, search: Search, squared: Floats, centres: Floats, means: Floats, masses: Floats) -> Floats:
        """Rows at the centre hold it back, and hold it still if they outweigh the pull of all the others."""
        on_centre = np.flatnonzero(squared == 0)
        counts = search.rows.weights[on_centre] if search.rows.weights.size else None
        hold = np.bincount(search.labels[on_centre], counts, len(centres))
        pull = masses * np.linalg.norm(means - centres, axis=1)
        share = np.divide(pull - hold, pull, out=np.zeros(len(centres)), where=pull > hold)
        return centres + share[:, None] * (means - centres)
