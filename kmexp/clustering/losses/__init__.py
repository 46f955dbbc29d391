"""The losses. Each says what the objective is at the current centres and where they should go next."""

from kmexp.clustering.losses.base import Loss
from kmexp.clustering.losses.bounded import BoundedLoss
from kmexp.clustering.losses.squared import SquaredLoss

__all__ = ["BoundedLoss", "Loss", "SquaredLoss"]
