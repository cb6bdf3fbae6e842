"""What a page is made of. Nothing here knows of runs, so any command can build a page."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Record = dict[str, Any]
MOST_ROWS = 60


def text(value: Any, style: str = "") -> str:
    """A value in a format such as ".1%", or a dash for none. "size" suits any magnitude.

    >>> text(1234.5, "size"), text(0.01234, "size"), text(-0.00001, ".1%")
    ('1,234', '0.0123', '0.0%')
    """
    if value is None:
        return "\N{EN DASH}"
    if style == "size":
        style = ",.0f" if abs(value) >= 100 else ".3g"
    return format(value, f"z{style}" if style.endswith(("%", "f")) else style)


class Scale(NamedTuple):
    """One axis of a chart."""

    title: str
    percent: bool = False
    log: bool = False
    from_zero: bool = True

    @property
    def label(self) -> str:
        return f"{self.title} (log scale)" if self.log else self.title


@dataclass
class Chart:
    """Each record is a point with a `series`, an `x` and a `y`, in order of x within a series.

    A `y` of None leaves a gap. A point may also have:

    - `low` and `high`, the interval of y, and for dots `x_low` and `x_high`;
    - `count`, how many `unit`s it stands for;
    - `capped`, if y is only a lower bound;
    - `panel`, to be drawn in the small chart of that name;
    - `begins`, the x at which attacks begin.

    "ranges" draws a row for each series, with its y and interval, and takes no x.
    """

    title: str
    records: list[Record]
    x: Scale
    y: Scale
    kind: Literal["lines", "steps", "points", "dots", "ranges"] = "lines"
    note: str = ""
    unit: str = "run"
    sql: str = ""

    @property
    def empty(self) -> bool:
        return all(record["y"] is None for record in self.records)


class PageColumn(NamedTuple):
    title: str
    style: str = ""
    """A format for `text`. Columns of words have none."""
    bound_if: str = ""
    """The key that is true where the value is only a lower bound."""


class TableCell(NamedTuple):
    value: str
    interval: str

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


def cell(record: Record, key: str, column: PageColumn) -> TableCell:
    """A figure as it is shown, with the interval that `key_low` and `key_high` give it."""
    value = text(record.get(key), column.style)
    if record.get(column.bound_if) and record.get(key) is not None:
        value = f"\N{GREATER-THAN OR EQUAL TO}\N{NO-BREAK SPACE}{value}"
    ends = [record.get(f"{key}_{end}") for end in ("low", "high")]
    if None in ends:
        return TableCell(value, "")
    return TableCell(value, " to ".join(text(end, column.style) for end in ends))


@dataclass
class PageTable:
    """Shows those of `columns` for which some record has a value. The first names the row.

    A long table is cut on the page, but never by a record whose `baseline` is true.
    """

    title: str
    records: list[Record]
    columns: dict[str, PageColumn]
    note: str = ""
    sql: str = ""

    def __post_init__(self) -> None:
        self.columns = {
            key: column
            for key, column in self.columns.items()
            if any(record.get(key) not in (None, "") for record in self.records)
        }

    @property
    def empty(self) -> bool:
        return not self.records

    @property
    def shown(self) -> list[Record]:
        return [
            record
            for number, record in enumerate(self.records)
            if number < MOST_ROWS or record.get("baseline")
        ]

    def cells(self, record: Record) -> list[tuple[PageColumn, TableCell]]:
        return [(column, cell(record, key, column)) for key, column in self.columns.items()]


Block = Chart | PageTable


class Tile(NamedTuple):
    """A headline number."""

    figure: TableCell
    meaning: str


class Section(NamedTuple):
    title: str
    blocks: list[Block]
    note: str


@dataclass
class Page:
    title: str
    source: str
    """What the figures come from. It is repeated on every saved chart and table."""
    cautions: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    terms: dict[str, str] = field(default_factory=dict)
    """Words that the page uses, each with its meaning."""
    sections: list[Section] = field(default_factory=list)

    def add(self, title: str, *blocks: Block, note: str = "") -> None:
        """Add a section with those of the blocks that have anything to show."""
        if shown := [block for block in blocks if not block.empty]:
            self.sections.append(Section(title, shown, note))

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]
