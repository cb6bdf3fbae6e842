"""What a page is made of."""

from dataclasses import dataclass
from inspect import cleandoc
from typing import Any, Literal, NamedTuple

from storage.query import Runs

Record = dict[str, Any]
MOST_SERIES = 8
MOST_POINTS = 400
MOST_ROWS = 60
VISIBLE_ROWS = 10
OFTEN_READ = ("variants", "attacks", "daily", "shares")


def text(value: Any, style: str = "") -> str:
    """A value in a format such as ".1%", or a dash for none. "size" suits any magnitude."""
    if value is None:
        return "\N{EN DASH}"
    if style == "size":
        style = ",.0f" if abs(value) >= 100 else ".3g"
    return format(value, f"z{style}" if style.endswith(("%", "f")) else style)


def counted(count: float, noun: str) -> str:
    return f"{text(count, 'size')} {noun}{'' if count == 1 else 's'}"


@dataclass
class Chart:
    """Each record is a series, an x and a y, in that order. A dot may add whether it is hollow."""

    title: str
    sql: str
    records: list[Record]
    x_label: str = "Day"
    y_style: Literal["size", "%"] = "size"
    kind: Literal["lines", "steps", "columns", "dots"] = "lines"
    note: str = ""
    x_style: Literal["size", "%"] = "size"
    log_x: bool = False
    log_y: bool = False
    from_zero: bool = True


class PageColumn(NamedTuple):
    title: str
    style: str = ""
    bar: bool = False


@dataclass
class PageTable:
    """Shows those of `columns` for which some record has a value."""

    title: str
    sql: str
    records: list[Record]
    columns: dict[str, PageColumn]
    note: str = ""

    def __post_init__(self) -> None:
        if len(self.records) > MOST_ROWS:
            self.note += f" The first {MOST_ROWS} of {len(self.records):,} rows; the SQL gives all."
            self.records = self.records[:MOST_ROWS]
        elif len(self.records) > VISIBLE_ROWS:
            self.note += f" {len(self.records)} rows."
        self.columns = {
            key: column
            for key, column in self.columns.items()
            if any(record.get(key) is not None for record in self.records)
        }

    def bar(self, key: str, value: float | None) -> float:
        """The length of a cell's bar, in percent of the longest."""
        longest = max(record[key] or 0 for record in self.records)
        if self.columns[key].style.endswith("%"):
            longest = max(longest, 1)
        return 100 * max(0.0, float(value or 0)) / float(longest) if longest > 0 else 0


class Section(NamedTuple):
    title: str
    blocks: list[Chart | PageTable]
    note: str


class Page:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.cautions: list[str] = []
        self.findings: list[str] = []
        self.figures: list[tuple[str, str]] = []
        """The headline numbers, each with what it counts."""
        self.sections: list[Section] = []
        for view in OFTEN_READ:
            self.keep(view)
        self.variants = runs.records("FROM variants")
        crowded = len({run["variant"] for run in self.variants}) > MOST_SERIES
        self.series = "attack" if crowded else "variant"
        """The column of `variants` that tells a chart's lines apart."""
        self.pooling = " Each line pools all runs of one attack." if crowded else ""
        last_day = max(manifest["last_day"] for manifest in runs.manifests.values())
        self.day_step = max(1, -(-last_day // MOST_POINTS))

    def keep(self, view: str) -> None:
        """Hold a small view in memory, so that its files are read once."""
        self.runs.records(f"CREATE TABLE kept_{view} AS FROM {view}")
        self.runs.records(f"CREATE OR REPLACE VIEW {view} AS FROM kept_{view}")

    def binned(self, days: str) -> str:
        """SQL for a count of days, rounded up so that a chart has a few hundred points at most."""
        step = self.day_step
        return days if step == 1 else f"ceil(({days}) / {step})::INT * {step}"

    def query(self, sql: str) -> tuple[str, list[Record]]:
        """The SQL as the page shows it, and its result."""
        return cleandoc(sql), self.runs.records(sql)

    def add(self, title: str, *blocks: Chart | PageTable, note: str = "") -> None:
        """Add a section with the blocks that have anything to show."""
        if (shown := [block for block in blocks if block.records]) or note:
            self.sections.append(Section(title, shown, note))
