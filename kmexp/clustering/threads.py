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
from concurrent.futures import ThreadPoolExecutor
from types import FunctionType
from typing import Any, Concatenate, ParamSpec

import numba
from numba._dispatcher import compute_fingerprint

from kmexp.clustering.board import help_while_needed, new_board, post_and_work
from kmexp.clustering.compiling import Indices, kernel

Arguments = ParamSpec("Arguments")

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


def threaded(
    function: Callable[Concatenate[Indices, Arguments], None],
) -> Callable[Concatenate[int, float, Arguments], None]:
    """Compile a kernel that loops over `claim(chunks)`. Call it with the number of chunks and of operations."""
    compiled: Any = kernel(function)
    # Each kernel has its own copy, since Numba's cache is not safe when two processes add to one function's at once.
    copy = FunctionType(post_and_work.__code__, post_and_work.__globals__)
    copy.__qualname__ = f"post_{function.__module__.rpartition('.')[2]}{function.__name__}"
    post, addresses = kernel(copy), dict[bytes, int]()

    @functools.wraps(function)
    def launch(chunks: int, operations: float, /, *arguments: Any) -> None:
        if (kinds := compute_fingerprint(arguments)) not in addresses:
            addresses[kinds] = _address(compiled, arguments)
        wanted = int(operations / WORTH_A_THREAD)
        helpers = wanted and min(wanted, chunks - 1, thread_count() - 1)
        if not _team.share(post, helpers, chunks, addresses[kinds], arguments):
            raise MemoryError  # since kernels check nothing else

    return launch  # type: ignore[return-value]


def _address(compiled: Any, arguments: Sequence[Any]) -> int:
    signature = tuple(map(numba.typeof, (new_board(), *arguments)))
    compiled.compile(signature)
    result = compiled.overloads[signature]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def shared_map(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """For a function that lets other threads run, as NumPy's sorts do."""
    if min(len(items), thread_count()) == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))


def start_helpers() -> None:
    """Now, and not in the middle of a timed fit."""
    _team.wake(thread_count() - 1)


class _Team:
    """The helpers of this process. They serve one caller at a time, and any other works alone."""

    def __init__(self) -> None:
        self._board, self._taken = new_board(), threading.Lock()
        self._size, self._asleep = 0, list[threading.Lock]()

    def share(self, post: Callable[..., bool], helpers: int, *job: Any) -> bool:
        if not helpers or not self._taken.acquire(blocking=False):
            return post(new_board(), 0, *job)
        try:
            self.wake(helpers)
            return post(self._board, helpers, *job)
        finally:
            self._taken.release()

    def wake(self, helpers: int) -> None:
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
