"""Sharing a kernel's chunks among threads.

The caller starts on the chunks at once, and helpers join in as they wake. Each takes the next free chunk, so on a busy
machine nobody waits for a thread that has not begun. A helper watches for the next job for a fraction of a millisecond,
which bridges the steps of a fit, and then sleeps. Numba's own pools either spin for long, or wait for every thread, and
the usual one does not survive a fork.
"""

import contextlib
import functools
import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from kmexp.clustering.compiling import Indices, inlined, kernel

Arguments = ParamSpec("Arguments")

WORTH_A_THREAD = 500_000  # in simple operations; less is over before a helper has begun
_WATCHES = 500_000  # looks at a counter before a thread goes to sleep, each about one clock cycle

_limit = threading.local()


def thread_count() -> int:
    """NUMBA_NUM_THREADS, which is one per core unless it is set."""
    return int(getattr(_limit, "count", numba.config.NUMBA_NUM_THREADS))


@contextlib.contextmanager
def using_threads(count: int) -> Iterator[None]:
    before, _limit.count = thread_count(), count
    try:
        yield
    finally:
        _limit.count = before


@intrinsic
def _add_to(_: Any, counter: Any, index: Any, amount: Any) -> Any:
    """Atomically. Returns the value from before."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [values[1]]), values[2], "monotonic")

    return types.int64(counter, types.int64, types.int64), generate


@inlined
def claim(chunks: Indices) -> int:
    """The number of a chunk that no other thread has, or −1 if none is left.

    `chunks` begins with this thread's next chunk and its direction, and ends with how many are left.
    """
    return int(_add_to(chunks, 0, chunks[1])) if _add_to(chunks, len(chunks) - 1, -1) > 0 else -1


def threaded(
    function: Callable[Concatenate[Indices, Arguments], None],
) -> Callable[Concatenate[int, float, Arguments], None]:
    """Compile a kernel that loops over `claim(chunks)`. Call it with the number of chunks and of operations."""
    compiled: Callable[..., None] = kernel(function)

    @functools.wraps(function)
    def launch(chunks: int, operations: float, /, *arguments: Any) -> None:
        if chunks == 1 or operations < WORTH_A_THREAD:
            compiled(np.array([0, 1, chunks]), *arguments)
        else:
            _team.share(lambda counter: compiled(counter, *arguments), chunks, int(operations / WORTH_A_THREAD))

    return launch  # type: ignore[return-value]


def shared_map(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """For a function that lets other threads run, as NumPy's sorts do."""
    results, numbers = [None] * len(items), iter(range(len(items)))

    def work(_: Indices) -> None:
        for number in numbers:
            results[number] = function(items[number])

    _team.share(work, len(items), len(items))
    return results


class _Job:
    def __init__(self, work: Callable[[Indices], None]) -> None:
        self._work: Callable[[Indices], None] | None = work
        self._busy, self._is_helped = threading.Lock(), np.zeros(1, np.int64)
        self._error: BaseException | None = None

    def help(self, counter: Indices) -> None:
        with self._busy:
            try:
                if work := self._work:
                    self._is_helped[0] = 1
                    work(counter[2:])
            except BaseException as error:
                self._error = error
        work = None  # its arrays are not kept while this thread sleeps
        _leave_and_watch(self._is_helped, counter)

    def close(self) -> None:
        """Wait for the helper if it has begun, and otherwise call it off."""
        self._work = None
        if self._is_helped[0]:
            _watch_for_leaving(self._is_helped)
        with self._busy:
            if self._error:
                raise self._error


class _Team:
    """The helpers of this process. They serve one caller at a time, and any other works alone."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._size, self._taken = 0, threading.Lock()
        # The caller works from the first chunk and the helpers from the last, so rows stay in one core's cache.
        self._counter = np.zeros(5, np.int64)

    def share(self, work: Callable[[Indices], None], chunks: int, most_helpers: int) -> None:
        helpers = min(chunks - 1, most_helpers, thread_count() - 1)
        if helpers < 1 or not self._taken.acquire(blocking=False):
            work(np.array([0, 1, chunks]))
            return
        with contextlib.ExitStack() as closing:
            closing.callback(self._taken.release)
            self._counter[:] = 0, 1, chunks - 1, -1, chunks
            for number in range(helpers):
                if number == self._size:
                    self._grow()
                job = _Job(work)
                closing.callback(job.close)
                self._jobs.put(job)
            work(self._counter)

    def _grow(self) -> None:
        """The signals' kernels are loaded here, so that they are not in the middle of some later, timed fit."""
        _watch_for_leaving(np.zeros(1, np.int64))
        _leave_and_watch(np.zeros(1, np.int64), np.ones(1, np.int64))
        threading.Thread(target=self._serve, name="kmexp helper", daemon=True).start()
        self._size += 1

    def _serve(self) -> None:
        while True:
            self._jobs.get().help(self._counter)


@intrinsic
def _look_at(_: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load_atomic(context.make_array(counter)(context, builder, values[0]).data, "monotonic", 8)

    return types.int64(counter), generate


@kernel
def _leave_and_watch(is_helped: Indices, counter: Indices) -> None:
    """Both signals pass between compiled code, so that whoever gets one finds the interpreter free."""
    _add_to(is_helped, 0, -1)
    for _ in range(_WATCHES):
        if _look_at(counter) > 0 and _look_at(counter[-1:]) > 0:
            break


@kernel
def _watch_for_leaving(is_helped: Indices) -> None:
    for _ in range(_WATCHES):
        if _look_at(is_helped) < 1:
            break


def _new_team() -> None:
    """A forked process has none of its parent's threads."""
    global _team
    _team = _Team()


_team = _Team()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_team)
