"""Tables that a library reads whole: data frames, JSON Lines and workbooks."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.json
from python_calamine import CalamineError, CalamineWorkbook

from sim.core import limits
from sim.core.errors import InputError
from sim.inputs.tables.table import Table

BATCH_ROWS = 1 << 14
# Polars hands text over as views, which few of Arrow's functions take.
VIEWS = {pa.string_view(): pa.string()} | {
    pa.dictionary(index, pa.string_view(), ordered): pa.dictionary(pa.int32(), pa.string())
    for index in (pa.uint8(), pa.uint16(), pa.uint32())
    for ordered in (False, True)
}


class Frame(Table):
    def __init__(self, name: str, frame: object) -> None:
        try:
            table = pa.table(frame)
            table.validate(full=True)  # the JSON parser lets text through that is not UTF-8
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"{name} cannot be read as a table ({error}).") from None
        self.name, self.columns = name, table.column_names
        self.table = table.cast(
            pa.schema((f.name, VIEWS.get(f.type, f.type)) for f in table.schema)
        )

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        for batch in filter(len, self.table.to_batches(BATCH_ROWS)):
            yield [batch[column] for column in columns]


def read_json_lines(path: Path, encoding: str, advice: str) -> Frame:
    limits.require_memory(2 * path.stat().st_size, str(path))
    try:
        with pa.transcoding_input_stream(pa.input_stream(str(path)), encoding, "utf-8") as file:
            return Frame(str(path), pyarrow.json.read_json(file))
    except (pa.ArrowException, OSError, UnicodeError, InputError) as error:
        raise InputError(f"{path} is not JSON Lines, one object a line: {error} {advice}") from None


def sheet_as_csv(path: Path) -> bytes:
    """The one sheet that has cells, a row to a line, so that headers are found as in text."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
    except (CalamineError, OSError):
        raise InputError(f"{path} is cut short, damaged or not a workbook.") from None
    if len(filled := [sheet.name for sheet in sheets if sheet.end]) > 1:
        raise InputError(f"{path} has several sheets: {filled}. Save the table by itself.")
    rows = (map(_text, row) for sheet in sheets for row in sheet.to_python(skip_empty_area=False))
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def _text(cell: object) -> str:
    # Excel holds every number as a float, ids included.
    return (
        repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).replace("\n", " ")
    )
