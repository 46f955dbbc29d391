"""A job is a kernel's call, written down so that any thread can make it without the interpreter.

The work is cut into numbered chunks. Each thread that makes the call loops `for chunk in chunks`, and is given those
that no other has claimed. The caller starts at the front and helpers at the back, so that a row stays in the same
core's cache from one pass to the next.
"""

from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from kmexp.base.arrays import Indices
from kmexp.clustering.machinery import numba_internals
from kmexp.clustering.machinery.compiling import allocating, inlined, kernel

Chunks = Iterable[int]

# The places in a job's record. The arguments come last, away from the cache line that the threads write to.
_CHUNKS_LEFT = 0
FRONT = 1  # the next chunk from each end
BACK = 2
_FUNCTION = 8
_ARGUMENTS = 9
_RECORD_WORDS = 200

_WORD = ir.IntType(64)
_JOB_FUNCTION = ir.FunctionType(ir.IntType(1), [_WORD.as_pointer(), _WORD])  # (record, end) → whether it succeeded


def empty_record() -> Indices:
    return np.empty(_RECORD_WORDS, np.int64)


def recorder_for(function: Callable[..., None]) -> Callable[[Indices, tuple[Any, ...]], None]:
    """A kernel that writes a call of `function` into a record, which only borrows the arrays that it names."""
    # Numba's cache goes by a function's file and name, so the copy takes those of `function`.
    code = _record_call.__code__.replace(co_filename=function.__code__.co_filename)
    recorder = FunctionType(code, {"__name__": function.__module__, "_write": _write, "_CALLED": allocating(function)})
    recorder.__qualname__ = f"record_{function.__name__}"
    return kernel(recorder)


_CALLED: Any = None  # each copy of `_record_call` has its own


def _record_call(record: Indices, arguments: tuple[Any, ...]) -> None:
    _write(record, _CALLED, arguments)


@inlined
def reset(record: Indices, chunks: int) -> None:
    record[_CHUNKS_LEFT] = chunks
    record[FRONT] = 0
    record[BACK] = chunks - 1


@intrinsic
def run(_: Any, address: Any, end: Any) -> Any:
    """Make the call in the record at `address`, with chunks from the FRONT or the BACK. False if it raised."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        record = builder.inttoptr(values[0], _WORD.as_pointer())
        function = builder.load(builder.gep(record, [_WORD(_FUNCTION)]))
        return builder.call(builder.inttoptr(function, _JOB_FUNCTION.as_pointer()), [record, values[1]])

    return types.boolean(types.int64, types.int64), generate


@intrinsic
def _write(_: Any, record: Any, called: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        def place(index: int) -> Any:
            return numba_internals.element_pointer(context, builder, record, values[0], _WORD(index))

        packed = numba_internals.borrowed(context, builder, arguments, values[2])
        assert context.get_abi_sizeof(packed.type) <= 8 * (_RECORD_WORDS - _ARGUMENTS)
        builder.store(packed, builder.bitcast(place(_ARGUMENTS), packed.type.as_pointer()))
        function = _job_function(context, builder.module, called, arguments)
        builder.store(builder.ptrtoint(function, _WORD), place(_FUNCTION))

    return types.void(record, called, arguments), generate


def _job_function(context: Any, module: Any, called: Any, arguments: Any) -> Any:
    """An LLVM function that reads the arguments from a record, and calls the kernel with them."""
    function = ir.Function(module, _JOB_FUNCTION, module.get_unique_name("job"))
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block())
    record, end = function.args

    chunks = context.get_value_type(_chunks)(None)
    step = builder.select(builder.icmp_signed("==", end, _WORD(FRONT)), _WORD(1), _WORD(-1))
    members = builder.gep(record, [_WORD(_CHUNKS_LEFT)]), builder.gep(record, [end]), step
    for place, member in enumerate(members):
        chunks = builder.insert_value(chunks, member, place)

    packed_type = context.get_value_type(arguments)
    packed = builder.load(builder.bitcast(builder.gep(record, [_WORD(_ARGUMENTS)]), packed_type.as_pointer()))
    values = [builder.extract_value(packed, place) for place in range(len(arguments))]
    builder.ret(numba_internals.call_compiled(context, builder, called, [_chunks, *arguments], [chunks, *values]))
    return function


class _ChunksType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Chunks", types.int64)


@register_model(_ChunksType)
class _ChunksModel(models.StructModel):
    def __init__(self, manager: Any, kind: _ChunksType) -> None:
        counter = types.CPointer(types.int64)
        super().__init__(manager, kind, [("left", counter), ("next", counter), ("step", types.int64)])


def _claim(builder: Any, chunks: Any) -> tuple[Any, Any]:
    """Whether a chunk was left, and its number. Only a thread that got one moves its end's counter."""
    left, next_chunk, step = (builder.extract_value(chunks, place) for place in range(3))
    was_left = builder.icmp_signed(">", builder.atomic_rmw("add", left, _WORD(-1), "seq_cst"), _WORD(0))
    return was_left, builder.atomic_rmw("add", next_chunk, builder.select(was_left, step, _WORD(0)), "seq_cst")


_chunks = _ChunksType()
numba_internals.define_iterator(_ChunksType, _claim)
