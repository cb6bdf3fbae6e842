"""Where a chart's marks go, in percent of its frame, so that it fits any width with no script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from sim.report.page.parts import Chart, text

COLOURS = 8
NAMED_COLOURS = {"no attack": "grey", "won": "0", "lost": "1", "undecided": "grey"}
LABEL_GAP = 4.2
MOST_MARKS = 40


class Axis:
    def __init__(self, values: Sequence[float], style: str, log: bool, from_zero: bool) -> None:
        self.log, self.style = log, style
        low, high = min(values), max(values)
        if log:
            first = math.floor(math.log10(max(low, 1)))
            last = max(first + 1, math.ceil(math.log10(max(high, 1))))
            self.ticks = [10.0**power for power in range(first, last + 1)]
        else:
            low, high = (min(low, 0), max(high, 0)) if from_zero else (low, high)
            if high - low < 1e-9:
                high = low + (0.01 if style == "%" else 1)
            high = max(high, low + abs(low) / 1000)  # or the ticks would all read alike
            unit = 10.0 ** math.floor(math.log10((high - low) / 5))
            step = next(unit * n for n in (1, 2, 5, 10) if unit * n * 6 >= high - low)
            # A mark may hang a little outside, rather than cost a whole step.
            first, last = math.floor(low / step + 0.05), math.ceil(high / step - 0.05)
            self.ticks = [step * count for count in range(first, last + 1)]
        self.low, self.high = self.ticks[0], self.ticks[-1]

    def fit_whole_numbers(self, low: float, high: float) -> None:
        self.low, self.high = low, high
        self.ticks = [tick for tick in self.ticks if low <= tick <= high and tick % 1 == 0]

    def at(self, value: float) -> float:
        """How far along the axis the value lies. On a log axis, 0 is drawn at the low end."""
        if self.log:
            return 100 * math.log(max(value, self.low) / self.low, self.high / self.low)
        return 100 * (value - self.low) / (self.high - self.low)

    def labels(self) -> list[tuple[float, str]]:
        scale, sign = (100, "%") if self.style == "%" else (1, "")
        return [(self.at(tick), f"{_short(tick * scale)}{sign}") for tick in self.ticks]

    def describe(self, value: float) -> str:
        return f"{text(100 * value, 'size')}%" if self.style == "%" else text(value, "size")


def _short(number: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size:
            return f"{number / size:g}{letter}"
    return f"{number:zg}"


class Mark(NamedTuple):
    x: float
    y: float
    tip: str
    hollow: bool


@dataclass
class Series:
    name: str
    colour: str
    dashed: bool
    marks: list[Mark] = field(default_factory=list)
    label_x: float = 0
    label_y: float = 0


class Plot:
    """`known` names the series that keep one colour all over the page."""

    def __init__(self, chart: Chart, known: Sequence[str]) -> None:
        self.kind = chart.kind
        rows = [list(record.values()) for record in chart.records]
        xs, ys = ([float(row[column]) for row in rows] for column in (1, 2))
        self.x = Axis(xs, chart.x_style, chart.log_x, from_zero=chart.kind == "dots")
        self.y = Axis(ys, chart.y_style, chart.log_y, chart.from_zero)
        if chart.kind in ("lines", "columns"):
            spare = 0.6 if chart.kind == "columns" or min(xs) == max(xs) else 0
            self.x.fit_whole_numbers(min(xs) - spare, max(xs) + spare)
        self.column_width = 78 / (max(xs) - min(xs) + 1.2)

        names = list(dict.fromkeys(row[0] for row in rows))
        order = list(known) if set(names) <= set(known) else names
        order = [name for name in order if name not in NAMED_COLOURS]
        series = {name: Series(name, NAMED_COLOURS.get(name, ""), False) for name in names}
        for number, name in enumerate(order):
            if name in series:
                series[name].colour = str(number % COLOURS)
                series[name].dashed = number // COLOURS % 2 == 1
        for (name, _, _, *hollow), x, y in zip(rows, xs, ys, strict=True):
            tip = f"{name}: {self.y.describe(y)} at {self.x.describe(x)}"
            series[name].marks.append(Mark(self.x.at(x), 100 - self.y.at(y), tip, any(hollow)))
        self.series = list(series.values())
        if chart.kind == "dots":
            self._spread_labels()

    def path(self, series: Series) -> str:
        first, *rest = series.marks
        if self.kind == "steps":
            steps = "".join(f"H{mark.x:.2f}V{mark.y:.2f}" for mark in rest)
            return f"M{first.x:.2f} 100V{first.y:.2f}{steps}H100"
        return "M" + "L".join(f"{mark.x:.2f} {mark.y:.2f}" for mark in series.marks)

    def marked(self, series: Series) -> list[Mark]:
        return series.marks if len(series.marks) <= MOST_MARKS else []

    def _spread_labels(self) -> None:
        """Give each dot's label a height of its own, as near to the dot as may be."""
        ordered = sorted(self.series, key=lambda series: series.marks[0].y)
        gap = min(LABEL_GAP, 96 / len(ordered))
        for series in ordered:
            series.label_y = series.marks[0].y
        for upper, lower in pairwise(ordered):
            lower.label_y = max(lower.label_y, upper.label_y + gap)
        for rank, series in enumerate(reversed(ordered)):
            series.label_y = min(series.label_y, 97 - rank * gap)
            own = series.marks[0]
            crowd = [one.marks[0].x for one in ordered if math.dist(one.marks[0][:2], own[:2]) < 15]
            series.label_x = max(crowd) + 6 if own.x < 55 else min(crowd) - 6
