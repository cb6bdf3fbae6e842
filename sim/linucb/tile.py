"""The innermost float32 products, with a tile of sums held in vector registers.

numba cannot be made to keep such a tile in registers, so this one loop is built with llvmlite.
The vectors are generic: LLVM maps them to whatever the processor has. Nothing is checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from sim.core.arrays import Floats, Singles
from sim.core.jit import borrowed, kernel
from sim.linucb.factor import dot

LANES = 16
"""A factor's rows in one panel."""
# A tile is QUAD rows by a sheet of WIDE visits, or ROWS visits by a panel. Either leaves the
# processor a few spare registers.
QUAD = 4
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
SPAN, WIDE, ROWS = (16, 64, 8) if "+avx512f" in _FEATURES else (8, 24, 6)
VECTOR = ir.VectorType(ir.FloatType(), SPAN)
INDEX = ir.IntType(64)


@intrinsic  # type: ignore[untyped-decorator]
def multiply(_typing: Any, rows: Any, picks: Any, sheet: Any, out: Any, column: Any) -> Any:
    """out[i, column : column + WIDE] = rows[picks[i]] @ sheet, for whole QUADs of picks."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, picks, sheet, out = _arrays(context, builder, signature, values)
        count, depth = builder.extract_value(picks.shape, 0), builder.extract_value(rows.shape, 1)
        with cgutils.for_range_slice(builder, INDEX(0), count, INDEX(QUAD)) as (first, _):
            places = [builder.add(first, INDEX(i)) for i in range(QUAD)]
            starts = [_row(builder, rows, _load(builder, picks.data, place)) for place in places]
            products = _tile(builder, starts, 1, sheet, WIDE, depth)
            for place, product in zip(places, products, strict=True):
                target = builder.gep(_row(builder, out, place), [values[4]])
                for part, vector in enumerate(product):
                    builder.store(vector, _vector(builder, target, part), align=4)

    return types.void(rows, picks, sheet, out, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_quad_squares(_typing: Any, panel: Any, sheet: Any, out: Any, lane: Any, depth: Any) -> Any:
    """Add to out[:WIDE] each visit's squared products with QUAD rows of a panel, from `lane` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        panel, sheet, out = _arrays(context, builder, signature, values)
        starts = [builder.gep(panel.data, [builder.add(values[3], INDEX(i))]) for i in range(QUAD)]
        products = _tile(builder, starts, LANES, sheet, WIDE, values[4])
        for part, vectors in enumerate(zip(*products, strict=True)):
            target = _vector(builder, out.data, part)
            total = _plus_squares(builder, builder.load(target, align=4), vectors)
            builder.store(total, target, align=4)

    return types.void(panel, sheet, out, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_squares(_typing: Any, rows: Any, picks: Any, panel: Any, out: Any, depth: Any) -> Any:
    """Add to out[p] the squared length of rows[p] @ panel, for the first ROWS picks p."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, picks, panel, out = _arrays(context, builder, signature, values)
        picked = [_load(builder, picks.data, INDEX(i)) for i in range(ROWS)]
        starts = [_row(builder, rows, pick) for pick in picked]
        products = _tile(builder, starts, 1, panel, LANES, values[4])
        shape = ir.FunctionType(ir.FloatType(), [ir.FloatType(), VECTOR])
        name = f"llvm.vector.reduce.fadd.v{SPAN}f32"
        add_lanes = cgutils.get_or_insert_function(builder.module, shape, name)
        for pick, product in zip(picked, products, strict=True):
            total = builder.gep(out.data, [pick])
            terms = [builder.load(total), _plus_squares(builder, VECTOR(None), product)]
            builder.store(builder.call(add_lanes, terms, fastmath=("reassoc",)), total)

    return types.void(rows, picks, panel, out, types.int64), generate


def _tile(
    builder: Any, starts: list[Any], stride: int, matrix: Any, width: int, depth: Any
) -> list[list[Any]]:
    """Each start's first `depth` numbers, `stride` apart, times a matrix of `width` columns."""
    parts, first_lane = range(width // SPAN), ir.VectorType(ir.IntType(32), SPAN)(None)
    sums = [[cgutils.alloca_once_value(builder, VECTOR(None)) for _ in parts] for _ in starts]
    with cgutils.for_range(builder, depth) as loop:
        place = builder.gep(matrix.data, [builder.mul(loop.index, INDEX(width))])
        line = [builder.load(_vector(builder, place, part), align=4) for part in parts]
        for start, totals in zip(starts, sums, strict=True):
            value = _load(builder, start, builder.mul(loop.index, INDEX(stride)))
            single = builder.insert_element(VECTOR(None), value, ir.IntType(32)(0))
            every = builder.shuffle_vector(single, single, first_lane)
            for vector, total in zip(line, totals, strict=True):
                builder.store(_fused(builder, every, vector, builder.load(total)), total)
    return [[builder.load(total) for total in totals] for totals in sums]


def _plus_squares(builder: Any, total: Any, vectors: Any) -> Any:
    for vector in vectors:
        total = _fused(builder, vector, vector, total)
    return total


def _fused(builder: Any, *terms: Any) -> Any:
    shape, name = ir.FunctionType(VECTOR, [VECTOR] * 3), f"llvm.fmuladd.v{SPAN}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), terms)


def _vector(builder: Any, start: Any, number: int) -> Any:
    return builder.gep(builder.bitcast(start, VECTOR.as_pointer()), [INDEX(number)])


def _arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, values, strict=True)
        if isinstance(kind, types.Array)
    ]


def _row(builder: Any, matrix: Any, number: Any) -> Any:
    return builder.gep(matrix.data, [builder.mul(number, builder.extract_value(matrix.shape, 1))])


def _load(builder: Any, start: Any, offset: Any) -> Any:
    return builder.load(builder.gep(start, [offset]))


@kernel
def aligned_zeros(size: int) -> Singles:
    """They start on a cache line, since a vector that lies across two takes two loads."""
    spare = np.zeros(size + 16, np.float32)
    start = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[start : start + size]


@kernel
def lay_out(contexts: Floats) -> tuple[Singles, Singles, Floats]:
    """The contexts' directions as float32 rows and as sheets, and the contexts' lengths.

    Zeros fill up the last sheet, and the last row is always zeros, to fill up tiles.
    """
    contexts = borrowed(contexts)
    count, dim = contexts.shape
    padded = -(-count // WIDE) * WIDE
    rows, length = np.zeros((padded + 1, dim), np.float32), np.empty(count)
    for visit in range(count):
        length[visit] = np.sqrt(dot(contexts[visit], contexts[visit], dim))
        scale = 1.0 / length[visit] if length[visit] > 0 else 0.0
        for k in range(dim):
            rows[visit, k] = contexts[visit, k] * scale
    sheets = aligned_zeros(padded * dim).reshape((padded // WIDE, dim, WIDE))
    for sheet in range(len(sheets)):
        for k in range(dim):
            for lane in range(WIDE):
                sheets[sheet, k, lane] = rows[np.uint64(sheet * WIDE + lane), k]
    return rows, sheets, length


@kernel
def rounding(dim: int) -> float:
    """A float32 product of unit vectors, their conversion included, errs by less than this."""
    return (dim + 16) * 2.0**-24
