"""Vectors for Numba kernels: four doubles, or as many singles or unsigned integers as the processor takes at once.

The compiler cannot vectorise a loop over a handful of columns whose number it does not know, so the hot loops
spell their vectors out. LLVM lowers these to whatever the processor has. Indices count elements from the start of a
contiguous array and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
SINGLES = 16 if "+avx512f" in _FEATURES else 8
CAN_PERMUTE = "+avx2" in _FEATURES
DOUBLES = 4  # on every processor, since it decides the order in which sums are rounded

_INT32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = SINGLES if dtype.bitwidth == 32 else DOUBLES
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _suffix(lanes: Lanes) -> str:
    return f"v{lanes.count}{'f' if isinstance(lanes.dtype, types.Float) else 'i'}{lanes.dtype.bitwidth}"


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(element, context.get_value_type(Lanes(array_type.dtype)).as_pointer())


def _repeat(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INT32, count)(None))


def _first(builder: Any, count: Any, of: int) -> Any:
    positions = ir.VectorType(count.type, of)(list(range(of)))
    return builder.icmp_signed("<", positions, _repeat(builder, count, of))


@intrinsic
def count_of(_: Any, array: Any) -> Any:
    """How many of an array's elements make a vector."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, Lanes(array.dtype).count)


@intrinsic
def zeros_like(_: Any, array: Any) -> Any:
    lanes = Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return Lanes(array.dtype)(array, types.intp), generate


def _load_first(context: Any, builder: Any, array: Any, values: Any, size: int) -> Any:
    vector, mask = ir.VectorType(context.get_value_type(array.dtype), size), _first(builder, values[2], size)
    address = builder.bitcast(_address(context, builder, array, *values[:2]), vector.as_pointer())
    name = f"llvm.masked.load.v{size}f{array.dtype.bitwidth}.p0"
    return _call(builder, name, vector, address, _INT32(1), mask, vector(None))


