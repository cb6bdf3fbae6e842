"""A data frame in place of a scenario's file. It is saved, so that its runs can be repeated."""

import hashlib
from pathlib import Path
from typing import Protocol, runtime_checkable

from sim.core.cache import cache_entry
from sim.core.errors import InputError
from storage.files import drafting


@runtime_checkable
class DataFrame(Protocol):
    """What Arrow tables and pandas and Polars frames have in common."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def stored_frame(frame: DataFrame) -> Path:
    """A Parquet file in the cache, named by its content."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from sim.inputs.tables.frames import Frame

    buffer = pa.BufferOutputStream()
    try:
        pq.write_table(Frame(f"The {type(frame).__name__}", frame).table, buffer)
    except pa.ArrowException as error:
        raise InputError(f"This {type(frame).__name__} cannot be saved ({error}).") from None
    content = buffer.getvalue()
    path = cache_entry("tables", f"table-{hashlib.sha256(content).hexdigest()[:16]}.parquet")
    with drafting(path) as draft:
        draft.write_bytes(content)
    return path
