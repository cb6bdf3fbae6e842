"""Turning logged batches into one Parquet file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from storage.files import replacing
from storage.schemas import TABLES

Batch = tuple[int, Mapping[str, Any]]
VECTOR = pa.large_list(pa.field("element", pa.float64(), nullable=False))


def write_table(file: Path, table: str, run_id: str, batches: Sequence[Batch]) -> None:
    columns = {"run_id": _text([(sum(size for size, _ in batches), run_id)])}
    for name, kind in TABLES[table].items():
        parts = [(size, values.get(name)) for size, values in batches]
        columns[name] = BUILDERS[kind](parts)
    kinds = {"run_id": "VARCHAR", **TABLES[table]}
    file.parent.mkdir(exist_ok=True)
    with replacing(file) as draft:
        # Doubles do not compress, and trying would take most of the time.
        pq.write_table(
            pa.Table.from_arrays(list(columns.values()), list(columns)),
            draft,
            compression="none",
            use_dictionary=[name for name in kinds if kinds[name] in ("VARCHAR", "BIGINT")],
            write_statistics=[name for name in kinds if kinds[name] in ("VARCHAR", "BIGINT")],
            write_batch_size=65_536,
            store_schema=False,
        )


# Arrays are built from buffers because pa.array() imports pandas wherever that is installed.
Parts = Sequence[tuple[int, Any]]


def _array(kind: Any, valid: Any, *buffers: Any, children: Any = None) -> Any:
    bitmap = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = [bitmap, *map(pa.py_buffer, buffers)]
    return pa.Array.from_buffers(kind, len(valid), data, children=children)


def _numbers(parts: Parts) -> Any:
    """As doubles, which hold every count exactly. None and NaN mean NULL."""
    numbers, start = np.empty(sum(size for size, _ in parts)), 0
    for size, values in parts:
        numbers[start : start + size] = values
        start += size
    return numbers


def _real(parts: Parts) -> Any:
    numbers = _numbers(parts)
    return _array(pa.float64(), ~np.isnan(numbers), numbers)


def _whole(parts: Parts) -> Any:
    numbers = _numbers(parts)
    return _array(pa.int64(), ~np.isnan(numbers), np.nan_to_num(numbers).astype(np.int64))


def _flag(parts: Parts) -> Any:
    numbers = _numbers(parts)
    return _array(pa.bool_(), ~np.isnan(numbers), np.packbits(numbers == 1, bitorder="little"))


def _offsets(sizes: Any) -> Any:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def _text(parts: Parts) -> Any:
    texts, repeats = [], []
    for size, values in parts:
        single = values is None or isinstance(values, str)
        texts += [values] if single else list(values)
        repeats += [size] if single else [1] * size
    encoded = [(text or "").encode(errors="replace") for text in texts]
    valid = np.repeat([text is not None for text in texts], repeats)
    offsets = _offsets(np.repeat([len(text) for text in encoded], repeats))
    data = b"".join(text * count for text, count in zip(encoded, repeats, strict=True))
    return _array(pa.large_string(), valid, offsets, data)


def _vector(parts: Parts) -> Any:
    chunks = []
    for size, values in parts:
        flat = np.empty(0) if values is None else np.ascontiguousarray(values, np.float64).ravel()
        items = pa.Array.from_buffers(pa.float64(), len(flat), [None, pa.py_buffer(flat)])
        offsets = np.arange(size + 1, dtype=np.int64) * (len(flat) // size)
        chunks.append(_array(VECTOR, np.full(size, values is not None), offsets, children=[items]))
    return pa.chunked_array(chunks)


BUILDERS = {
    "BIGINT": _whole,
    "DOUBLE": _real,
    "BOOLEAN": _flag,
    "VARCHAR": _text,
    "DOUBLE[]": _vector,
}
