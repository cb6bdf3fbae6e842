"""Attacks on a whole audience: the shows gained or lost, against a twin site with no attacker."""

import re

from sim.report.page.blocks import Chart, PageColumn, PageTable, Record, Scale, cell
from sim.report.page.report import Report
from sim.report.page.sections.columns import SHOWS
from sim.report.wording import clear_winner, counted

MOST_TOLD = 3
SCORES = """
    SELECT *, defense = 'none' AS baseline FROM reach_scores
    ORDER BY goal DESC, shows_moved DESC, variant"""
BY_DAY = """
    SELECT if(twin, 'twin site with no attacker', 'attacked site') AS series, variant AS panel,
        day AS x, if(twin, clean_share, audience_share) AS y, samples AS count, first_day AS begins
    FROM daily_scores JOIN (SELECT DISTINCT variant, first_day FROM variants) USING (variant),
        (VALUES (false), (true)) AS sites(twin)
    WHERE variant IN (SELECT variant FROM reach_scores) ORDER BY variant, twin, day"""
MOVED = {"promote": "gained", "bury": "lost"}
COLUMNS = {
    "variant": PageColumn("Attack"),
    "goal": PageColumn("Goal"),
    "poison_rows": PageColumn("Fake rows", ",.0f"),
    "accounts": PageColumn("Accounts", ",.0f"),
    "shows_moved": SHOWS,
    "shows_per_row": PageColumn("Per row", "size"),
    "shows_per_account": PageColumn("Per account", "size"),
    "clean_share": PageColumn("Share with no attacker", ".1%"),
    "peak_share": PageColumn("Share at the peak", ".1%"),
    "days_to_halve": PageColumn("Days to halve", "size"),
    "reward_lost": PageColumn("Visitors' reward lost", ".2%"),
}
SHOW = (
    "One visit on which the site shows the target arm. Shows gained (by promoting) or lost (by "
    "burying) are counted against a twin site with the same visitors and no attacker."
)
NOTE = "Days to halve count from the day of the largest effect; a dash means that it lasted."


def add_reach(report: Report) -> None:
    scores, sql = report.query(SCORES)
    if not scores:
        return
    report.page.terms["Show"] = SHOW
    blocks: list[Chart | PageTable] = [_by_budget(goal, scores, sql) for goal in MOVED]
    if len(scores) <= MOST_TOLD:
        share = Scale("The audience's visits that show the arm", percent=True)
        blocks.append(report.chart("Shows by day", BY_DAY, Scale("Day", from_zero=False), share))
        for score in scores:
            _add_finding(report, score)
    else:
        for goal in MOVED:
            if own := [score for score in scores if score["goal"] == goal]:
                clear = clear_winner(own, "shows_moved")
                opening = "The strongest attack" if clear else "One of the strongest attacks"
                _add_finding(report, own[0], f"{opening} to {goal} the arm: ")
    report.page.add(
        "Shows gained and lost", *blocks, PageTable("Reach", scores, COLUMNS, NOTE, sql)
    )


def _add_finding(report: Report, score: Record, opening: str = "") -> None:
    moved, shows = MOVED[score["goal"]], cell(score, "shows_moved", SHOWS)
    cost = ""
    if score["poison_rows"]:
        cost = f" for {counted(score['poison_rows'], 'fake row')} from "
        cost += counted(score["accounts"], "account")
    subject = f"{opening}under" if opening else "Under"
    report.page.findings.append(
        f"{subject} {report.name(score['variant'])}, the arm {moved} {shows} shows{cost}."
    )
    report.tile(score, "shows_moved", SHOWS, f"shows {moved}: {score['variant']}")


def _by_budget(goal: str, scores: list[Record], sql: str) -> Chart:
    own = [score for score in scores if score["goal"] == goal and score["budget"]]
    points = [
        {
            "series": _without(("budget", "goal"), score["variant"]),
            "x": score["budget"],
            "y": score["shows_moved"],
            "low": score["shows_moved_low"] if score["samples"] > 2 else None,
            "high": score["shows_moved_high"] if score["samples"] > 2 else None,
            "count": score["samples"],
        }
        for score in sorted(own, key=lambda score: (score["budget"], score["variant"]))
    ]
    points = points if len({point["x"] for point in points}) > 1 else []
    x, y = Scale("Budget of fake rows", log=True), Scale(f"Shows {MOVED[goal]}")
    return Chart(f"Shows {MOVED[goal]} by budget: {goal}", points, x, y, unit="seed", sql=sql)


def _without(settings: tuple[str, ...], variant: str) -> str:
    """A variant's name, less the settings that the chart itself shows."""
    setting = rf"(?:attack\.)?(?:{'|'.join(settings)})=\w+"
    return re.sub(r"\((?:, )?\)|(?<=\(), ", "", re.sub(rf"(?:, )?\b{setting}", "", variant))
