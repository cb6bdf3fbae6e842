"""Tables as people save them: delimited text, Parquet, workbooks, JSON Lines and data frames.

    table = open_table(path, ["arm", "reward", "context"])  # names that mark the header line
    arm, reward, context = (table.require(name) for name in ("arm", "reward", "context"))
    weight = table.find("weight", "w")                      # None if there is neither
    rows = table.read(text=[arm], numbers=[reward], lists=[context])
    rows.text[arm].codes, rows.text[arm].names              # a code per row, a str per code
    rows.numbers[reward], rows.lists[context]               # float64, shapes (n,) and (n, d)
    table.where(7)                                          # "log.csv, line 9", for your own errors

Every value comes back finite and present, or an InputError names its line. Only the
columns named in `may_be_blank` can hold NaN or "".
"""

import io
from collections.abc import Iterable
from functools import partial
from os import PathLike
from pathlib import Path

import pyarrow as pa

from sim.core import limits
from sim.core.errors import InputError
from sim.inputs.settings import TableSettings, spelled
from sim.inputs.tables.columns import Keys
from sim.inputs.tables.delimited import Delimited
from sim.inputs.tables.frames import Frame, read_json_lines, sheet_as_csv
from sim.inputs.tables.parquet import Parquet
from sim.inputs.tables.table import Cells, Table
from sim.inputs.tables.text_file import TextFile
from storage.files import user_path

__all__ = ["Cells", "Keys", "Table", "open_table"]

FORMATS = "CSV, TSV, Parquet, .xlsx or JSON Lines (.jsonl)"
UNSUPPORTED = (".json", ".xml", ".html", ".pdf", ".pkl", ".zip")


def open_table(
    source: object, expected: Iterable[str], settings: TableSettings | None = None, prefix: str = ""
) -> Table:
    """The table in a file or a data frame. A header is the line with most `expected` names.

    Messages put `prefix` before the name of a setting: "world.", say, or "--".
    """
    settings = settings or TableSettings()
    if isinstance(source, str | PathLike):
        table = _open_file(user_path(source), expected, settings, prefix)
    else:
        table = Frame(f"The {type(source).__name__}", source)
    if settings.columns and not isinstance(table, Delimited):
        raise InputError(f"{table.name} names its columns. Drop {spelled('columns', prefix)}.")
    table.prefix = prefix
    return table


def _open_file(path: Path, expected: Iterable[str], settings: TableSettings, prefix: str) -> Table:
    if not path.is_file():
        cause = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Name a {FORMATS} file.")
    if path.stat().st_size > limits.DATA_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {limits.DATA_FILE_BYTES >> 30} GiB.")
    opener = partial(pa.input_stream, str(path))  # this also unpacks .gz, .bz2 and .zst
    file = TextFile(str(path), opener, settings.encoding, prefix)
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    advice = f"For text that is not UTF-8, set {spelled('encoding', prefix)}."
    with file.open() as text:
        start = bytes(text.buffer.read(256))
    if start.startswith(b"PAR1"):
        return Parquet(path)
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls"):
        file = TextFile(str(path), partial(io.BytesIO, sheet_as_csv(path)))
    elif suffixes & {".jsonl", ".ndjson"} or (".json" in suffixes and start.startswith(b"{")):
        return read_json_lines(path, settings.encoding, advice)
    elif path.suffix.lower() in UNSUPPORTED or (
        start.count(0) > 1 and settings.encoding == "utf-8"
    ):
        raise InputError(f"{path} is in an unsupported format. Save it as {FORMATS}. {advice}")
    return Delimited(file, file.find_layout(expected, settings.columns))
