"""Sharing a kernel's chunks among threads.

The caller starts on the chunks at once, and helpers join in as they wake. Each takes the next free chunk, so on a busy
machine nobody waits for a thread that has not begun. Numba's own pools either spin for long, or wait for every thread,
and the usual one does not survive a fork.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import FunctionType
from typing import Any, Concatenate, Generic, ParamSpec, cast

import numba
from numba._dispatcher import compute_fingerprint

from kmexp.clustering.board import help_while_needed, new_board, new_job, post_and_work, work_alone
from kmexp.clustering.compiling import Indices, kernel

Arguments = ParamSpec("Arguments")
Launch = Callable[[int, float], None]  # takes the number of chunks and of operations

WORTH_A_THREAD = 100_000  # in simple operations; less is over before a helper has begun


class _Limit(threading.local):
    count = 0


_limit = _Limit()


def thread_count() -> int:
    """NUMBA_NUM_THREADS, which is one per core unless it is set."""
    return _limit.count or int(numba.config.NUMBA_NUM_THREADS)


@contextlib.contextmanager
def using_threads(count: int) -> Iterator[None]:
    before, _limit.count = _limit.count, count
    try:
        yield
    finally:
        _limit.count = before


class threaded(Generic[Arguments]):
    """Compile a kernel that loops over `claim(chunks)`. Call it with the number of chunks and of operations."""

    def __init__(self, function: Callable[Concatenate[Indices, Arguments], None]) -> None:
        # Each kernel has its own copy: Numba's cache is not safe when two processes add to one function's at once.
        copy = FunctionType(new_job.__code__, new_job.__globals__)
        copy.__qualname__ = f"job_{function.__module__.rpartition('.')[2]}{function.__name__}"
        self._compiled, self._new_job, self._addresses = kernel(function), kernel(copy), dict[bytes, int]()

    def __call__(self, chunks: int, operations: float, /, *arguments: Arguments.args, **_: Arguments.kwargs) -> None:
        self.bind(*arguments, **_)(chunks, operations)

    def bind(self, *arguments: Arguments.args, **_: Arguments.kwargs) -> Launch:
        """For a loop that changes its arrays in place. Handing them over takes as long as a pass over a small table."""
        if (kinds := compute_fingerprint(cast(Any, arguments))) not in self._addresses:
            self._addresses[kinds] = _address(self._compiled, arguments)
        return partial(_launch, self._new_job(self._addresses[kinds], arguments), arguments)


def _launch(job: Indices, _kept_alive: object, chunks: int, operations: float) -> None:
    wanted = int(operations / WORTH_A_THREAD)
    helpers = wanted and min(wanted, chunks - 1, thread_count() - 1)
    if not (_team.share(helpers, job, chunks) if helpers else work_alone(job, chunks)):
        raise MemoryError  # since kernels check nothing else


def _address(compiled: Any, arguments: Sequence[Any]) -> int:
    signature = tuple(map(numba.typeof, (new_board(), *arguments)))
    compiled.compile(signature)
    result = compiled.overloads[signature]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def start_helpers() -> None:
    """Now, and not in the middle of a timed fit."""
    _team.start(thread_count() - 1)


class _Team:
    """The helpers of this process. They serve one caller at a time, and any other works alone."""

    def __init__(self) -> None:
        self._board, self._taken = new_board(), threading.Lock()
        self._size, self._asleep = 0, list[threading.Lock]()

    def share(self, helpers: int, job: Indices, chunks: int) -> bool:
        if not self._taken.acquire(blocking=False):
            return work_alone(job, chunks)
        try:
            self._wake(helpers)
            return post_and_work(self._board, helpers, job, chunks)
        finally:
            self._taken.release()

    def start(self, helpers: int) -> None:
        with self._taken:
            self._wake(helpers)

    def _wake(self, helpers: int) -> None:
        while self._asleep and self._size - len(self._asleep) < helpers:
            self._asleep.pop().release()
        while self._size < helpers:
            help_while_needed(new_board())  # loads it on this thread
            threading.Thread(target=self._serve, name="kmexp helper", daemon=True).start()
            self._size += 1

    def _serve(self) -> None:
        bell = threading.Lock()
        bell.acquire()
        while True:
            help_while_needed(self._board)
            self._asleep.append(bell)
            bell.acquire()


def _new_team() -> None:
    """A forked process has none of its parent's threads."""
    global _team
    _team = _Team()


_team = _Team()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_team)
