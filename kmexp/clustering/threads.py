"""Sharing a kernel's chunks among threads.

The caller starts on the chunks at once, and helpers that sleep between jobs join in as they wake. Each takes the next
free chunk, so on a busy machine nobody waits for a thread that has not begun. Numba's own pools either spin, or wait
for every thread, and the usual one does not survive a fork.
"""

import contextlib
import functools
import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, ParamSpec

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from kmexp.clustering.compiling import Indices, kernel

Arguments = ParamSpec("Arguments")

WORTH_A_THREAD = 600_000  # in simple operations; less is over before a helper has woken

_limit = threading.local()
_jobs: "queue.SimpleQueue[_Job]" = queue.SimpleQueue()
_helpers: list[threading.Thread] = []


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
def claim(_: Any, chunks: Any) -> Any:
    """The number of a chunk that no other thread has, or a negative one if none is left."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        left = context.make_array(chunks)(context, builder, values[0]).data
        one = context.get_constant(types.int64, 1)
        return builder.sub(builder.atomic_rmw("sub", left, one, "monotonic"), one)

    return types.int64(chunks), generate


def threaded(
    function: Callable[Concatenate[Indices, Arguments], None],
) -> Callable[Concatenate[int, float, Arguments], None]:
    """Compile a kernel that loops over `claim(chunks)`. Call it with the number of chunks and of operations."""
    compiled: Callable[..., None] = kernel(function)

    @functools.wraps(function)
    def launch(chunks: int, operations: float, /, *arguments: Any) -> None:
        work: Callable[[], None] = functools.partial(compiled, np.array([chunks]), *arguments)
        helpers = min(chunks, thread_count(), 1 + int(operations / WORTH_A_THREAD)) - 1
        jobs = [_offer(work, number) for number in range(helpers)]
        try:
            work()
        finally:
            for job in jobs:
                job.close()

    return launch  # type: ignore[return-value]


class _Job:
    def __init__(self, work: Callable[[], None]) -> None:
        self._work: Callable[[], None] | None = work
        self._busy = threading.Lock()
        self._error: BaseException | None = None

    def help(self) -> None:
        with self._busy:
            try:
                if self._work:
                    self._work()
            except BaseException as error:
                self._error = error

    def close(self) -> None:
        """Wait for the helper if it has begun, and otherwise call it off."""
        with self._busy:
            self._work = None
        if self._error:
            raise self._error


def _offer(work: Callable[[], None], number: int) -> _Job:
    if number >= len(_helpers):
        helper = threading.Thread(target=_serve, name="kmexp helper", daemon=True)
        helper.start()
        _helpers.append(helper)
    _jobs.put(job := _Job(work))
    return job


def _serve() -> None:
    while True:
        _jobs.get().help()


def _forget_helpers() -> None:
    """A forked process has none of its parent's threads."""
    global _jobs
    _jobs = queue.SimpleQueue()
    _helpers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_helpers)
