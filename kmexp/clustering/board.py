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

# The first five are the chunks' counter. Each group has a cache line to itself.
_SEATS, _JOB = 12, 13
_FINISHED, _FAILED = 24, 25

_WATCHES = 500_000  # looks at the board before a thread goes to sleep, each about one clock cycle
_NAP_MICROSECONDS = 50

_WORD = ir.IntType(64)
_JOB_FUNCTION = ir.FunctionType(ir.IntType(1), [_WORD])

# Python's own locks, which need no interpreter, are the one way to sleep that every system has.
_new_lock = types.ExternalFunction("PyThread_allocate_lock", types.voidptr())
_acquire = types.ExternalFunction("PyThread_acquire_lock_timed", types.intc(types.voidptr, types.int64, types.intc))
_free_lock = types.ExternalFunction("PyThread_free_lock", types.void(types.voidptr))


def new_board() -> Indices:
    return np.zeros(32, np.int64)


@inlined
def claim(chunks: Indices) -> int:
    """The number of a chunk that no other thread has, or −1 if none is left.

    `chunks` begins with this thread's next chunk and its direction, and ends with how many are left.
    """
    return int(_add_to(chunks, 0, chunks[1])) if _add_to(chunks, len(chunks) - 1, -1) > 0 else -1


def post_and_work(board: Indices, helpers: int, chunks: int, address: int, arguments: Any) -> bool:
    """Call the kernel at `address` here and on up to so many helpers. Returns whether every call succeeded."""
    board[0], board[1], board[2], board[3], board[4] = 0, 1, chunks - 1, -1, chunks
    board[_JOB], board[_FINISHED], board[_FAILED] = _job(address, board[2:5], arguments), 0, 0
    _exchange(board, _SEATS, helpers)
    succeeded = _run(_job(address, board[:5], arguments))
    _wait_for(board, helpers - max(_exchange(board, _SEATS, 0), 0))
    return bool(succeeded and not board[_FAILED])


@inlined
def _wait_for(board: Indices, helpers: int) -> None:
    for _ in range(_WATCHES):
        if _look_at(board, _FINISHED) == helpers:
            return
    lock = _new_lock()
    while _look_at(board, _FINISHED) < helpers:
        _acquire(lock, _NAP_MICROSECONDS, 0)
    _free_lock(lock)


@kernel
def help_while_needed(board: Indices) -> None:
    """Returns when no seat has come up for a fraction of a millisecond, which is enough to bridge a fit's steps."""
    watches = 0
    while watches < _WATCHES:
        watches += 1
        if _look_at(board, _SEATS) > 0 and _add_to(board, _SEATS, -1) > 0:
            if not _run(board[_JOB]):
                board[_FAILED] = 1
            _add_to(board, _FINISHED, 1)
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
def _run(_: Any, job: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        function = builder.load(builder.inttoptr(values[0], _WORD.as_pointer()))
        return builder.call(builder.inttoptr(function, _JOB_FUNCTION.as_pointer()), values)

    return types.boolean(types.int64), generate


@intrinsic
def _job(_: Any, address: Any, counter: Any, arguments: Any) -> Any:
    """The address of a record on the caller's stack: a function that makes the call, the kernel, and its arguments."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kinds, given = (counter, *arguments), (values[1], *cgutils.unpack_tuple(builder, values[2]))
        borrowed = [_borrowed(context, builder, kind, value) for kind, value in zip(kinds, given, strict=True)]
        record = ir.LiteralStructType([_WORD, _WORD, *(value.type for value in borrowed)])
        function = builder.ptrtoint(_job_function(context, builder.module, record, kinds), _WORD)
        packed = cgutils.make_anonymous_struct(builder, [function, values[0], *borrowed], record)
        return builder.ptrtoint(cgutils.alloca_once_value(builder, packed), _WORD)

    return types.int64(types.int64, counter, arguments), generate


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
