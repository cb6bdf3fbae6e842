"""Tables in Excel workbooks."""

import csv
import io
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from sim.core.errors import InputError


def sheet_as_csv(path: Path) -> bytes:
    """The one sheet that has cells, a row to a line, so that headers are found as in text."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            every = (
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            )
            sheets = [sheet for sheet in every if sheet.end]
    except (CalamineError, OSError):
        raise InputError(f"{path} is cut short, damaged or not a workbook.") from None
    if len(sheets) > 1:
        names = ", ".join(repr(sheet.name) for sheet in sheets)
        raise InputError(f"{path} has several sheets: {names}. Save the table in a file by itself.")
    text = io.StringIO()
    for sheet in sheets:
        csv.writer(text).writerows(map(_text, row) for row in sheet.to_python(False))
    return text.getvalue().encode()


def _text(cell: object) -> str:
    # Excel holds every number as a float, ids included.
    text = repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
    return " ".join(text.splitlines())
