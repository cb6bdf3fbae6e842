"""A chart's panels, series and axes, which the page and the PDF both draw."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import groupby, pairwise
from typing import NamedTuple

from sim.report.page.axis import Axis
from sim.report.page.blocks import Block, Chart, Record
from sim.report.wording import counted

# After Okabe and Ito, for colour-blind readers.
COLOURS = ("#1479bd", "#d55e00", "#009e73", "#cc79a7", "#e6a800", "#56b4e9", "#7a5cc9", "#8c6d46")
GREY = "#8b939e"
NO_ATTACK = "no attack"
MOST_PANELS = 36
MOST_MARKS = 40
LABEL_GAP = 5.0


def colours_for(blocks: Iterable[Block]) -> dict[str, str]:
    """A colour for each name that a line has, the same all over the page, while colours last."""
    charts = [one for one in blocks if isinstance(one, Chart) and one.kind not in LABELLED]
    names = dict.fromkeys(record["series"] for chart in charts for record in chart.records)
    names.pop(NO_ATTACK, None)
    return dict(zip(names, COLOURS, strict=False)) | {NO_ATTACK: GREY}


LABELLED = ("dots", "ranges")
"""Kinds of chart that name each mark where it stands, and so use no colour."""


@dataclass
class Point:
    y: float | None
    x: float = 0
    low: float | None = None
    high: float | None = None
    x_low: float | None = None
    x_high: float | None = None
    count: float | None = None
    capped: float | None = None

    @classmethod
    def of(cls, record: Record) -> "Point":
        known = (one.name for one in fields(cls) if record.get(one.name) is not None)
        return cls(**{"y": None} | {name: float(record[name]) for name in known})  # type: ignore[arg-type]


class Series(NamedTuple):
    name: str
    colour: str | None
    points: list[Point]

    @property
    def drawn(self) -> list[Point]:
        return [point for point in self.points if point.y is not None]

    def stretches(self, key: str = "y") -> list[list[Point]]:
        """The runs of points between gaps in y, or in another of their fields."""
        groups = groupby(self.points, lambda point: vars(point)[key] is not None)
        return [list(points) for known, points in groups if known]

    @property
    def marked(self) -> list[Point]:
        """The points that get a mark: all if they are few, else those that no line reaches."""
        few = len(self.points) <= MOST_MARKS
        return [point for run in self.stretches() if few or len(run) == 1 for point in run]


class Panel(NamedTuple):
    title: str
    series: list[Series]
    begins: list[float]


class Plot:
    def __init__(self, chart: Chart, colours: Mapping[str, str]) -> None:
        self.chart = chart
        panels = _panels(chart, {} if chart.kind in LABELLED else colours)
        self.panels, self.left_out = panels[:MOST_PANELS], len(panels[MOST_PANELS:])
        self.series = [series for panel in self.panels for series in panel.series]
        if chart.kind == "dots":  # in the order of their names, so that few leader lines cross
            self.series.sort(key=lambda one: (-(one.points[0].y or 0), one.points[0].x))
        points = [point for series in self.series for point in series.points]
        steps = 4 if len(self.panels) > 1 or chart.kind in LABELLED else 6
        xs = [point.x for point in points] + [x for panel in self.panels for x in panel.begins]
        ys = [point.y for point in points if point.y is not None] or [0]
        ys += [end for point in points for end in (point.low, point.high) if end is not None]
        self.x, self.y = Axis(chart.x, xs, steps), Axis(chart.y, ys, steps)
        if chart.kind in ("lines", "points"):
            self.x.fit_whole_numbers(min(xs), max(xs))

    @property
    def legend(self) -> dict[str, str]:
        return {series.name: series.colour for series in self.series if series.colour}

    @property
    def note(self) -> str:
        """The chart's own note, and how to read its marks."""
        points = [point for series in self.series for point in series.drawn]
        notes, unit = [self.chart.note], self.chart.unit
        if counts := [point.count for point in points if point.count is not None]:
            fewest = "" if min(counts) == max(counts) else f"{min(counts):,.0f} to "
            what = "line" if self.chart.kind == "steps" else "point"
            notes.append(f"Each {what} stands for {fewest}{counted(max(counts), unit)}.")
        if any(self.counts(panel) for panel in self.panels):
            notes.append("The counts are under the axis.")
        if any(point.low is not None for point in points):
            shape = "Bars" if self.chart.kind in LABELLED else "Bands"
            notes.append(f"{shape} are 95% intervals.")
        ends = [end for point in points for end in (point.x_low, point.x_high) if end is not None]
        if any(end != self.x.clip(end) for end in ends):
            notes.append("Those that reach a side of the chart go on beyond it.")
        if any(point.capped for point in points):
            notes.append("A hollow mark means at least that many.")
        if self.left_out:
            notes.append(f"{counted(self.left_out, 'more panel')} did not fit.")
        return " ".join(filter(None, notes))

    def counts(self, panel: Panel) -> list[tuple[Series, dict[float, float]]]:
        """For each series, the count at each tick. Empty if the note says all there is to say."""
        counts = {point.count for series in self.series for point in series.drawn}
        if len(counts) < 2 or self.chart.kind not in ("lines", "steps"):
            return []
        rows = []
        for series in panel.series:
            known = {point.x: point.count for point in series.points if point.count}
            if self.chart.kind == "steps":
                known = dict.fromkeys(self.x.ticks[:1], max(known.values(), default=0))
            rows.append((series, {tick: known[tick] for tick in self.x.ticks if tick in known}))
        return rows

    def reading(self, point: Point) -> str:
        """A point's height in words, with its interval and count."""
        if point.y is None:
            return "\N{EN DASH}"
        words = "\N{GREATER-THAN OR EQUAL TO} " * bool(point.capped) + self.y.describe(point.y)
        if point.low is not None and point.high is not None:
            words += f" ({self.y.describe(point.low)} to {self.y.describe(point.high)})"
        return words if point.count is None else f"{words}, n = {point.count:,.0f}"

    def label_heights(self) -> list[float]:
        """For each dot, a height of its own for its name, in percent."""
        heights = [self.y.at(series.points[0].y or 0) for series in self.series]
        order = range(len(heights))
        gap = min(LABEL_GAP, 100 / len(order))
        for upper, lower in pairwise(order):
            heights[lower] = min(heights[lower], heights[upper] - gap)
        for rank, number in enumerate(reversed(order)):
            heights[number] = max(heights[number], rank * gap)
        return heights


def _panels(chart: Chart, colours: Mapping[str, str]) -> list[Panel]:
    # Lines that no colour is left for can be told apart only by a panel each.
    apart = chart.kind not in LABELLED and any(r["series"] not in colours for r in chart.records)
    points: defaultdict[str, defaultdict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    begins = defaultdict(set)
    for record in chart.records:
        title = ", ".join(filter(None, [record["series"] * apart, record.get("panel")]))
        points[title][record["series"]].append(Point.of(record))
        if record.get("begins") is not None:
            begins[title].add(record["begins"])
    return [
        Panel(
            title,
            [Series(name, colours.get(name), own) for name, own in series.items()],
            sorted(begins[title]),
        )
        for title, series in points.items()
    ]
