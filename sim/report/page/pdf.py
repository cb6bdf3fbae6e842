"""A chart as a PDF, as wide as a paper's text."""

from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sim.report.figures import save_pdf
from sim.report.page.axis import Axis
from sim.report.page.plot import Panel, Plot, Point, Series
from sim.report.tables import printable

WIDTH = 6.5
INK = "#1b2330"
STROKES = ("-", "--", "-.", ":")  # to tell the lines apart in grey


def write_pdf(plot: Plot, source: str, file: Path) -> None:
    # Names are the user's text, in which $ must not start mathematics.
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 8}):
        figure = Figure(layout="constrained")
        if plot.chart.kind == "ranges":
            _ranges(figure, plot)
        elif plot.chart.kind == "dots":
            _dots(figure, plot)
        else:
            _curves(figure, plot)
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        note = _wrapped(f"{plot.note} {source}.", 130)
        figure.text(0, -0.01, note, va="top", fontsize=6.5, color="#444444")
        save_pdf(figure, file, bbox_inches="tight")


def _ranges(figure: Figure, plot: Plot) -> None:
    names = [_wrapped(series.name, 42) for series in plot.series]
    lines = max(name.count("\n") for name in names) + 1
    figure.set_size_inches(WIDTH, 0.6 + len(names) * (0.08 + 0.12 * lines))
    axes = figure.subplots()
    for row, series in enumerate(plot.series):
        for point in series.drawn:
            if point.low is not None and point.high is not None:
                axes.plot([plot.y.clip(point.low), point.high], [row, row], color=INK, lw=1)
            _dot(axes, _height(plot, point), row, point)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    readings = axes.secondary_yaxis("right")
    readings.set_yticks(range(len(names)), [plot.reading(one.points[0]) for one in plot.series])
    readings.spines["right"].set_visible(False)
    readings.tick_params(length=0, pad=6)
    axes.set(xscale=_scale(plot.y), xlim=(plot.y.low, plot.y.high), xlabel=plot.chart.y.label)
    _ticks(axes.xaxis, plot.y)


def _dots(figure: Figure, plot: Plot) -> None:
    figure.set_size_inches(WIDTH, max(3.2, 0.22 * len(plot.series)))
    axes = figure.subplots()
    _frame(axes, plot)
    axes.set(xlabel=plot.chart.x.label, ylabel=plot.chart.y.label)
    for series, height in zip(plot.series, plot.label_heights(), strict=True):
        for point in series.drawn:
            x, y = point.x, _height(plot, point)
            if point.low is not None and point.high is not None:
                axes.plot([x, x], [point.low, point.high], color=INK, lw=0.8, alpha=0.4)
            if point.x_low is not None and point.x_high is not None:
                axes.plot([point.x_low, point.x_high], [y, y], color=INK, lw=0.8, alpha=0.4)
            _dot(axes, x, y, point)
            leader = {"arrowstyle": "-", "lw": 0.4, "color": "#bbbbbb", "relpos": (0, 0.5)}
            place = (1.04, height / 100)
            name = _wrapped(series.name, 50)
            axes.annotate(name, (x, y), place, "data", "axes fraction", leader, va="center")


def _curves(figure: Figure, plot: Plot) -> None:
    count = len(plot.panels)
    columns = min(count, 3 if count < 10 else 4)
    rows = -(-count // columns)
    counts = max(len(plot.counts(panel)) for panel in plot.panels)
    figure.set_size_inches(WIDTH, 0.5 + rows * ((2.5 if count == 1 else 1.4) + 0.12 * counts))
    strokes = {name: STROKES[n % len(STROKES)] for n, name in enumerate(plot.legend)}
    for number, panel in enumerate(plot.panels):
        axes = figure.add_subplot(rows, columns, number + 1)
        _frame(axes, plot)
        axes.set_title(_wrapped(panel.title, 84 // columns), fontsize=8, loc="left")
        for series in panel.series:
            _curve(axes, plot, series, strokes.get(series.name, "-"))
        for day in panel.begins:
            axes.axvline(day, color=INK, lw=0.7, ls=(0, (4, 3)))
        _counts(axes, plot, panel)
    figure.supxlabel(plot.chart.x.label, fontsize=8)
    figure.supylabel(plot.chart.y.label, fontsize=8)
    look = {"marker": "o", "ms": 3, "ls": ""} if plot.chart.kind == "points" else {}
    keys = {name: {"color": plot.legend[name], "ls": ls} | look for name, ls in strokes.items()}
    if any(panel.begins for panel in plot.panels):
        keys["attacks begin"] = {"color": INK, "lw": 0.7, "ls": (0, (4, 3))}
    if keys:
        handles = [Line2D([], [], **style) for style in keys.values()]  # type: ignore[arg-type]
        names = [_wrapped(name, 45) for name in keys]
        across = max(1, 100 // (8 + max(map(len, names))))
        figure.legend(handles, names, loc="outside upper center", ncols=across, frameon=False)


def _curve(axes: Axes, plot: Plot, series: Series, stroke: str) -> None:
    colour, kind = series.colour or INK, plot.chart.kind
    table = np.array([(p.x, p.y, p.low, p.high) for p in series.points], np.float64)
    if kind == "steps":  # which hold to the end of the axis
        table = np.vstack([table, [plot.x.high, *table[-1, 1:]]])
    x, y, low, high = table.T
    y = np.maximum(y, plot.y.low) if plot.chart.y.log else y
    axes.fill_between(
        x, low, high, step="post" if kind == "steps" else None, color=colour, alpha=0.13, lw=0
    )
    if kind != "points":
        style = "steps-post" if kind == "steps" else "default"
        axes.plot(x, y, color=colour, ls=stroke, lw=1.2, drawstyle=style, clip_on=False)
    for point in {"steps": [], "points": series.drawn}.get(kind, series.marked):
        _dot(axes, point.x, _height(plot, point), point, colour, 4 if kind == "points" else 2)


def _counts(axes: Axes, plot: Plot, panel: Panel) -> None:
    for row, (series, counts) in enumerate(plot.counts(panel)):
        for tick, count in counts.items():
            axes.annotate(
                f"n={count:,.0f}",
                (tick, 0),
                (0, -23 - 8 * row),
                ("data", "axes fraction"),
                "offset points",
                color=series.colour or INK,
                ha="center",
                fontsize=6.5,
            )


def _dot(axes: Axes, x: float, y: float, point: Point, colour: str = INK, size: int = 4) -> None:
    face, size = ("white", max(size, 4)) if point.capped else (colour, size)
    axes.plot(x, y, "o", color=colour, mfc=face, ms=size, clip_on=False, zorder=3)


def _frame(axes: Axes, plot: Plot) -> None:
    axes.set(xscale=_scale(plot.x), xlim=(plot.x.low, plot.x.high))
    axes.set(yscale=_scale(plot.y), ylim=(plot.y.low, plot.y.high))
    _ticks(axes.xaxis, plot.x)
    _ticks(axes.yaxis, plot.y)
    axes.xaxis.grid(False)


def _ticks(drawn: DrawnAxis, axis: Axis) -> None:
    drawn.set_ticks(axis.ticks, [axis.label(tick) for tick in axis.ticks])
    drawn.set_ticks([], minor=True)
    drawn.grid(linewidth=0.4, alpha=0.5)


def _scale(axis: Axis) -> str:
    return "log" if axis.scale.log else "linear"


def _height(plot: Plot, point: Point) -> float:
    return plot.y.clip(point.y or 0)


def _wrapped(words: str, width: int) -> str:
    return fill(printable(words), width)
