"""Finding the few flags that are set among many."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sim.linucb.llvm.parts import INDEX, arrays

WORD = 64
BYTES = ir.VectorType(ir.IntType(8), WORD)


@intrinsic  # type: ignore[untyped-decorator]
def list_set(_typing: Any, flags: Any, out: Any) -> Any:
    """Write the places of the set flags to `out`, and count them. Flags come in whole WORDs."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags, out = arrays(context, builder, signature, values)
        count, bits = (
            cgutils.alloca_once_value(builder, INDEX(0)),
            cgutils.alloca_once(builder, INDEX),
        )
        with cgutils.for_range_slice(builder, INDEX(0), flags.nitems, INDEX(WORD)) as (first, _):
            word = builder.bitcast(builder.gep(flags.data, [first]), BYTES.as_pointer())
            is_set = builder.icmp_unsigned("!=", builder.load(word, align=1), BYTES(None))
            builder.store(builder.bitcast(is_set, INDEX), bits)
            before = builder.load(count)
            after = builder.add(before, builder.ctpop(builder.load(bits)))
            with cgutils.for_range(builder, after, before) as loop:
                left = builder.load(bits)
                place = builder.add(first, builder.cttz(left, cgutils.true_bit))
                builder.store(place, builder.gep(out.data, [loop.index]))
                builder.store(builder.and_(left, builder.sub(left, INDEX(1))), bits)
            builder.store(after, count)
        return builder.load(count)

    return types.int64(flags, out), generate
