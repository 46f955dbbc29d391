"""Fair k-means experiments and customer segments on transaction data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kmexp.api.data import import_data
    from kmexp.api.experiments import load, run
    from kmexp.api.segments import segment
    from kmexp.clustering.estimators import ExpKMeans, KMeans, RobustKMeans

__version__ = "0.3.0"
__all__ = ["ExpKMeans", "KMeans", "RobustKMeans", "import_data", "load", "run", "segment"]

_MODULES = {"import_data": "api.data", "load": "api.experiments", "run": "api.experiments", "segment": "api.segments"}


def __getattr__(name: str) -> Any:
    # Numba, scikit-learn and pandas take seconds to import, so each name loads only what it needs.
    if name in __all__:
        return getattr(import_module(f"kmexp.{_MODULES.get(name, 'clustering.estimators')}"), name)
    raise AttributeError(f"module 'kmexp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
