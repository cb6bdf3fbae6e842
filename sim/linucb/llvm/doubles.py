"""The float64 loops over an arm's factor."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sim.linucb.llvm.parts import (
    AVX512,
    INDEX,
    arrays,
    broadcast,
    load,
    load_first,
    multiply_add,
    plus_lanes,
    row_start,
    vector_at,
)

BAND = 16
"""The rows, and the columns, of one block of a triangle."""
VECTOR = ir.VectorType(ir.DoubleType(), 8 if AVX512 else 4)


@intrinsic  # type: ignore[untyped-decorator]
def four_products(_typing: Any, factor: Any, first: Any, rank: Any, x: Any) -> Any:
    """x times the factor's four rows from `first` on, with 0 for rows from `rank` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factor, x = arrays(context, builder, signature, values)
        first, rank, span = values[1], values[2], INDEX(VECTOR.count)
        numbers = [builder.add(first, INDEX(i)) for i in range(4)]
        used = [builder.icmp_signed("<", number, rank) for number in numbers]
        rows = [
            row_start(builder, factor, builder.select(is_used, number, first))
            for is_used, number in zip(used, numbers, strict=True)
        ]
        # A triangle holds only zeros beyond these rows' last diagonal entry.
        reach = builder.add(first, INDEX(4))
        cut = builder.and_(
            builder.icmp_signed("==", rank, x.nitems), builder.icmp_signed("<", reach, rank)
        )
        size = builder.select(cut, reach, x.nitems)
        whole = builder.sub(size, builder.urem(size, span))
        sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in rows]

        def accumulate(read: Callable[[Any], Any]) -> None:
            shared = read(x.data)
            for row, held in zip(rows, sums, strict=True):
                builder.store(multiply_add(builder, read(row), shared, builder.load(held)), held)

        with cgutils.for_range_slice(builder, INDEX(0), whole, span) as (k, _):
            accumulate(
                lambda start: builder.load(
                    vector_at(builder, VECTOR, builder.gep(start, [k]), 0), align=8
                )
            )
        with builder.if_then(builder.icmp_signed("<", whole, size)):
            left = builder.sub(size, whole)
            accumulate(lambda start: load_first(builder, VECTOR, builder.gep(start, [whole]), left))
        zero = VECTOR.element(0)
        products = [
            builder.select(is_used, plus_lanes(builder, zero, builder.load(held)), zero)
            for is_used, held in zip(used, sums, strict=True)
        ]
        return context.make_tuple(builder, signature.return_type, products)

    return types.UniTuple(types.float64, 4)(factor, types.int64, types.int64, x), generate


@intrinsic  # type: ignore[untyped-decorator]
def rotate_block(
    _typing: Any, band: Any, along: Any, keep: Any, remove: Any, total: Any, column: Any
) -> Any:
    """For each row j of `band` in turn, on the BAND columns from `column` on:

    row, total = keep[j] * row - remove[j] * total, total + along[j] * row
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        band, *scalars, total = arrays(context, builder, signature, values)

        def vectors(start: Any) -> list[Any]:
            first = builder.gep(start, [values[5]])
            return [vector_at(builder, VECTOR, first, i) for i in range(BAND // VECTOR.count)]

        places = vectors(total.data)
        sums = [cgutils.alloca_once_value(builder, builder.load(at, align=8)) for at in places]
        with cgutils.for_range(builder, builder.extract_value(band.shape, 0), intp=INDEX) as loop:
            along, keep, remove = (
                broadcast(builder, VECTOR, load(builder, own.data, loop.index)) for own in scalars
            )
            for at, held in zip(vectors(row_start(builder, band, loop.index)), sums, strict=True):
                old, before = builder.load(at, align=8), builder.load(held)
                new = multiply_add(builder, builder.fneg(remove), before, builder.fmul(keep, old))
                builder.store(new, at, align=8)
                builder.store(multiply_add(builder, along, old, before), held)
        for at, held in zip(places, sums, strict=True):
            builder.store(builder.load(held), at, align=8)

    return types.void(band, along, keep, remove, total, types.int64), generate
