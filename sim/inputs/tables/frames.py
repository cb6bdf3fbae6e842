"""Tables that are held whole in memory: data frames and JSON Lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.json

from sim.core import limits
from sim.core.errors import InputError
from sim.inputs.tables.table import Table

BATCH_ROWS = 1 << 14


class Frame(Table):
    def __init__(self, name: str, table: pa.Table) -> None:
        self.name, self.columns, self._table = name, table.column_names, table

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        for batch in filter(len, self._table.to_batches(BATCH_ROWS)):
            yield [batch[column] for column in columns]


def to_arrow(frame: object) -> pa.Table:
    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"This {type(frame).__name__} cannot be read as a table ({error}). "
            "Give a path, an Arrow table, or a pandas or Polars frame."
        ) from None
    return pa.table([_without_views(column) for column in table.columns], table.column_names)


def _without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars hands text over as views, which few of Arrow's functions take."""
    if pa.types.is_dictionary(column.type) and column.type.value_type == pa.string_view():
        return column.cast(pa.dictionary(pa.int32(), pa.string()))
    return column.cast(pa.string()) if column.type == pa.string_view() else column


def read_json_lines(path: Path, encoding: str) -> Frame:
    limits.require_memory(2 * path.stat().st_size, str(path))
    with pa.transcoding_input_stream(pa.input_stream(str(path)), encoding, "utf-8") as file:
        table = pyarrow.json.read_json(file)
    table.validate(full=True)  # the parser lets text through that is not UTF-8
    return Frame(str(path), table)
