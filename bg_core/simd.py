"""The few operations that numba cannot express by itself, written as portable LLVM IR.

Vectors are of LLVM's generic types, which it maps to AVX, SSE or NEON as the machine allows.
"""

import functools
import time
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
"""Points are padded with zeros to a multiple of this many numbers."""
TILE = 32
"""A dense layer's outputs are padded to a multiple of this many numbers."""

clock_ns = functools.partial(time.clock_gettime_ns, time.CLOCK_MONOTONIC)
"""The clock of `now_ns`, for Python."""

_FLOAT, _INT32, _INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)


def padded(size: int) -> int:
    """The next multiple of `LANES`."""
    return -(-size // LANES) * LANES


def _data(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return context.make_array(kind)(context, builder, value)


def _vector_at(builder: Any, floats: Any, index: Any, lanes: int) -> Any:
    return builder.bitcast(builder.gep(floats, [index]), ir.VectorType(_FLOAT, lanes).as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options
    )


def _lanes(builder: Any, vector: Any, picks: range | list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(picks)), list(picks))
    return builder.shuffle_vector(vector, vector, mask)


def _sum_lanes(builder: Any, sums: Any) -> Any:
    half = LANES // 2
    while half:
        low, high = range(half), range(half, 2 * half)
        sums = builder.fadd(_lanes(builder, sums, low), _lanes(builder, sums, high))
        half //= 2
    return builder.extract_element(sums, _INT32(0))


@intrinsic
def box_separation(typing: Any, low: Any, high: Any, point: Any, weights: Any) -> Any:  # noqa: ARG001
    """The weighted squared distance from a point to a box. All are padded float64 vectors."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = [
            _data(context, builder, *pair) for pair in zip(signature.args, values, strict=True)
        ]
        kind = ir.VectorType(ir.DoubleType(), LANES)
        zeros = ir.Constant(kind, None)
        total = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range_slice(builder, _INT64(0), arrays[2].nitems, _INT64(LANES)) as (
            at,
            _,
        ):
            lows, highs, place, weight = (
                builder.load(builder.bitcast(builder.gep(a.data, [at]), kind.as_pointer()), align=8)
                for a in arrays
            )
            gap = builder.fsub(lows, place)
            for other in (builder.fsub(place, highs), zeros):
                gap = builder.select(builder.fcmp_ordered(">", gap, other), gap, other)
            builder.store(
                builder.fadd(builder.load(total), builder.fmul(weight, builder.fmul(gap, gap))),
                total,
            )
        return _sum_lanes(builder, builder.load(total))

    return types.float64(low, high, point, weights), build


@intrinsic
def separation(typing: Any, points: Any, row: Any, query: Any, squared: Any) -> Any:  # noqa: ARG001
    """The sum of absolute, or squared, differences between `points[row]` and `query`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix = _data(context, builder, signature.args[0], values[0])
        vector = _data(context, builder, signature.args[2], values[2])
        width = builder.extract_value(matrix.shape, 1)
        point = builder.gep(matrix.data, [builder.mul(values[1], width)])

        def term(index: Any) -> Any:
            gap = builder.fsub(
                builder.load(_vector_at(builder, point, index, LANES), align=4),
                builder.load(_vector_at(builder, vector.data, index, LANES), align=4),
            )
            size = _call(builder, f"llvm.fabs.v{LANES}f32", gap.type, gap)
            return builder.select(values[3], builder.fmul(gap, gap), size)

        total = cgutils.alloca_once_value(builder, term(_INT64(0)))
        # The second block has a branch of its own, so that up to 16 numbers need no loop.
        with builder.if_then(builder.icmp_signed(">", width, _INT64(LANES)), likely=True):
            builder.store(builder.fadd(builder.load(total), term(_INT64(LANES))), total)
            with cgutils.for_range_slice(builder, _INT64(2 * LANES), width, _INT64(LANES)) as (
                at,
                _,
            ):
                builder.store(builder.fadd(builder.load(total), term(at)), total)
        return _sum_lanes(builder, builder.load(total))

    return types.float32(points, types.int64, query, types.boolean), build


@intrinsic
def add_product(typing: Any, weights: Any, start: Any, inputs: Any, rows: Any, out: Any) -> Any:  # noqa: ARG001
    """`out[:TILE] += inputs[rows] @ block[rows]`, for the block that begins at `weights[start]`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix, source, chosen, target = (
            _data(context, builder, signature.args[k], values[k]) for k in (0, 2, 3, 4)
        )
        block, count = builder.gep(matrix.data, [values[1]]), chosen.nitems

        def row(index: Any) -> Any:
            at = builder.mul(index, _INT64(TILE))
            return builder.load(_vector_at(builder, block, at, TILE), align=4)

        def add_row(total: Any, number: Any) -> None:
            index = builder.zext(builder.load(builder.gep(chosen.data, [number])), _INT64)
            value = builder.load(builder.gep(source.data, [index]))
            one = builder.insert_element(
                ir.Constant(ir.VectorType(_FLOAT, 1), None), value, _INT32(0)
            )
            spread = _lanes(builder, one, [0] * TILE)
            product = (spread, row(index), builder.load(total))
            builder.store(_call(builder, f"llvm.fmuladd.v{TILE}f32", spread.type, *product), total)

        # Two running sums, so that each multiply-add need not wait for the one before it.
        sums = _vector_at(builder, target.data, _INT64(0), TILE)
        even = cgutils.alloca_once_value(builder, builder.load(sums, align=4))
        odd = cgutils.alloca_once_value(builder, ir.Constant(ir.VectorType(_FLOAT, TILE), None))
        last = builder.sub(count, _INT64(1))
        with cgutils.for_range_slice(builder, _INT64(0), last, _INT64(2)) as (index, _):
            add_row(even, index)
            add_row(odd, builder.add(index, _INT64(1)))
        with builder.if_then(builder.trunc(count, ir.IntType(1))):
            add_row(even, last)
        result = builder.fadd(builder.load(even), builder.load(odd))
        builder.store(result, sums, align=4)

    return types.void(weights, types.int64, inputs, rows, out), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:  # noqa: ARG001
    """Start loading the element at a flat index. It never faults."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = _data(context, builder, signature.args[0], values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.void(array, types.int64), build


@intrinsic
def now_ns(typing: Any) -> Any:  # noqa: ARG001
    """CLOCK_MONOTONIC in nanoseconds."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:  # noqa: ARG001
        moment = cgutils.alloca_once(builder, _INT64, size=2)
        _call(builder, "clock_gettime", _INT32, _INT32(time.CLOCK_MONOTONIC), moment)
        seconds, rest = builder.load(moment), builder.load(builder.gep(moment, [_INT64(1)]))
        return builder.add(builder.mul(seconds, _INT64(10**9)), rest)

    return types.int64(), build


@intrinsic
def copy_into(typing: Any, target: Any, source: Any) -> Any:  # noqa: ARG001
    """`target[:len(source)] = source`, which as a slice assignment compiles for seconds.

    The source is a contiguous vector or a tuple of numbers.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:  # noqa: ARG001
        out = _data(context, builder, target, values[0]).data

        def store(index: Any, value: Any, kind: Any) -> None:
            builder.store(
                context.cast(builder, value, kind, target.dtype), builder.gep(out, [index])
            )

        if isinstance(source, types.BaseTuple):
            for index, kind in enumerate(source):
                store(_INT64(index), builder.extract_value(values[1], index), kind)
            return
        vector = _data(context, builder, source, values[1])
        with cgutils.for_range(builder, vector.nitems) as loop:
            store(loop.index, builder.load(builder.gep(vector.data, [loop.index])), source.dtype)

    if target.layout != "C" or getattr(source, "layout", "C") != "C":
        return None
    return types.void(target, source), build


@intrinsic
def copy_record(typing: Any, target: Any, source: Any) -> Any:  # noqa: ARG001
    """Overwrite one record with another. As an assignment, a large one compiles for seconds."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:  # noqa: ARG001
        cgutils.raw_memcpy(builder, *values, _INT64(target.size), 1)

    return (types.void(target, source), build) if target == source else None


@intrinsic
def float_bits(typing: Any, value: Any) -> Any:  # noqa: ARG001
    """The bits of a float32. Those of numbers that are not negative sort as the numbers do."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:  # noqa: ARG001
        return builder.zext(builder.bitcast(values[0], _INT32), _INT64)

    return types.int64(types.float32), build


@intrinsic
def bits_float(typing: Any, bits: Any) -> Any:  # noqa: ARG001
    """The inverse of `float_bits`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:  # noqa: ARG001
        return builder.bitcast(builder.trunc(values[0], _INT32), _FLOAT)

    return types.float32(types.int64), build


@intrinsic
def insert_sorted(typing: Any, values: Any, value: Any) -> Any:  # noqa: ARG001
    """Put `value` among ascending int64 `values`, dropping the largest, unless it is there already.

    It takes no branch that depends on the data. The length must be a multiple of `LANES`.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:  # noqa: ARG001
        array, kind = _data(context, builder, values, arguments[0]), ir.VectorType(_INT64, LANES)
        one = builder.insert_element(ir.Constant(kind, None), arguments[1], _INT32(0))
        new = _lanes(builder, one, [0] * LANES)
        before = cgutils.alloca_once_value(builder, ir.Constant(kind, [-(2**63)] * LANES))
        shift = ir.Constant(ir.VectorType(_INT32, LANES), list(range(LANES - 1, 2 * LANES - 1)))
        seen = cgutils.alloca_once_value(builder, cgutils.false_bit)
        with cgutils.for_range_slice(builder, _INT64(0), array.nitems, _INT64(LANES)) as (at, _):
            place = builder.bitcast(builder.gep(array.data, [at]), kind.as_pointer())
            old = builder.load(place, align=8)
            equal = builder.bitcast(builder.icmp_signed("==", old, new), ir.IntType(LANES))
            twin = builder.or_(builder.load(seen), cgutils.is_true(builder, equal))
            previous = builder.shuffle_vector(builder.load(before), old, shift)
            pushed = _call(builder, f"llvm.smax.v{LANES}i64", kind, previous, new)
            merged = _call(builder, f"llvm.smin.v{LANES}i64", kind, old, pushed)
            builder.store(builder.select(twin, old, merged), place, align=8)
            builder.store(old, before)
            builder.store(twin, seen)

    return types.void(values, types.int64), build
