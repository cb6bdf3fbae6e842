"""CSV, TSV and Parquet tables as people save them.

    table = open_table(path, ["arm", "reward", "context"])  # names that mark the header line
    arm, reward, context = (table.require(name) for name in ("arm", "reward", "context"))
    weight = table.find("weight", "w")                      # None if there is neither
    rows = table.read(text=[arm], numbers=[reward], lists=[context])
    rows.text[arm].codes, rows.text[arm].names              # a code per row, a str per code
    rows.numbers[reward], rows.lists[context]               # float64, shapes (n,) and (n, d)
    table.where(7)                                          # "log.csv, line 9", for your own errors

Every value comes back finite and present, or an InputError names its line. Only the number
columns named in `may_be_blank` can hold NaN.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pyarrow as pa

from sim.core import limits
from sim.core.errors import InputError
from sim.inputs.tables.columns import Keys
from sim.inputs.tables.delimited import Delimited, find_layout
from sim.inputs.tables.parquet import Parquet
from sim.inputs.tables.table import Cells, Table

__all__ = ["Cells", "Keys", "Table", "open_table"]


def open_table(path: Path, expected: Iterable[str]) -> Table:
    """The table in a file. A text file's header is the line with most of the `expected` names."""
    if not path.is_file():
        cause = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Name a CSV, TSV or Parquet file.")
    if path.stat().st_size > limits.DATA_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {limits.DATA_FILE_BYTES >> 30} GiB.")
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return Parquet(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is a workbook or a zip. Save the table as CSV, TSV or Parquet.")
    opener = partial(pa.input_stream, str(path))  # this also unpacks .gz, .bz2 and .zst
    return Delimited(str(path), opener, find_layout(str(path), opener, expected))
