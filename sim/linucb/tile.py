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


@intrinsic  # type: ignore[untyped-decorator]
def multiply(_typing: Any, rows: Any, picks: Any, panel: Any, depth: Any, out: Any) -> Any:
    """out[i] = rows[picks[i], :depth] @ panel[:depth], for i below ROWS. Nothing is checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, picks, panel, out = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 1, 2, 4)
        )
        vector = ir.VectorType(ir.FloatType(), LANES)
        index, first_lane = ir.IntType(64), ir.IntType(32)(0)
        spread = ir.VectorType(ir.IntType(32), LANES)(None)
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
        )

        def line(array: Any, number: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [number])

        width = builder.extract_value(rows.shape, 1)
        picked = [builder.load(builder.gep(picks.data, [index(i)])) for i in range(ROWS)]
        starts = [builder.gep(rows.data, [builder.mul(row, width)]) for row in picked]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in starts]
        with cgutils.for_range(builder, values[3]) as loop:
            column = builder.load(line(panel, loop.index), align=4)
            for start, total in zip(starts, sums, strict=True):
                value = builder.load(builder.gep(start, [loop.index]))
                single = builder.insert_element(vector(None), value, first_lane)
                every = builder.shuffle_vector(single, single, spread)
                builder.store(builder.call(fused, [every, column, builder.load(total)]), total)
        for i, total in enumerate(sums):
            builder.store(builder.load(total), line(out, index(i)), align=4)

    return types.void(rows, picks, panel, types.int64, out), generate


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
