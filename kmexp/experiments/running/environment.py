"""The versions and the machine that results were measured with."""

import os
import platform
from importlib.metadata import version

import kmexp

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "duckdb", "pandas")


def describe_environment() -> dict[str, str]:
    machine = {
        "system": platform.platform(),
        "cores": str(os.cpu_count()),
        "threads": os.environ.get("NUMBA_NUM_THREADS", "one per core"),
    }
    versions = {"kmexp": kmexp.__version__, "python": platform.python_version()}
    return machine | versions | {library: version(library) for library in _LIBRARIES}