@intrinsic
def load_first(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` elements and then zeros, touching nothing beyond."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _load_first(context, builder, array, values, lanes.count)

    return lanes(array, types.intp, types.intp), generate


@intrinsic
def load_doubles(_: Any, array: Any, index: Any, count: Any) -> Any:
    """The same as four doubles, from an array of either precision."""
    doubles = Lanes(types.float64)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.fpext(_load_first(context, builder, array, values, 4), context.get_value_type(doubles))

    return doubles(array, types.intp, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), generate


@intrinsic
def store_first(_: Any, array: Any, index: Any, lanes: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address, mask = _address(context, builder, array, *values[:2]), _first(builder, values[3], lanes.count)
        _call(builder, f"llvm.masked.store.{_suffix(lanes)}.p0", ir.VoidType(), values[2], address, _INT32(1), mask)

    return types.void(array, types.intp, lanes, types.intp), generate


@intrinsic
def load_repeated(_: Any, array: Any, index: Any) -> Any:
    """One element in every lane."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return _repeat(builder, builder.load(builder.gep(data, [values[1]])), lanes.count)

    return lanes(array, types.intp), generate


@intrinsic
def load_pair_repeated(_: Any, singles: Any, index: Any) -> Any:
    """Two elements in a row, in every two lanes."""
    lanes = Lanes(singles.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, singles, *values), ir.DoubleType().as_pointer())
        pairs = _repeat(builder, builder.load(address, align=4), lanes.count // 2)
        return builder.bitcast(pairs, context.get_value_type(lanes))

    return lanes(singles, types.intp), generate


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    lanes = Lanes(value)
    return lanes(value), lambda context, builder, _, values: _repeat(builder, values[0], lanes.count)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c"""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.{_suffix(a)}", values[0].type, *values)

    return a(a, a, a), generate


@intrinsic
def root(_: Any, a: Any) -> Any:
    return a(a), lambda context, builder, _, values: _call(builder, f"llvm.sqrt.{_suffix(a)}", values[0].type, *values)


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    """b where either is NaN."""
    return a(a, a), lambda context, builder, _, values: builder.select(builder.fcmp_ordered("<", *values), *values)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """b where either is NaN."""
    return a(a, a), lambda context, builder, _, values: builder.select(builder.fcmp_ordered(">", *values), *values)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, folded in halves."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector, width = values[0], lanes.count
        while width > 1:
            width //= 2
            low, high = (ir.VectorType(_INT32, width)(list(range(at, at + width))) for at in (0, width))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, half) for half in (low, high)))
        return builder.extract_element(vector, _INT32(0))

    return lanes.dtype(lanes), generate


@intrinsic
def tagged(_: Any, singles: Any, keep: Any, tags: Any) -> Any:
    """The bits of `singles` under the mask `keep`, with `tags` in the rest. They sort as the singles do, if ≥ 0."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.or_(builder.and_(builder.bitcast(values[0], values[1].type), values[1]), values[2])

    return tags(singles, keep, tags), generate


@intrinsic
def keep_two_smallest(_: Any, best: Any, second: Any, new: Any) -> Any:
    """Lane by lane, the two smallest of three unsigned integers, given best ≤ second."""
    pair = types.UniTuple(best, 2)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def pick(name: str, a: Any, b: Any) -> Any:
            return _call(builder, f"llvm.{name}.{_suffix(best)}", a.type, a, b)

        low, middle, other = values
        return context.make_tuple(
            builder, pair, [pick("umin", low, other), pick("umin", middle, pick("umax", low, other))]
        )

    return pair(best, best, best), generate


def _shuffler(order: list[int]) -> Any:
    """A function that picks these lanes out of two vectors of singles."""

    @intrinsic
    def shuffle(_: Any, a: Any, b: Any) -> Any:
        picks = ir.VectorType(_INT32, SINGLES)(order)
        return a(a, a), lambda context, builder, _, values: builder.shuffle_vector(*values, picks)

    return shuffle


# Evens and odds stay within each four lanes, where a shuffle is cheap.
evens, odds = (
    _shuffler([four + lane + odd for four in range(0, SINGLES, 4) for lane in (0, 2, SINGLES, SINGLES + 2)])
    for odd in (0, 1)
)
even_fours, odd_fours = (_shuffler([lane for lane in range(2 * SINGLES) if lane // 4 % 2 == odd]) for odd in (0, 1))


@intrinsic
def at_most(_: Any, a: Any, b: Any) -> Any:
    """One bit per lane, set where a ≤ b."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered("<=", *values), ir.IntType(a.count)), ir.IntType(64))

    return types.uint64(a, a), generate


@intrinsic
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """table[index] for the index in each lane."""
    lanes = Lanes(table.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(table)(context, builder, values[0]).data
        vector = context.get_value_type(lanes)(ir.Undefined)
        for lane in map(_INT32, range(lanes.count)):
            index = builder.zext(builder.extract_element(values[1], lane), ir.IntType(64))
            vector = builder.insert_element(vector, builder.load(builder.gep(data, [index])), lane)
        return vector

    return lanes(table, indices), generate


@intrinsic
def permute(_: Any, table: Any, indices: Any) -> Any:
    """`look_up` in a table of singles that fits in one vector. Only where `CAN_PERMUTE` says so."""
    name = "llvm.x86.avx512.permvar.sf.512" if SINGLES == 16 else "llvm.x86.avx2.permps"

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, name, values[0].type, *values) if CAN_PERMUTE else values[0].type(ir.Undefined)

    return table(table, indices), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, _, values: builder.cttz(values[0], ir.IntType(1)(1))


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def prefetch_row(_: Any, matrix: Any, row: Any) -> Any:
    """Ask for both ends of a row. The processor follows on by itself through a longer one."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        width = builder.extract_value(context.make_array(matrix)(context, builder, values[0]).shape, 1)
        first = builder.mul(values[1], width)
        for index in (first, builder.add(first, builder.sub(width, width.type(1)))):
            address = builder.bitcast(_address(context, builder, matrix, values[0], index), cgutils.voidptr_t)
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.void(matrix, types.intp), generate


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, _, values: getattr(builder, instruction)(*values)

    @overload(symbol)
    def for_lanes(a, b):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        return (lambda a, b: apply(a, b)) if isinstance(a, Lanes) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
