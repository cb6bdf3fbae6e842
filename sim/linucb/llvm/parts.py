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


def load_first(builder: Any, kind: Any, start: Any, count: Any) -> Any:
    """A vector with the first `count` numbers from `start`, then zeros. It reads no further."""
    lanes = ir.VectorType(INDEX, kind.count)
    mask = builder.icmp_signed(
        "<", lanes(list(range(kind.count))), broadcast(builder, lanes, count)
    )
    terms = [vector_at(builder, kind, start, 0), ir.IntType(32)(8), mask, kind(None)]
    return _call(builder, f"llvm.masked.load.{_name(kind)}.p0", kind, terms)


def multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.{_name(left.type)}", left.type, [left, right, total])


def plus_lanes(builder: Any, total: Any, vector: Any) -> Any:
    name = f"llvm.vector.reduce.fadd.{_name(vector.type)}"
    return _call(builder, name, total.type, [total, vector], fastmath=("reassoc", "nsz"))


def _name(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


def _call(builder: Any, name: str, result: Any, terms: list[Any], **options: Any) -> Any:
    shape = ir.FunctionType(result, [term.type for term in terms])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, shape, name), terms, **options
    )
