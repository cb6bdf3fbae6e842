"""The innermost float32 product: a few rows against a panel of 16 columns, held in registers.

numba cannot be made to keep a tile of sums in vector registers, so this one loop is built with
llvmlite. The vectors are generic: LLVM maps them to whatever the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sim.arrays import Floats, Singles
from sim.linucb.compiled import kernel

LANES = 16
# As many rows as leave the processor a few spare registers.
ROWS = 8 if binding.get_host_cpu_features().get("avx512f") else 6
VECTOR = ir.VectorType(ir.FloatType(), LANES)
INDEX = ir.IntType(64)


@intrinsic  # type: ignore[untyped-decorator]
def multiply(_typing: Any, rows: Any, picks: Any, panel: Any, depth: Any, out: Any) -> Any:
    """out[i] = rows[picks[i], :depth] @ panel[:depth], for i below ROWS. Nothing is checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        products, out = _products(context, builder, signature, values)
        for i, product in enumerate(products):
            builder.store(product, _line(builder, out, INDEX(i)), align=4)

    return types.void(rows, picks, panel, types.int64, out), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_squares(_typing: Any, rows: Any, picks: Any, panel: Any, depth: Any, out: Any) -> Any:
    """As `multiply`, but adds each product's squared length to out[i]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        products, out = _products(context, builder, signature, values)
        shape = ir.FunctionType(ir.FloatType(), [ir.FloatType(), VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        add_lanes = cgutils.get_or_insert_function(builder.module, shape, name)
        for i, product in enumerate(products):
            total = builder.gep(out.data, [INDEX(i)])
            terms = [builder.load(total), builder.fmul(product, product)]
            builder.store(builder.call(add_lanes, terms, fastmath=("reassoc",)), total)

    return types.void(rows, picks, panel, types.int64, out), generate


def _products(context: Any, builder: Any, signature: Any, values: Any) -> tuple[list[Any], Any]:
    rows, picks, panel, out = (
        context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 1, 2, 4)
    )
    first_lane = ir.VectorType(ir.IntType(32), LANES)(None)
    fused = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(VECTOR, [VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32"
    )
    width = builder.extract_value(rows.shape, 1)
    picked = [builder.load(builder.gep(picks.data, [INDEX(i)])) for i in range(ROWS)]
    starts = [builder.gep(rows.data, [builder.mul(row, width)]) for row in picked]
    sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in starts]
    with cgutils.for_range(builder, values[3]) as loop:
        column = builder.load(_line(builder, panel, loop.index), align=4)
        for start, total in zip(starts, sums, strict=True):
            value = builder.load(builder.gep(start, [loop.index]))
            single = builder.insert_element(VECTOR(None), value, ir.IntType(32)(0))
            every = builder.shuffle_vector(single, single, first_lane)
            builder.store(builder.call(fused, [every, column, builder.load(total)]), total)
    return [builder.load(total) for total in sums], out


def _line(builder: Any, array: Any, number: Any) -> Any:
    return builder.gep(builder.bitcast(array.data, VECTOR.as_pointer()), [number])


@kernel
def lay_out(contexts: Floats) -> tuple[Singles, Singles, Floats]:
    """The contexts' directions as float32 rows and as panels, and the contexts' lengths."""
    count, dim = contexts.shape
    rows = np.empty((count, dim), np.float32)
    panels = np.zeros(((count + LANES - 1) // LANES, dim, LANES), np.float32)
    length = np.empty(count)
    for visit in range(count):
        total = 0.0
        for k in range(dim):
            total += contexts[visit, k] ** 2
        length[visit] = np.sqrt(total)
        scale = 1.0 / length[visit] if total > 0 else 0.0
        for k in range(dim):
            rows[visit, k] = contexts[visit, k] * scale
            panels[visit // LANES, k, visit % LANES] = rows[visit, k]
    return rows, panels, length


@kernel
def rounding(dim: int) -> float:
    """A float32 product of unit vectors, their conversion included, errs by less than this."""
    return (dim + 16) * 2.0**-24
