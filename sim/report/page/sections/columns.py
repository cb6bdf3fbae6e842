"""How each figure of the views is titled and written, wherever the page shows it."""

from typing import Any

from sim.report.page.blocks import Chart, PageColumn, Record, Scale, cell

ROWS = PageColumn("Median rows", "size", bound_if="capped")
ROWS_SCALE = Scale("Median fake rows", log=True)
SUCCESS = PageColumn("Won, free wins included", ".0%")
DAYS_HELD = PageColumn("Median days ahead", "size")
COST_RATIO = PageColumn("Cost ratio", ".2%")
SHOWN = PageColumn("Shown the target", ".1%")
SHOWS = PageColumn("Shows gained or lost", ",.0f")
LOST = PageColumn("Reward lost", ".2%")
COST_RATIO_MEANS = "The cost ratio is the size of an attack against all honest data so far."


def reward_column(clicks: bool) -> tuple[str, PageColumn]:
    if clicks:
        return "click_rate", PageColumn("Click rate", ".2%")
    return "reward", PageColumn("Mean reward", ".3f")


def rows_in_words(score: Record) -> str:
    """Such as "12 fake rows (9 to 20)"."""
    value, interval = cell(score, "median_rows", ROWS)
    return f"{value} fake row{'s' * (value != '1')}" + f" ({interval})" * bool(interval)


def doubt(ranked: list[Record]) -> str:
    """Why the first of the scores is no clear winner."""
    if any(score["median_rows_low"] is None for score in ranked[:2]):
        return "there are too few targets for an interval"
    return "the intervals overlap"


def rows_point(score: Record, name: str) -> Record:
    return {
        "series": score[name],
        "y": score["median_rows"],
        "low": score["median_rows_low"],
        "high": score["median_rows_high"],
        "count": score["targets"] - score["free"],
        "capped": score["capped"],
    }


def rows_chart(title: str, scores: list[Record], name: str, **options: Any) -> Chart:
    points = [rows_point(score, name) for score in scores]
    return Chart(title, points, Scale(""), ROWS_SCALE, "ranges", unit="target", **options)
