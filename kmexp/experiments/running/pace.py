"""How long a run has left."""

import time
from collections.abc import Sequence

from kmexp.experiments.design.grid import Trial


class Pace:
    """Slices differ, so trials are weighed by their size."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self._left = sum(map(_effort, trials))
        self._done = 0
        self._began: float | None = None

    def start(self) -> None:
        self._began = self._began or time.monotonic()

    def count(self, trial: Trial) -> None:
        self._left -= _effort(trial)
        self._done += _effort(trial)

    def seconds_left(self) -> float | None:
        elapsed = time.monotonic() - (self._began or 0)
        return elapsed * self._left / self._done if elapsed > 0.5 and self._left else None


def _effort(trial: Trial) -> int:
    return len(trial.fits) * (trial.n_rows + 30_000) * (trial.k + 16)  # the constants stand for fixed costs


def time_left_in_words(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return f"about {max(1, round(seconds))} s left"
    if seconds < 5400:
        return f"about {round(seconds / 60)} min left"
    return f"about {round(seconds / 3600)} h left"
