"""The float64 loop that takes a new row into a triangle."""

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
    multiply_add,
    row_start,
    vector_at,
)

BAND = 16
"""The rows, and the columns, of one block of a triangle."""
VECTOR = ir.VectorType(ir.DoubleType(), 8 if AVX512 else 4)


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
