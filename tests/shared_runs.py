"""For fixtures that run one experiment on behalf of many tests, which then only read it."""

from contextlib import contextmanager

import pytest
from threadpoolctl import threadpool_limits

from kmexp.experiments.running.executors import run_here


@contextmanager
def own_home(tmp_path_factory):
    """What the fixtures `home` and `in_process` do for one test. It gives a folder, whose `home` is the store."""
    folder = tmp_path_factory.mktemp("shared-run")
    # On data this small, further threads only spin while they wait for each other.
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("KMEXP_HOME", str(folder / "home"))
        patch.delenv("KMEXP_SCHEDULER", raising=False)
        patch.setattr("kmexp.experiments.running.run.run_isolated", run_here)
        patch.setattr("kmexp.experiments.running.timing.MOST_TIMINGS", 1)  # no reader needs a careful time
        yield folder
