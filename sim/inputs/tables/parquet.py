"""Tables in Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sim.core import limits
from sim.core.errors import InputError
from sim.inputs.tables.table import Table

BATCH_CELLS = 1 << 20


class Parquet(Table):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        with self._open() as file:
            self.columns = file.schema_arrow.names

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        with self._open() as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = (group.column(index) for group in groups for index in range(group.num_columns))
            cells = sum(
                chunk.num_values
                for chunk in chunks
                if {chunk.path_in_schema, chunk.path_in_schema.partition(".")[0]} & set(columns)
            )
            limits.require_memory(8 * cells, self.name)
            rows = max(1, BATCH_CELLS * file.metadata.num_rows // max(cells, 1))
            for batch in file.iter_batches(rows, columns=list(dict.fromkeys(columns))):
                if len(batch):
                    yield [batch[column] for column in columns]

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Buffered reads keep one huge row group from being held whole.
            with (
                pa.OSFile(self.name) as source,
                pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False) as file,
            ):
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(
                f"{self.name} is a cut short or damaged Parquet file ({error})"
            ) from None
