"""Fair k-means experiments and customer segments on transaction data."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kmexp.clustering.estimators import ExpKMeans, KMeans, RobustKMeans

__version__ = "0.1.0"
__all__ = ["ExpKMeans", "KMeans", "RobustKMeans"]


def __getattr__(name: str) -> type:
    # Numba and scikit-learn take seconds to import, and most commands and pages need neither.
    if name in __all__:
        from kmexp.clustering import estimators

        estimator: type = getattr(estimators, name)
        return estimator
    raise AttributeError(f"module 'kmexp' has no attribute {name!r}")
