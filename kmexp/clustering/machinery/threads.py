"""Sharing a kernel's chunks among threads.

The caller starts on the chunks at once, and helpers join in as they wake. Each takes the next free chunk, so on a busy
machine nobody waits for a thread that has not begun. Numba's own pools either spin for long, or wait for every thread,
and the usual one does not survive a fork.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar

import joblib
import numba
from threadpoolctl import ThreadpoolController

from kmexp.base.arrays import Indices
from kmexp.clustering.machinery import jobs
from kmexp.clustering.machinery.board import HELPERS, MOST_HELPERS, WORTH_A_THREAD, launch, new_board, serve

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_NO_HELPERS = new_board()


class _Limit(threading.local):
    count = 0


_limit = _Limit()


def thread_count() -> int:
    """The least of the limits that hold for Numba and for scikit-learn."""
    return _limit.count or min([_numba_threads(), *_lowered_openmp_limits()])


@functools.cache
def _numba_threads() -> int:
    """NUMBA_NUM_THREADS, or else one for each core that a container's quota allows."""
    count = int(numba.config.NUMBA_NUM_THREADS)
    return count if "NUMBA_NUM_THREADS" in os.environ else min(count, int(joblib.cpu_count()))


def _lowered_openmp_limits() -> list[int]:
    """OMP_NUM_THREADS and threadpoolctl both act on the OpenMP library that scikit-learn loads."""
    counts = (library.num_threads for library in _openmp_libraries())
    return [count for count in counts if count < numba.config.NUMBA_DEFAULT_NUM_THREADS]


@functools.cache
def _openmp_libraries() -> list[Any]:
    import sklearn  # noqa: F401

    return list(ThreadpoolController().select(user_api="openmp").lib_controllers)


@contextlib.contextmanager
def using_threads(count: int) -> Iterator[None]:
    before, _limit.count = _limit.count, count
    try:
        yield
    finally:
        _limit.count = before


class Job(NamedTuple):
    record: Indices  # for `launch`, which can repeat the call while its arrays change in place
    arguments: object  # which the record only borrows


class threaded(Generic[Arguments]):
    """Compile a kernel that begins `for chunk in chunks`.

    In place of `chunks`, call it with their number and with a rough count of the operations in all of them.
    """

    def __init__(self, function: Callable[Concatenate[jobs.Chunks, Arguments], None]) -> None:
        self._record_call = jobs.recorder_for(function)

    def __call__(self, chunks: int, operations: float, /, *arguments: Arguments.args, **_: Arguments.kwargs) -> None:
        job = self.bind(*arguments, **_)
        shared_operations = min(operations, (chunks - 1) * WORTH_A_THREAD)
        with_helpers(shared_operations, launch, job.record, chunks, float(operations))

    def bind(self, *arguments: Arguments.args, **_: Arguments.kwargs) -> Job:
        record = jobs.empty_record()
        self._record_call(record, arguments)
        return Job(record, arguments)


def with_helpers(operations: float, call: Callable[..., Result], *arguments: Any) -> Result:
    """Call a kernel that takes a board first, and launches jobs of up to so many operations."""
    wanted = int(operations / WORTH_A_THREAD)
    helpers = wanted and min(wanted, thread_count() - 1)
    return _team.lend(helpers, call, arguments) if helpers else call(_NO_HELPERS, *arguments)


def start_helpers() -> None:
    """Now, and not in the middle of a timed fit."""
    _team.lend(thread_count() - 1, lambda board: None, ())


class _Team:
    """The helpers of this process. They serve one caller at a time, and any other works alone."""

    def __init__(self) -> None:
        self._board, self._taken = new_board(), threading.RLock()
        self._size = 0

    def lend(self, helpers: int, call: Callable[..., Result], arguments: Sequence[Any]) -> Result:
        # Taken inside the try, since Ctrl-C can come between any two lines. Only its owner can release an RLock.
        try:
            if not self._taken.acquire(blocking=False):
                return call(_NO_HELPERS, *arguments)
            self._grow(helpers)
            self._board[HELPERS] = min(helpers, self._size)
            return call(self._board, *arguments)
        finally:
            with contextlib.suppress(RuntimeError):
                self._taken.release()

    def _grow(self, helpers: int) -> None:
        while self._size < min(helpers, MOST_HELPERS):
            serve.compile((numba.typeof(self._board), numba.int64))  # type: ignore[attr-defined]  # on this thread
            threading.Thread(target=serve, args=(self._board, self._size), name="kmexp helper", daemon=True).start()
            self._size += 1


def _new_team() -> None:
    """A forked process has none of its parent's threads."""
    global _team
    _team = _Team()


_team = _Team()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_team)
