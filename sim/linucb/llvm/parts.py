"""Pieces of LLVM code that the loops share."""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
AVX512 = "+avx512f" in _FEATURES
INDEX = ir.IntType(64)


def arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments that are arrays."""
    return [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, values, strict=True)
        if isinstance(kind, types.Array)
    ]


def row_start(builder: Any, matrix: Any, number: Any) -> Any:
    return builder.gep(matrix.data, [builder.mul(number, builder.extract_value(matrix.shape, 1))])


def load(builder: Any, start: Any, offset: Any) -> Any:
    return builder.load(builder.gep(start, [offset]))


def vector_at(builder: Any, kind: Any, start: Any, number: int) -> Any:
    """The address of a vector, which is the `number`th from `start`."""
    return builder.gep(builder.bitcast(start, kind.as_pointer()), [INDEX(number)])


def broadcast(builder: Any, kind: Any, value: Any) -> Any:
    """A vector with this value in every lane."""
    single = builder.insert_element(kind(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), kind.count)(None))


def multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    kind = left.type
    name = f"llvm.fmuladd.v{kind.count}{kind.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 3), name
    )
    return builder.call(function, [left, right, total])
