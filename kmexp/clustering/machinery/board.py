"""The board: a few integers through which compiled code hands a job to other threads, with no interpreter.

The caller posts a job and opens some seats. It starts on the chunks, and each helper that gets a seat joins in. When no
chunk is left, the caller closes the seats and waits only for those that were taken.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from kmexp.base.arrays import Indices
from kmexp.clustering.machinery import jobs
from kmexp.clustering.machinery.compiling import inlined, kernel
from kmexp.clustering.machinery.numba_internals import element_pointer

WORTH_A_THREAD = 100_000  # in simple operations; less is over before a helper has begun
MOST_HELPERS = 63

# The places on the board. Each group has a cache line to itself.
HELPERS = 0  # how many the caller may use

_SEATS = 12  # how many more may join
_POSTED = 13  # the address of the job's record

_FINISHED = 24  # how many of those that joined are done
_FAILED = 25
_CALLERS_BELL = 26  # the lock that the caller sleeps on
_CALLERS_BED = 27  # the same while it is asleep, and 0 while it is awake

_BEDS = 40  # from here on, the same for each helper

_WATCHES = 500_000  # looks at the board before a thread goes to sleep, each about one clock cycle
_FOR_EVER = -1

# Python's own locks, which need no interpreter, are the one way to sleep that every system has.
_new_lock = types.ExternalFunction("PyThread_allocate_lock", types.intp())
_acquire = types.ExternalFunction("PyThread_acquire_lock_timed", types.intc(types.intp, types.int64, types.intc))
_release = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))


def new_board() -> Indices:
    return np.zeros(_BEDS + MOST_HELPERS, np.int64)


@kernel
def launch(board: Indices, record: Indices, chunks: int, operations: float) -> None:
    """Run a job here, and on as many helpers as it is worth."""
    jobs.reset(record, chunks)
    address = record.ctypes.data
    helpers = min(board[HELPERS], chunks - 1, int(operations / WORTH_A_THREAD))
    succeeded = _share(board, helpers, address) if helpers else jobs.run(address, jobs.FRONT)
    if not succeeded:
        raise MemoryError  # since kernels check nothing else


@inlined
def _share(board: Indices, helpers: int, address: int) -> bool:
    board[_POSTED] = address
    board[_FINISHED] = board[_FAILED] = 0
    _exchange(board, _SEATS, helpers)
    for bed in range(_BEDS, _BEDS + helpers):
        if _look_at(board, bed):
            _release(_exchange(board, bed, 0))
    succeeded = jobs.run(address, jobs.FRONT)
    free_seats = max(_exchange(board, _SEATS, 0), 0)
    _wait_for(board, helpers - free_seats)
    return bool(succeeded and not board[_FAILED])


@inlined
def _wait_for(board: Indices, helpers: int) -> None:
    for _ in range(_WATCHES):
        if _look_at(board, _FINISHED) == helpers:
            return
    if not board[_CALLERS_BELL]:
        board[_CALLERS_BELL] = _new_lock()
        _acquire(board[_CALLERS_BELL], _FOR_EVER, 0)
    while _look_at(board, _FINISHED) < helpers:
        _exchange(board, _CALLERS_BED, board[_CALLERS_BELL])
        # The last helper may have finished just now. If it found the bed taken, it rings, and that must be heard.
        if _add_to(board, _FINISHED, 0) < helpers or not _exchange(board, _CALLERS_BED, 0):
            _acquire(board[_CALLERS_BELL], _FOR_EVER, 0)


@kernel
def serve(board: Indices, helper: int) -> None:
    """A helper's whole life."""
    bell = _new_lock()
    _acquire(bell, _FOR_EVER, 0)
    while True:
        _help_while_needed(board)
        _exchange(board, _BEDS + helper, bell)
        _acquire(bell, _FOR_EVER, 0)


@inlined
def _help_while_needed(board: Indices) -> None:
    """Returns when no seat has come up for a fraction of a millisecond, which is enough to bridge a fit's steps."""
    watches = 0
    while watches < _WATCHES:
        watches += 1
        if _look_at(board, _SEATS) > 0 and _add_to(board, _SEATS, -1) > 0:
            if not jobs.run(board[_POSTED], jobs.BACK):
                board[_FAILED] = 1
            _add_to(board, _FINISHED, 1)
            bell = _exchange(board, _CALLERS_BED, 0)
            if bell:
                _release(bell)
            watches = 0


def _atomic(operation: str) -> Any:
    """A function that changes an element, and returns its value from before."""

    @intrinsic
    def change(_: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            element = element_pointer(context, builder, array, *values[:2])
            return builder.atomic_rmw(operation, element, values[2], "seq_cst")

        return types.int64(array, types.int64, types.int64), generate

    return change


_add_to, _exchange = _atomic("add"), _atomic("xchg")


@intrinsic
def _look_at(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load_atomic(element_pointer(context, builder, array, *values), "acquire", 8)

    return types.int64(array, types.int64), generate
