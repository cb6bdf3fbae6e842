"""Printing and saving a result table."""

import csv
import json
import math
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from sim.core.errors import InputError, without_controls
from storage.files import drafting

if TYPE_CHECKING:
    import pyarrow as pa

SHOWN_ROWS = 200
SUFFIXES = (".csv", ".json", ".parquet")


def show(table: "pa.Table", style: str = "table") -> None:
    """Print to stdout as "table", "csv" or "json"."""
    {"table": _write_text, "csv": _print_csv, "json": _write_json}[style](table, sys.stdout)


def check_output(file: Path, option: str = "--output") -> None:
    """Refuse a file that `save` could not write, before any work is done for it."""
    if file.suffix.lower() not in SUFFIXES:
        raise InputError(f"{option} must end in .csv, .json or .parquet, not {file.name!r}.")
    if file.exists():
        raise InputError(f"{file} already exists. Name a new file.")
    if not file.parent.is_dir():
        raise InputError(f"{file.parent} is not a folder.")


def save(table: "pa.Table", file: Path) -> None:
    check_output(file)
    suffix = file.suffix.lower()
    with drafting(file) as draft:
        if suffix == ".parquet":
            import pyarrow.parquet as pq

            pq.write_table(table, draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as out:
                (write_csv if suffix == ".csv" else _write_json)(table, out)


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _rows(table: "pa.Table") -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(max_chunksize=4096):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _plain(value: Any) -> Any:
    """As JSON can hold it. DuckDB sums integers to decimals, and JSON has no infinity."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


def _write_json(table: "pa.Table", out: TextIO) -> None:
    names: list[str] = []
    for name in table.column_names:
        while name in names:  # a join may repeat a name, and an object cannot
            name += "_1"
        names.append(name)
    out.write("[")
    for number, row in enumerate(_rows(table)):
        record = dict(zip(names, map(_plain, row), strict=True))
        out.write((",\n" if number else "") + json.dumps(record, default=str))
    out.write("]\n")


def _print_csv(table: "pa.Table", out: TextIO) -> None:
    write_csv(table, out, without_controls)  # even a pipe may end in a terminal


def write_csv(table: "pa.Table", out: TextIO, clean: Callable[[str], str] = str) -> None:
    def cell(value: Any) -> Any:
        value = clean(value) if isinstance(value, str) else value
        if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n")):
            return f"'{value}"  # or a spreadsheet would run it as a formula
        return json.dumps(_plain(value), default=str) if isinstance(value, list | dict) else value

    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(cell, table.column_names))
    writer.writerows(map(cell, row) for row in _rows(table))


def _short(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_short, value[:3]))}{', ...' if len(value) > 3 else ''}]"
    value = _plain(value) if isinstance(value, Decimal) else value
    if isinstance(value, float):
        return f"{value:.6g}"
    return "NULL" if value is None else printable(str(value))


def _write_text(table: "pa.Table", out: TextIO) -> None:
    """Aligned columns that are never cut to fit, since a cut number is a wrong one."""
    from rich.cells import cell_len

    rows = list(_rows(table.slice(0, SHOWN_ROWS)))
    columns = []
    for position, name in enumerate(table.column_names):
        values = [row[position] for row in rows]
        cells = [printable(name), *map(_short, values)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        left = any(isinstance(value, str | list) for value in values)
        pads = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append([c + p if left else p + c for c, p in zip(cells, pads, strict=True)])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip(), file=out)
    if len(table) > SHOWN_ROWS:
        print(f"{SHOWN_ROWS} of {len(table):,} rows. --format csv prints them all.", file=out)
