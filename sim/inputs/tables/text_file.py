"""A text file's encoding, separator and header."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

from sim.core.errors import InputError
from sim.inputs.settings import spelled
from sim.inputs.tables.table import plain

DELIMITERS = ("::", "\t", ";", "|", ",", " ")
HEADER_WITHIN_LINES = 100

Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: Sequence[str]
    lines_above_rows: int = 0


def single(delimiter: str) -> str:
    """The parsers take one character as the delimiter, so a control character stands for `::`."""
    return "\x1f" if delimiter == "::" else delimiter


@dataclass(frozen=True)
class TextFile:
    name: str
    opener: Opener
    encoding: str = "utf-8"
    prefix: str = ""

    @contextmanager
    def open(self) -> Iterator[io.TextIOWrapper]:
        codec = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        try:
            with io.TextIOWrapper(self.opener(), codec, "surrogateescape", newline="") as file:
                yield file
        except (OSError, UnicodeError) as error:
            raise InputError(f"{self.name} cannot be read: {error}") from None

    def require_decoded(self, number: int, line: str) -> None:
        try:
            line.encode()
        except UnicodeEncodeError:
            raise InputError(
                f"{self.name}, line {number}: this is not {self.encoding.upper()} text. Set "
                f'{spelled("encoding", self.prefix)} to the encoding it has, such as "cp1252".'
            ) from None

    def find_layout(self, expected: Iterable[str], columns: Sequence[str] | None = None) -> Layout:
        """The first line that has most of the expected names, unless `columns` stand in for it."""
        with self.open() as file:
            lines = list(islice(file, HEADER_WITHIN_LINES))
        layouts = []
        for number, line in enumerate(lines, 1):
            self.require_decoded(number, line)
            below = next(filter(str.strip, lines[number:]), line)
            for delimiter in DELIMITERS:
                cells = _cells(line, delimiter)
                # Spaces also separate the words of a title, which the next line does not match.
                if any(cells) and (delimiter != " " or len(cells) == len(_cells(below, " "))):
                    layouts.append(Layout(delimiter, cells, number))
        if not layouts:
            raise InputError(f"{self.name} is empty.")
        if columns:
            # A quote that is left in a cell shows that the line was split in the wrong places.
            for layout in sorted(layouts, key=lambda layout: '"' in "".join(layout.columns)):
                first = layout.lines_above_rows == layouts[0].lines_above_rows
                if first and (spare := len(layout.columns) - len(columns)) >= 0:
                    return Layout(layout.delimiter, [*columns, *[""] * spare])
            raise InputError(
                f"{self.name} starts with fewer than the {len(columns)} columns named."
            )
        wanted = set(map(plain, expected))

        def fit(layout: Layout) -> tuple[int, bool, bool, int, int]:
            named = sum(map(bool, layout.columns))
            known = len(wanted.intersection(map(plain, layout.columns)))
            known *= named > 1 or len(wanted) == 1
            return known, named > 1, layout.delimiter != " ", -layout.lines_above_rows, named

        return max(layouts, key=fit)


def _cells(line: str, delimiter: str) -> list[str]:
    line = line[: csv.field_size_limit() - 1].strip(" \r\n").replace(delimiter, single(delimiter))
    cells = next(csv.reader([line], delimiter=single(delimiter), skipinitialspace=True))
    return [cell.strip() for cell in cells]
