"""Turning a column's cells, batch by batch, into ids, numbers or vectors."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.core.arrays import Floats

BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
MAYBE_GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


@dataclass
class BadCell(Exception):
    row: int
    problem: str


@dataclass(frozen=True)
class Keys:
    """A text column: row i holds names[codes[i]]. Names are in order of first appearance."""

    codes: NDArray[np.int32]
    names: list[str]


class Column(Protocol):
    def add(self, cells: pa.Array, start: int) -> None:
        """Take the cells of the rows from `start` on, or raise BadCell."""


class Text:
    def __init__(self, may_be_blank: bool = False) -> None:
        self._may_be_blank = may_be_blank
        self._chunks: list[pa.Array] = []

    def add(self, cells: pa.Array, start: int) -> None:
        if pa.types.is_floating(cells.type):
            cells = pc.if_else(pc.is_nan(cells), None, cells)
        cells = _trimmed(cells, start)
        if not self._may_be_blank and (row := _first(pc.equal(cells, ""))) is not None:
            raise BadCell(start + row, "is blank")
        self._chunks.append(cells.dictionary_encode())

    def result(self) -> Keys:
        column = pa.chunked_array(self._chunks).unify_dictionaries()
        self._chunks.clear()
        codes = np.concatenate([chunk.indices.to_numpy() for chunk in column.chunks])
        return Keys(codes, column.chunk(0).dictionary.to_pylist())


class Numbers:
    """A column may use decimal points or decimal commas, but not both."""

    def __init__(self, may_be_blank: bool, points_may_group: bool) -> None:
        self._may_be_blank = may_be_blank
        self._values = bytearray()  # grows in place, where joining arrays would need twice the room
        self._first_use: dict[str, tuple[int, str]] = {}
        self._decimal_marks = set() if points_may_group else {"."}

    def add(self, cells: pa.Array, start: int) -> None:
        values = _floats(cells) if _is_numeric(cells.type) else self._parse(cells, start)
        bad = np.isinf(values) if self._may_be_blank else ~np.isfinite(values)
        if bad.any():
            row = int(bad.argmax())
            raise BadCell(
                start + row, "is infinite" if np.isinf(values[row]) else "is blank or NaN"
            )
        self._values += values.data

    def check_notation(self) -> None:
        if len(self._first_use) == 2:
            (_, earlier), (row, later) = sorted(self._first_use.values())
            raise BadCell(row, f"mixes points and commas: {later!r} here, {earlier!r} above")
        for mark, (row, cell) in self._first_use.items():
            if mark not in self._decimal_marks:
                raise BadCell(
                    row,
                    f"is {cell!r}, where {mark!r} may mark decimals or thousands. Save the column "
                    "without thousands separators, or with other than three decimals",
                )

    def take(self) -> Floats:
        """The values that were added since the last call."""
        values, self._values = self._values, bytearray()
        return np.frombuffer(values)

    def _parse(self, cells: pa.Array, start: int) -> Floats:
        if cells.type == pa.string() and "." in self._decimal_marks and "." in self._first_use:
            with suppress(pa.ArrowInvalid):  # Arrow alone is ten times as fast, on plain numbers
                return _floats(cells)
        cells = _trimmed(cells, start)
        # Ratings take few distinct values, so each spelling is parsed once.
        encoded = cells.dictionary_encode()
        codes = encoded.indices.to_numpy()
        spellings = pc.replace_substring(encoded.dictionary, "\N{MINUS SIGN}", "-")
        for word, digit in (("true", "1"), ("false", "0")):
            spellings = pc.replace_substring_regex(spellings, f"(?i)^{word}$", digit)

        def first_cell(spelling: int) -> tuple[int, str]:
            row = int((codes == spelling).argmax())
            return start + row, cells[row].as_py()[:40]

        blank = pc.is_in(pc.ascii_lower(spellings), pa.array(BLANKS))
        spellings = pc.if_else(blank, None, spellings)
        if (wrong := _first(pc.invert(pc.match_substring_regex(spellings, NUMBER)))) is not None:
            row, cell = first_cell(wrong)
            raise BadCell(row, f"is {cell!r}, which is not a plain number")
        for mark in ".,":
            marked = pc.match_substring(spellings, mark)
            if (spelling := _first(marked)) is None:
                continue
            self._first_use.setdefault(mark, first_cell(spelling))
            if mark not in self._decimal_marks:
                unclear = pc.match_substring_regex(spellings.filter(marked), MAYBE_GROUPED)
                if not pc.all(unclear).as_py():
                    self._decimal_marks.add(mark)
        values: Floats = _floats(pc.replace_substring(spellings, ",", "."))[codes]
        return values


class Lists:
    """Vectors of one length: Parquet lists, or text such as "[0.1, 0.2]" or "[0.1 0.2]"."""

    def __init__(self) -> None:
        self._values = bytearray()
        self._width = 0

    def add(self, cells: pa.Array, start: int) -> None:
        if not isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
            cells = _split(_trimmed(cells, start), start)
        widths = pc.list_value_length(cells).fill_null(0).to_numpy()
        self._width = self._width or int(widths[0])
        if (bad := (widths != self._width) | (widths == 0)).any():
            row = int(bad.argmax())
            problem = f"has {widths[row]} values where the first row has {self._width}"
            raise BadCell(start + row, problem if widths[row] else "is blank")
        try:
            values = self._numbers(cells.flatten())
        except BadCell as cell:
            place = f"value {cell.row % self._width + 1} {cell.problem}"
            raise BadCell(start + cell.row // self._width, place) from None
        self._values += values.data

    def result(self) -> Floats:
        return np.frombuffer(self._values).reshape(-1, self._width)

    @staticmethod
    def _numbers(cells: pa.Array) -> Floats:
        try:
            values = _floats(cells if _is_numeric(cells.type) else _trimmed(cells, 0))
            if np.isfinite(values).all():
                return values
        except pa.ArrowInvalid:
            pass  # the careful parser names the cell
        careful = Numbers(may_be_blank=False, points_may_group=False)
        careful.add(cells, 0)
        return careful.take()


def _split(cells: pa.Array, start: int) -> pa.Array:
    unclear = pc.and_(pc.match_substring(cells, ", "), pc.match_substring_regex(cells, r"\d,\d"))
    if (row := _first(unclear)) is not None:
        raise BadCell(start + row, "seems to use decimal commas. Write lists as [0.1, 0.2]")
    unclosed = pc.match_substring_regex(cells, r"^[\[({][^\])}]*$")
    if (row := _first(unclosed)) is not None:
        raise BadCell(start + row, "has no closing bracket")
    cells = pc.utf8_trim(cells, "[](){} \t\r\n")
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    has_commas = pc.match_substring(cells, ",")
    if pc.all(has_commas).as_py():
        return pc.split_pattern(cells, ",")
    return pc.if_else(has_commas, pc.split_pattern(cells, ","), pc.utf8_split_whitespace(cells))


def _is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(kind) for test in tests)


def _floats(cells: pa.Array) -> Floats:
    values: Floats = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return values


def _trimmed(cells: pa.Array, start: int) -> pa.Array:
    try:
        return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise BadCell(start, f"holds {cells.type}, which is neither text nor a number") from None


def _first(flags: pa.Array) -> int | None:
    return int(pc.index(flags, True).as_py()) if flags.true_count else None
