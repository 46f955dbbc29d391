"""The robust baselines of an experiment, as estimators. Each is `KMeans` with another loss."""

from typing import Any

from kmexp.clustering.estimators import KMeans
from kmexp.clustering.losses import Loss
from kmexp.clustering.rows import Rows


class WithLoss(KMeans):
    def __init__(self, loss: Loss, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.loss = loss

    def _choose_loss(self, rows: Rows) -> Loss:
        return self.loss
