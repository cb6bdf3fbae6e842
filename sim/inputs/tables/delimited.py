"""Tables in delimited text.

Python's csv module defines what a file means, and knows the line of every row. Arrow reads the
same rows many times faster, for as long as the file is regular.
"""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sim.core.errors import InputError
from sim.inputs.tables.table import Table, plain

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 100
BLOCK_CHARACTERS = 8 << 20
BATCH_ROWS = 10_000

Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: Sequence[str]
    lines_above_rows: int = 0


def find_layout(name: str, opener: Opener, expected: Iterable[str]) -> Layout:
    """Of the first lines under each delimiter, the first that has most of the expected names."""
    wanted = set(map(plain, expected))
    with _text(name, opener) as file:
        lines = list(islice(file, HEADER_WITHIN_LINES))
    layouts = []
    for number, line in enumerate(lines, 1):
        _require_utf8(name, number, line)
        for delimiter in DELIMITERS:
            header = line[: csv.field_size_limit() - 1]
            cells = next(csv.reader([header], delimiter=delimiter, skipinitialspace=True))
            if any(columns := [cell.strip() for cell in cells]):
                layouts.append(Layout(delimiter, columns, number))
    if not layouts:
        raise InputError(f"{name} is empty.")

    def fit(layout: Layout) -> tuple[int, bool, int, int]:
        known = len(wanted.intersection(map(plain, layout.columns)))
        named = sum(map(bool, layout.columns))
        return known * (named > 1 or len(wanted) == 1), named > 1, -layout.lines_above_rows, named

    return max(layouts, key=fit)


class Delimited(Table):
    def __init__(self, name: str, opener: Opener, layout: Layout) -> None:
        self.name = name
        self.columns = layout.columns
        self.points_may_group = layout.delimiter == ";"
        self._opener = opener
        self._layout = layout

    def where(self, row: int) -> str:
        line, _ = next(islice(self._records(), row, None))
        return f"{self.name}, line {line}"

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        places = [self.columns.index(column) for column in columns]
        done = 0
        with self._body() as file:
            while block := file.read(BLOCK_CHARACTERS) + file.readline():
                if (regular := self._parse_regular(block)) is None:
                    break
                if len(regular):
                    yield [regular.column(place).combine_chunks() for place in places]
                done += len(regular)
            else:
                return
        rest = islice(self._records(), done, None)
        while records := list(islice(rest, BATCH_ROWS)):
            yield [pa.array([cells[place] for _, cells in records]) for place in places]

    def _parse_regular(self, block: str) -> pa.Table | None:
        """None if the block has ragged rows, or quotes that Arrow might read another way."""
        names = [str(place) for place in range(len(self.columns))]
        try:
            content = f"\n{block}\n".encode()  # whole lines, and no byte-order mark to drop
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(content), use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=self._layout.delimiter),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except (pa.ArrowInvalid, UnicodeEncodeError):
            return None
        if '"' in block and any(
            pc.any(pc.match_substring_regex(cells, r'[\r\n]|^ +"')).as_py()
            for cells in table.columns
        ):
            return None
        filled = pa.scalar(False)
        for cells in table.columns:
            filled = pc.or_(filled, pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
            if pc.all(filled).as_py():
                return table
        return table.filter(filled)

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The first line and the cells of each row that is not empty."""
        width, delimiter = len(self.columns), self._layout.delimiter
        needed = max(place for place, column in enumerate(self.columns, 1) if column)
        line = self._layout.lines_above_rows + 1
        taken: list[str] = []

        def lines(file: IO[str]) -> Iterator[str]:
            for text in file:
                _require_utf8(self.name, line + len(taken), text)
                taken.append(text)
                yield text
            taken.append("")  # a row that reaches for this line has an open quote

        with self._body() as file:
            try:
                for cells in csv.reader(lines(file), delimiter=delimiter, skipinitialspace=True):
                    if len(taken) > 1:  # a stray quote must not swallow the rows below it
                        next(
                            csv.reader(
                                taken, delimiter=delimiter, skipinitialspace=True, strict=True
                            )
                        )
                    if "".join(cells).strip():
                        if len(cells) < needed or "".join(cells[width:]).strip():
                            raise InputError(
                                f"{self.name}, line {line}: expected {width} fields separated by "
                                f"{delimiter!r}, not {len(cells)}: {taken[0].strip()[:60]!r}."
                            )
                        yield line, cells
                    line += len(taken)
                    taken.clear()
            except csv.Error as error:
                raise InputError(
                    f"{self.name}, line {line}: a quote is not closed properly ({error})."
                ) from None

    @contextmanager
    def _body(self) -> Iterator[IO[str]]:
        with _text(self.name, self._opener) as file:
            for _ in range(self._layout.lines_above_rows):
                file.readline()
            yield file


@contextmanager
def _text(name: str, opener: Opener) -> Iterator[IO[str]]:
    try:
        with io.TextIOWrapper(opener(), "utf-8-sig", "surrogateescape", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error}") from None


def _require_utf8(name: str, number: int, line: str) -> None:
    try:
        line.encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{name}, line {number}: this is not UTF-8 text. Save the file as CSV UTF-8."
        ) from None
