"""The float32 products, with a tile of sums held in vector registers."""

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
    plus_lanes,
    row_start,
    vector_at,
)

LANES = 16
"""A factor's rows in one panel."""
# A tile is QUAD rows by a sheet of WIDE visits, or ROWS visits by a panel. Either leaves the
# processor a few spare registers.
QUAD = 4
SPAN, WIDE, ROWS = (16, 64, 8) if AVX512 else (8, 24, 6)
VECTOR = ir.VectorType(ir.FloatType(), SPAN)


@intrinsic  # type: ignore[untyped-decorator]
def multiply(_typing: Any, rows: Any, picks: Any, sheet: Any, out: Any, column: Any) -> Any:
    """out[i, column : column + WIDE] = rows[picks[i]] @ sheet, for whole QUADs of picks."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, picks, sheet, out = arrays(context, builder, signature, values)
        count, depth = builder.extract_value(picks.shape, 0), builder.extract_value(rows.shape, 1)
        with cgutils.for_range_slice(builder, INDEX(0), count, INDEX(QUAD)) as (first, _):
            places = [builder.add(first, INDEX(i)) for i in range(QUAD)]
            starts = [
                row_start(builder, rows, load(builder, picks.data, place)) for place in places
            ]
            products = _tile(builder, starts, 1, sheet, WIDE, depth)
            for place, product in zip(places, products, strict=True):
                target = builder.gep(row_start(builder, out, place), [values[4]])
                for part, vector in enumerate(product):
                    builder.store(vector, vector_at(builder, VECTOR, target, part), align=4)

    return types.void(rows, picks, sheet, out, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_quad_squares(_typing: Any, panel: Any, sheet: Any, out: Any, lane: Any, depth: Any) -> Any:
    """Add to out[:WIDE] each visit's squared products with QUAD rows of a panel, from `lane` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        panel, sheet, out = arrays(context, builder, signature, values)
        starts = [builder.gep(panel.data, [builder.add(values[3], INDEX(i))]) for i in range(QUAD)]
        products = _tile(builder, starts, LANES, sheet, WIDE, values[4])
        for part, vectors in enumerate(zip(*products, strict=True)):
            target = vector_at(builder, VECTOR, out.data, part)
            total = _plus_squares(builder, builder.load(target, align=4), vectors)
            builder.store(total, target, align=4)

    return types.void(panel, sheet, out, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_squares(_typing: Any, rows: Any, picks: Any, panel: Any, out: Any, depth: Any) -> Any:
    """Add to out[p] the squared length of rows[p] @ panel, for the first ROWS picks p."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, picks, panel, out = arrays(context, builder, signature, values)
        picked = [load(builder, picks.data, INDEX(i)) for i in range(ROWS)]
        starts = [row_start(builder, rows, pick) for pick in picked]
        products = _tile(builder, starts, 1, panel, LANES, values[4])
        for pick, product in zip(picked, products, strict=True):
            total = builder.gep(out.data, [pick])
            squares = _plus_squares(builder, VECTOR(None), product)
            builder.store(plus_lanes(builder, builder.load(total), squares), total)

    return types.void(rows, picks, panel, out, types.int64), generate


def _tile(
    builder: Any, starts: list[Any], stride: int, matrix: Any, width: int, depth: Any
) -> list[list[Any]]:
    """Each start's first `depth` numbers, `stride` apart, times a matrix of `width` columns."""
    parts = range(width // SPAN)
    sums = [[cgutils.alloca_once_value(builder, VECTOR(None)) for _ in parts] for _ in starts]
    with cgutils.for_range(builder, depth) as loop:
        place = builder.gep(matrix.data, [builder.mul(loop.index, INDEX(width))])
        line = [builder.load(vector_at(builder, VECTOR, place, part), align=4) for part in parts]
        for start, totals in zip(starts, sums, strict=True):
            value = load(builder, start, builder.mul(loop.index, INDEX(stride)))
            every = broadcast(builder, VECTOR, value)
            for vector, total in zip(line, totals, strict=True):
                builder.store(multiply_add(builder, every, vector, builder.load(total)), total)
    return [[builder.load(total) for total in totals] for totals in sums]


def _plus_squares(builder: Any, total: Any, vectors: Any) -> Any:
    for vector in vectors:
        total = multiply_add(builder, vector, vector, total)
    return total
