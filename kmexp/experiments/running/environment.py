"""The versions and the machine that results were measured with."""

import os
import platform
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version

import kmexp

_VERSIONED = ("kmexp", "python", "numpy", "scipy", "numba", "scikit-learn", "duckdb", "pandas")


def describe_environment() -> dict[str, str]:
    machine = {
        "system": platform.platform(),
        "cores": str(os.cpu_count()),
        "threads": os.environ.get("NUMBA_NUM_THREADS", "one per core"),
    }
    return machine | {name: installed_version(name) for name in _VERSIONED}


def versions_in(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in _VERSIONED if name in environment}


def installed_version(name: str) -> str:
    """Empty for a package that is not installed."""
    if name == "kmexp":
        return kmexp.__version__
    if name == "python":
        return platform.python_version()
    try:
        return version(name)
    except PackageNotFoundError:
        return ""
