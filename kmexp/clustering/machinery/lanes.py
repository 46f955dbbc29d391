"""Vectors for Numba kernels: four doubles, or as many singles or integers as the processor takes at once.

The compiler cannot vectorise a loop over a handful of columns whose number it does not know, so the hot loops
spell their vectors out. LLVM lowers these to whatever the processor has. Indices count elements from the start of a
contiguous array and are not checked.

An `@intrinsic` is written with the types of its arguments, after one that Numba passes and nothing here needs. It
returns its signature, and a function that writes its LLVM instructions.
"""

import operator
from collections.abc import Callable
from typing import Any, SupportsFloat

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from kmexp.clustering.machinery.compiling import INLINED, inlined
from kmexp.clustering.machinery.numba_internals import call_llvm, column_count, cpu_features, element_pointer

Vector = Any  # as a kernel's annotation: these exist only in compiled code
TwoVectors = tuple[Vector, Vector]
FourVectors = tuple[Vector, Vector, Vector, Vector]

SINGLES = 16 if "+avx512f" in cpu_features() else 8
DOUBLES = 4  # on every processor, since it decides the order in which sums are rounded

_INT16, _INT32 = ir.IntType(16), ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = SINGLES if dtype.bitwidth == 32 else DOUBLES
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _suffix(lanes: Lanes, count: int = 0) -> str:
    return f"v{count or lanes.count}{'f' if isinstance(lanes.dtype, types.Float) else 'i'}{lanes.dtype.bitwidth}"


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    element = element_pointer(context, builder, array_type, array, index)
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
    vector = ir.VectorType(context.get_value_type(array.dtype), size)
    mask = _first(builder, values[2], size)
    address = builder.bitcast(_address(context, builder, array, *values[:2]), vector.as_pointer())
    name = f"llvm.masked.load.{_suffix(Lanes(array.dtype), size)}.p0"
    return call_llvm(builder, name, vector, address, _INT32(1), mask, vector(None))


