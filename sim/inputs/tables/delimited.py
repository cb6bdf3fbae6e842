"""Tables in delimited text.

Python's csv module defines what a file means, and knows the line of every row. Arrow reads the
same rows many times faster, for as long as the file is regular.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sim.core.errors import InputError
from sim.inputs.tables.columns import BLANKS, NUMBER
from sim.inputs.tables.table import Table
from sim.inputs.tables.text_file import Layout, TextFile, single

BLOCK_CHARACTERS = 8 << 20
BATCH_ROWS = 10_000


class Delimited(Table):
    def __init__(self, file: TextFile, layout: Layout) -> None:
        self.name = file.name
        self.columns = layout.columns
        self.points_may_group = layout.delimiter == ";"
        self._file, self._layout = file, layout
        self._delimiter = single(layout.delimiter)
        self._needed = max(place for place, column in enumerate(self.columns, 1) if column)
        self._empty_lines = 0

    def skipped(self) -> list[str]:
        above, empty = max(self._layout.lines_above_rows - 1, 0), self._empty_lines
        sentence = f"Lines skipped: {above:,} above the header, {empty:,} empty."
        return [sentence] if above or empty else []

    def where(self, row: int) -> str:
        line, _ = next(islice(self._records(), row, None))
        return f"{self.name}, line {line}"

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        places = [self.columns.index(column) for column in columns]
        done = self._empty_lines = 0
        with self._body() as file:
            while block := file.read(BLOCK_CHARACTERS) + file.readline():
                if (regular := self._parse_regular(block)) is None:
                    break
                if len(regular):
                    yield [regular.column(place).combine_chunks() for place in places]
                done += len(regular)
                self._empty_lines += _count_lines(block) - len(regular)
            else:
                return
        rest = islice(self._records(), done, None)
        while records := list(islice(rest, BATCH_ROWS)):
            yield [pa.array([cells[place] for _, cells in records]) for place in places]

    def _parse_regular(self, block: str) -> pa.Table | None:
        """None if the block has ragged rows, or quotes that Arrow might read another way."""
        if self._delimiter == " " and re.search(r"(?<!\S) ", block):
            return None
        block = block.replace(self._layout.delimiter, self._delimiter)
        names = [str(place) for place in range(len(self.columns))]
        try:
            content = f"\n{block}\n".encode()  # whole lines, and no byte-order mark to drop
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(content), use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=self._delimiter),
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
        width, delimiter = len(self.columns), self._delimiter
        self._empty_lines = 0
        line = self._layout.lines_above_rows + 1
        taken: list[str] = []

        def lines(file: IO[str]) -> Iterator[str]:
            for text in file:
                self._file.require_decoded(line + len(taken), text)
                taken.append(text.replace(self._layout.delimiter, delimiter))
                yield taken[-1]
            taken.append("")  # a row that reaches for this line has an open quote

        with self._body() as file:
            try:
                for cells in csv.reader(lines(file), delimiter=delimiter, skipinitialspace=True):
                    if len(taken) > 1:
                        self._refuse_stray_quotes(line, taken, cells)
                    if not "".join(cells).strip():
                        self._empty_lines += len(taken)
                    elif len(cells) < self._needed or "".join(cells[width:]).strip():
                        raise InputError(
                            f"{self.name}, line {line}: expected {width} fields separated by "
                            f"{self._layout.delimiter!r}, not {len(cells)}: "
                            f"{taken[0].strip()[:60]!r}."
                        )
                    else:
                        yield line, cells
                    line += len(taken)
                    taken.clear()
            except csv.Error as error:
                raise InputError(
                    f"{self.name}, line {line}: a quote is not closed properly ({error})."
                ) from None

    def _refuse_stray_quotes(self, line: int, lines: list[str], cells: list[str]) -> None:
        """A row may span lines, but two stray quotes must not swallow the rows between them."""
        next(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True))
        numeric = [place for place, cell in enumerate(cells) if re.match(NUMBER, cell.strip())]

        def is_row(text: str) -> bool:
            fields = [field.strip().lower() for field in text.split(self._delimiter)]
            return len(fields) >= self._needed and all(
                field in BLANKS or (" " not in field and re.search(r"\d", field))
                for field in (fields[place] for place in numeric if place < len(fields))
            )

        if sum(map(is_row, lines)) > 1:
            raise InputError(
                f"{self.name}, line {line}: a quote opens here and closes on line "
                f"{line + len(lines) - 1}, but these lines look like separate rows. Remove the "
                "stray quotes, or save the table as Parquet."
            )

    @contextmanager
    def _body(self) -> Iterator[IO[str]]:
        with self._file.open() as file:
            for _ in range(self._layout.lines_above_rows):
                file.readline()
            yield file


def _count_lines(text: str) -> int:
    lone_returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + lone_returns + (text[-1] not in "\r\n")
