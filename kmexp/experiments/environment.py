"""The versions and the machine that results were measured with."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import kmexp

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "duckdb", "pandas")


def describe_environment() -> dict[str, str]:
    machine = {
        "processor": _processor(),
        "cores": str(os.cpu_count()),
        "threads": os.environ.get("NUMBA_NUM_THREADS", "one per core"),
        "system": f"{platform.system()} {platform.machine()}",
    }
    versions = {"kmexp": kmexp.__version__, "python": platform.python_version()}
    return machine | versions | {library: version(library) for library in _LIBRARIES}


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    return named[1] if named else platform.processor() or platform.machine()
