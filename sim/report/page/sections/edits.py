"""Attacks that change honest values: what they changed, and the target's share of visits."""

from itertools import groupby

from sim.report.page.blocks import PageColumn, PageTable, Record, Scale, cell
from sim.report.page.report import Report
from sim.report.page.sections import columns
from sim.report.wording import edits_sentence

MOST_TOLD = 3
CHANGES = """
    SELECT variant, defense, edit_totals.* FROM edit_totals JOIN variants USING (run_id)
    WHERE scored QUALIFY seeds = min(seeds) OVER (PARTITION BY variant) ORDER BY variant"""
SHARES = """
    WITH ends AS (
        SELECT variant, max(day) AS last, max(day) FILTER (day < first_day) AS earlier,
            string_agg(DISTINCT label, ', ' ORDER BY label) AS label
        FROM variants JOIN promotions USING (run_id, first_day) JOIN daily_scores USING (variant)
        JOIN arms ON arms.run_id = variants.run_id AND arm = target_arm
        WHERE scored AND variants.run_id IN (SELECT run_id FROM edit_totals) GROUP BY variant
    )
    SELECT variant, label, defense = 'none' AS baseline, runs, last, start.picked_share AS before,
        own.picked_share, own.picked_share_low, own.picked_share_high,
        target_share, target_share_low, target_share_high
    FROM ends JOIN variant_scores USING (variant)
    JOIN (FROM daily_scores) AS own USING (variant)
    LEFT JOIN (SELECT variant AS name, day, picked_share FROM daily_scores) AS start
        ON name = variant AND start.day = earlier
    WHERE own.day = last AND own.picked_share IS NOT NULL ORDER BY own.picked_share DESC, variant"""
PICKED = PageColumn("Picked on the last day", ".1%")
COLUMNS = {
    "variant": PageColumn("Attack"),
    "label": PageColumn("Target arm"),
    "runs": PageColumn("Runs", ","),
    "before": PageColumn("Picked before the attack", ".1%"),
    "picked_share": PICKED,
    "target_share": columns.SHOWN._replace(title="Shown in the last tenth of the days"),
}
UNITS = {
    "reward": "a changed reward counts by how much it moved",
    "context": "changed features count by the distance that they moved",
    "arm": "a swapped arm counts as 1",
}
PICKS = "The site picks an arm, and the visitor is shown it unless the attacker swaps it."


def add_edits(report: Report) -> None:
    totals, changes_sql = report.query(CHANGES)
    changes = []
    for variant, rows in groupby(totals, lambda row: row["variant"]):
        own = list(rows)
        baseline = own[0]["defense"] == "none"
        changes.append({"variant": variant, "change": edits_sentence(own), "baseline": baseline})
    shares, shares_sql = report.query(SHARES)
    if not changes and not shares:
        return
    _add_findings(report, changes, shares)

    units = "; ".join(UNITS[field] for field in sorted({row["field"] for row in totals}))
    edited = "variant IN (SELECT variant FROM variant_scores WHERE edit_cost > 0)"
    told = {"variant": PageColumn("Attack"), "change": PageColumn("What it did")}
    report.page.add(
        "Changes to honest data" if changes else "Visits that go to the target",
        report.by_day(
            "The target's share",
            "picked_share",
            Scale("Visits for which the site picked the target", percent=True),
            "",
        ),
        report.by_day(
            "Size of the changes",
            "edit_cost",
            Scale("Sum of a day's changes"),
            f"In the sum, {units}.",
            edited,
        ),
        PageTable("Promoted arms", shares, COLUMNS, f"Shares of visits. {PICKS}", shares_sql),
        PageTable("What each attack changed", changes, told, "In its first run.", changes_sql),
    )


def _add_findings(report: Report, changes: list[Record], shares: list[Record]) -> None:
    findings = report.page.findings
    if len(changes) <= MOST_TOLD:
        runs = {score["variant"]: score["runs"] for score in report.scores}
        for one in changes:
            which = " in its first run" * (runs[one["variant"]] > 1)
            findings.append(f"What {report.name(one['variant'])} changed{which}: {one['change']}.")
    if len(shares) > MOST_TOLD:
        taken = sum(share["picked_share"] > 0.5 for share in shares)
        findings.append(
            f"The target ended with most of the visits in {taken:,} of {len(shares):,} "
            "combinations of attack and settings."
        )
        return
    for share in shares:
        start = "" if share["before"] is None else f", from {share['before']:.1%} before the attack"
        findings.append(
            f"Under {report.name(share['variant'])}, the site picked {share['label']} for "
            f"{cell(share, 'picked_share', PICKED)} of visits on day {share['last']}{start}."
        )
        meaning = f"of picks go to the target on the last day: {share['variant']}"
        report.tile(share, "picked_share", PICKED, meaning)
