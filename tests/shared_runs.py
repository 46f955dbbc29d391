"""For fixtures that run one experiment on behalf of many tests, which then only read it."""

from contextlib import contextmanager

import pytest

from kmexp.experiments.running.executors import run_here


@contextmanager
def own_home(tmp_path_factory):
    """What the fixtures `home` and `in_process` do for one test. It gives a folder, whose `home` is the store."""
    folder = tmp_path_factory.mktemp("shared-run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMEXP_HOME", str(folder / "home"))
        patch.delenv("KMEXP_SCHEDULER", raising=False)
        patch.setattr("kmexp.experiments.running.run.run_isolated", run_here)
        yield folder
