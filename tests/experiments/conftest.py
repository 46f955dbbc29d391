import pytest

from kmexp.clustering.machinery.threads import using_threads
from kmexp.experiments.running import timing


@pytest.fixture(autouse=True)
def one_thread():
    """Threads that wait for each other on a busy machine cost far more than these small fits do."""
    with using_threads(1):
        yield


@pytest.fixture(autouse=True)
def whatever_the_load(monkeypatch):
    """No fit is timed again for having lost the processor."""
    monkeypatch.setattr(timing, "MOST_TIMINGS", 1)
