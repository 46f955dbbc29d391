"""The board: a few integers through which compiled code hands a kernel's call to other threads, with no interpreter.

The caller posts a job and opens some seats. It then works from the first chunk, and each helper that gets a seat works
from the last, so that rows stay in one core's cache from pass to pass. When no chunk is left, the caller closes the
seats and waits only for those that were taken.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kmexp.clustering.compiling import Indices, inlined, kernel

WORTH_A_THREAD = 100_000  # in simple operations; less is over before a helper has begun

HELPERS = 0  # how many the caller may use
_SEATS, _POSTED = 12, 13  # each group has a cache line to itself
_FINISHED, _FAILED = 24, 25
_CALLERS_BELL, _CALLERS_BED = 26, 27  # the lock that the caller sleeps on, and the same while it is asleep
_BEDS = 40  # for each helper: the lock that it sleeps on, or 0 while it is awake
MOST_HELPERS = 63

# A job begins with five counters for its chunks. Then come two records of the call, for either end to start from.
_RECORD_WORDS = 192
_FRONT, _BACK = 16, 16 + _RECORD_WORDS

_WATCHES = 500_000  # looks at the board before a thread goes to sleep, each about one clock cycle
_FOR_EVER = -1

_WORD = ir.IntType(64)
_JOB_FUNCTION = ir.FunctionType(ir.IntType(1), [_WORD])

# Python's own locks, which need no interpreter, are the one way to sleep that every system has.
_new_lock = types.ExternalFunction("PyThread_allocate_lock", types.intp())
_acquire = types.ExternalFunction("PyThread_acquire_lock_timed", types.intc(types.intp, types.int64, types.intc))
_release = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))


def new_board() -> Indices:
    return np.zeros(_BEDS + MOST_HELPERS, np.int64)


@inlined
def claim(chunks: Indices) -> int:
    """The number of a chunk that no other thread has, or −1 if none is left.

    `chunks` begins with this thread's next chunk and its direction, and ends with how many are left.
    """
    return int(_add_to(chunks, 0, chunks[1])) if _add_to(chunks, len(chunks) - 1, -1) > 0 else -1


def new_job(address: int, arguments: Any) -> Indices:
    """A call of the kernel at `address`, which can be made again and again for as long as its arguments live."""
    job = np.empty(_BACK + _RECORD_WORDS, np.int64)
    _record(job[_FRONT:], address, job[:5], arguments)
    _record(job[_BACK:], address, job[2:5], arguments)
    return job


@kernel
def launch(board: Indices, job: Indices, chunks: int, operations: float) -> None:
    """Make the call here, and on as many helpers as it is worth."""
    job[0], job[1], job[2], job[3], job[4] = 0, 1, chunks - 1, -1, chunks
    helpers = min(board[HELPERS], chunks - 1, int(operations / WORTH_A_THREAD))
    if not (_post_and_work(board, helpers, job) if helpers else _run(job[_FRONT:].ctypes.data)):
        raise MemoryError  # since kernels check nothing else


@inlined
def _post_and_work(board: Indices, helpers: int, job: Indices) -> bool:
    board[_POSTED], board[_FINISHED], board[_FAILED] = job[_BACK:].ctypes.data, 0, 0
    _exchange(board, _SEATS, helpers)
    for bed in range(_BEDS, _BEDS + helpers):
        if _look_at(board, bed):
            _release(_exchange(board, bed, 0))
    succeeded = _run(job[_FRONT:].ctypes.data)
    _wait_for(board, helpers - max(_exchange(board, _SEATS, 0), 0))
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
            if not _run(board[_POSTED]):
                board[_FAILED] = 1
            _add_to(board, _FINISHED, 1)
            bell = _exchange(board, _CALLERS_BED, 0)
            if bell:
                _release(bell)
            watches = 0


def _element(context: Any, builder: Any, array: Any, values: Any) -> Any:
    return builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])


def _atomic(operation: str) -> Any:
    """A function that changes an element, and returns its value from before."""

    @intrinsic
    def change(_: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, _element(context, builder, array, values), values[2], "seq_cst")

        return types.int64(array, types.int64, types.int64), generate

    return change


_add_to, _exchange = _atomic("add"), _atomic("xchg")


@intrinsic
def _look_at(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load_atomic(_element(context, builder, array, values), "acquire", 8)

    return types.int64(array, types.int64), generate


@intrinsic
def _run(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        function = builder.load(builder.inttoptr(values[0], _WORD.as_pointer()))
        return builder.call(builder.inttoptr(function, _JOB_FUNCTION.as_pointer()), values)

    return types.boolean(types.int64), generate


@intrinsic
def _record(_: Any, room: Any, address: Any, counter: Any, arguments: Any) -> Any:
    """Write down a function that makes the call, the kernel, and its arguments."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        kinds, given = (counter, *arguments), (values[2], *cgutils.unpack_tuple(builder, values[3]))
        borrowed = [_borrowed(context, builder, kind, value) for kind, value in zip(kinds, given, strict=True)]
        record = ir.LiteralStructType([_WORD, _WORD, *(value.type for value in borrowed)])
        assert context.get_abi_sizeof(record) <= 8 * _RECORD_WORDS
        function = builder.ptrtoint(_job_function(context, builder.module, record, kinds), _WORD)
        place = builder.bitcast(context.make_array(room)(context, builder, values[0]).data, record.as_pointer())
        builder.store(cgutils.make_anonymous_struct(builder, [function, values[1], *borrowed], record), place)

    return types.void(room, types.int64, counter, arguments), generate


def _job_function(context: Any, module: Any, record: Any, kinds: Any) -> Any:
    function = ir.Function(module, _JOB_FUNCTION, module.get_unique_name("job"))
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block())
    packed = builder.load(builder.inttoptr(function.args[0], record.as_pointer()))
    _, address, *values = cgutils.unpack_tuple(builder, packed)
    callee = builder.inttoptr(address, context.call_conv.get_function_type(types.none, kinds).as_pointer())
    builder.ret(context.call_conv.call_function(builder, callee, types.none, kinds, values)[0].is_ok)
    return function


def _borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """With arrays that count no references, for which the threads would contend. Python keeps them alive."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    if isinstance(kind, types.BaseTuple):
        for i, member in enumerate(kind):
            value = builder.insert_value(value, _borrowed(context, builder, member, builder.extract_value(value, i)), i)
    return value