@intrinsic
def load_first(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` elements and then zeros, touching nothing beyond."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _load_first(context, builder, array, values, lanes.count)

    return lanes(array, types.intp, types.intp), generate


@intrinsic
def load_doubles(_: Any, array: Any, index: Any, count: Any) -> Any:
    """As four doubles: `count` elements of either precision and then zeros, touching nothing beyond."""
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
        address = _address(context, builder, array, *values[:2])
        mask = _first(builder, values[3], lanes.count)
        call_llvm(builder, f"llvm.masked.store.{_suffix(lanes)}.p0", ir.VoidType(), values[2], address, _INT32(1), mask)

    return types.void(array, types.intp, lanes, types.intp), generate


@intrinsic
def load_repeated(_: Any, array: Any, index: Any) -> Any:
    """One element in every lane."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _repeat(builder, builder.load(element_pointer(context, builder, array, *values)), lanes.count)

    return lanes(array, types.intp), generate


@intrinsic
def load_fours(_: Any, matrix: Any, rows: Any, first: Any, column: Any, count: Any) -> Any:
    """From every fourth of the listed rows, `count` words and then zeros to make four. Integers keep their bits."""
    singles = Lanes(types.float32)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        width = column_count(context, builder, matrix, values[0])
        first_row = element_pointer(context, builder, rows, values[1], values[2])
        parts = []
        for i in range(0, SINGLES, 4):
            row = builder.zext(builder.load(builder.gep(first_row, [_INT32(i)])), width.type)
            index = builder.add(builder.mul(row, width), values[3])
            parts.append(_load_first(context, builder, matrix, (values[0], index, values[4]), 4))
        while len(parts) > 1:
            size = 2 * parts[0].type.count
            both = ir.VectorType(_INT32, size)(list(range(size)))
            parts = [builder.shuffle_vector(*parts[i : i + 2], both) for i in range(0, len(parts), 2)]
        return builder.bitcast(parts[0], context.get_value_type(singles))

    return singles(matrix, rows, types.intp, types.intp, types.intp), generate


@intrinsic
def load_relative(_: Any, array: Any, index: Any, count: Any, origin: Any, column: Any, scale: Any) -> Any:
    """(array − origin) × scale for `count` elements and then zeros, in the array's precision and rounded to singles."""
    singles = Lanes(types.float32)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        ours = _load_first(context, builder, array, values[:3], SINGLES)
        theirs = _load_first(context, builder, origin, (*values[3:5], values[2]), SINGLES)
        scaled = builder.fmul(builder.fsub(ours, theirs), _repeat(builder, values[5], SINGLES))
        return builder.fptrunc(scaled, context.get_value_type(singles))

    return singles(array, types.intp, types.intp, origin, types.intp, array.dtype), generate


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    lanes = Lanes(value)
    return lanes(value), lambda context, builder, _, values: _repeat(builder, values[0], lanes.count)


@inlined
def single(value: SupportsFloat) -> Vector:
    """A number in every lane of a vector of singles."""
    return repeat(np.float32(value))


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c"""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return call_llvm(builder, f"llvm.fmuladd.{_suffix(a)}", values[0].type, *values)

    return a(a, a, a), generate


def _multiply_pairs(builder: Any, *values: Any) -> Any:
    shorts = (builder.bitcast(pairs, ir.VectorType(_INT16, 2 * SINGLES)) for pairs in values)
    products = builder.mul(*(builder.sext(one, ir.VectorType(_INT32, 2 * SINGLES)) for one in shorts))
    halves = (ir.VectorType(_INT32, SINGLES)(list(range(odd, 2 * SINGLES, 2))) for odd in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, half) for half in halves))


@intrinsic
def add_term(_: Any, totals: Any, ours: Any, theirs: Any) -> Any:
    """totals + (ours − theirs)², if theirs are singles.

    Otherwise, each lane of ours and theirs is two integers of 16 bits, whose products are added to an integer total.
    Most processors do that at once.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if theirs.dtype == types.float32:
            difference = builder.fsub(*values[1:])
            return call_llvm(
                builder, f"llvm.fmuladd.{_suffix(theirs)}", difference.type, difference, difference, values[0]
            )
        products = _multiply_pairs(builder, *values[1:])
        return builder.bitcast(builder.add(builder.bitcast(values[0], products.type), products), values[0].type)

    return totals(totals, ours, theirs), generate


@intrinsic
def as_singles(_: Any, integers: Any) -> Any:
    """Converts the bits of each lane, which are taken for an integer."""
    singles = Lanes(types.float32)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sitofp(builder.bitcast(*values, ir.VectorType(_INT32, SINGLES)), context.get_value_type(singles))

    return singles(integers), generate


@intrinsic
def store_rounded(_: Any, pairs: Any, index: Any, singles: Any) -> Any:
    """Store the nearest whole numbers in 16 bits, two to a word, and return them as singles."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        whole = call_llvm(builder, f"llvm.rint.{_suffix(singles)}", values[2].type, values[2])
        narrow = builder.fptosi(whole, ir.VectorType(_INT16, SINGLES))
        address = builder.bitcast(_address(context, builder, pairs, *values[:2]), narrow.type.as_pointer())
        builder.store(narrow, address, align=1)
        return whole

    return singles(pairs, types.intp, singles), generate


@intrinsic
def root(_: Any, a: Any) -> Any:
    return a(a), lambda context, builder, _, values: call_llvm(
        builder, f"llvm.sqrt.{_suffix(a)}", values[0].type, *values
    )


@intrinsic
def where_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return then(a, a, then, then), generate


@inlined
def smaller(a: Vector, b: Vector) -> Vector:
    """b where either is NaN."""
    return where_below(a, b, a, b)


@inlined
def larger(a: Vector, b: Vector) -> Vector:
    """b where either is NaN."""
    return where_below(b, a, a, b)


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
def untagged(_: Any, tagged: Any, tag_mask: Any) -> Any:
    """The singles, with the tags still in their last digits, and the tags alone."""
    singles = Lanes(types.float32)
    pair = types.Tuple([singles, tagged])

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        tags = builder.and_(values[0], _repeat(builder, values[1], SINGLES))
        return context.make_tuple(builder, pair, [builder.bitcast(values[0], context.get_value_type(singles)), tags])

    return pair(tagged, types.uint32), generate


@intrinsic
def keep_two_smallest(_: Any, best: Any, second: Any, new: Any) -> Any:
    """Lane by lane, the two smallest of three unsigned integers, given best ≤ second."""
    pair = types.UniTuple(best, 2)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def pick(name: str, a: Any, b: Any) -> Any:
            return call_llvm(builder, f"llvm.{name}.{_suffix(best)}", a.type, a, b)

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
        vector = context.get_value_type(lanes)(ir.Undefined)
        for lane in map(_INT32, range(lanes.count)):
            index = builder.zext(builder.extract_element(values[1], lane), ir.IntType(64))
            element = builder.load(element_pointer(context, builder, table, values[0], index))
            vector = builder.insert_element(vector, element, lane)
        return vector

    return lanes(table, indices), generate


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return bits(bits), lambda context, builder, _, values: builder.cttz(values[0], ir.IntType(1)(1))


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *values), ir.IntType(8).as_pointer())
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.void(array, types.intp), generate


@inlined
def prefetch_row(matrix: NDArray[Any], row: int) -> None:
    """Ask for both ends of a row. The processor follows on by itself through a longer one."""
    prefetch(matrix, row * matrix.shape[1])
    prefetch(matrix, (row + 1) * matrix.shape[1] - 1)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        name = f"f{instruction}" if isinstance(a.dtype, types.Float) else instruction
        return a(a, a), lambda context, builder, _, values: getattr(builder, name)(*values)

    @overload(symbol, jit_options=INLINED)
    def for_lanes(a, b):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        return (lambda a, b: apply(a, b)) if isinstance(a, Lanes) else None


_define_operator(operator.add, "add")
_define_operator(operator.iadd, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.mul, "mul")
