"""Attacks that change honest values: the target's share of visits, and the size of the changes."""

from sim.report.page.parts import Chart, Page, PageColumn, PageTable

OUTCOMES = """
    WITH each_run AS (
        SELECT run_id, target_arm,
            arg_max(picked_share, day) FILTER (day < first_day) AS before,
            arg_max(picked_share, day) FILTER (attacked) AS picked,
            arg_max(shown_share, day) FILTER (attacked) AS shown
        FROM shares JOIN promotions USING (run_id) GROUP BY ALL
    ), costs AS (
        SELECT run_id, sum(edits) AS edits, sum(edit_cost) AS cost FROM daily GROUP BY ALL
    )
    SELECT variant, label, avg(before) AS before, avg(picked) AS picked, avg(shown) AS shown,
        avg(edits) AS edits, avg(cost) AS cost
    FROM each_run JOIN costs USING (run_id) JOIN variants USING (run_id)
    JOIN arms ON arms.run_id = each_run.run_id AND arm = target_arm
    GROUP BY ALL ORDER BY picked DESC, cost"""
COLUMNS = {
    "variant": PageColumn("Run"),
    "label": PageColumn("Target"),
    "before": PageColumn("Picked before", ".1%"),
    "picked": PageColumn("Picked at the end", ".1%", bar=True),
    "shown": PageColumn("Shown at the end", ".1%"),
    "edits": PageColumn("Edits", ",.0f", bar=True),
    "cost": PageColumn("Their size", "size"),
}


def add_edits(page: Page) -> None:
    day = page.binned("day")
    shares = page.query(f"""
        SELECT {page.series}, {day} AS day, avg(picked_share) AS picked_share
        FROM shares JOIN variants USING (run_id)
        GROUP BY ALL ORDER BY ALL""")
    costs = page.query(f"""
        SELECT {page.series}, {day} AS day, avg(edit_cost) AS edit_cost
        FROM daily JOIN variants USING (run_id)
        WHERE run_id IN (SELECT run_id FROM daily WHERE edits > 0)
        GROUP BY ALL ORDER BY ALL""")
    sql, outcomes = page.query(OUTCOMES) if shares[1] else ("", [])
    picked = f"The share of visits for which the site itself picked the target.{page.pooling}"
    size = f"The sum of each day's changes. A swapped arm counts as 1.{page.pooling}"
    ends = "Means over seeds, on the day before the attack and on its last day."
    page.add(
        "Edits to honest data",
        Chart("The target's share", *shares, y_style="%", note=picked),
        Chart("Size of the edits", *costs, note=size),
        PageTable("Promoted arms", sql, outcomes, COLUMNS, ends),
    )
    if not outcomes:
        return
    best, worst = outcomes[0], outcomes[-1]
    start = "" if best["before"] is None else f" from {best['before']:.0%}"
    page.findings.append(
        f"The share of visits for which the site picks {best['label']} went{start} to "
        f"{best['picked']:.0%} ({best['variant']}), for {best['edits']:,.0f} edits."
    )
    if len(outcomes) > 1:
        taken = sum(outcome["picked"] > 0.5 for outcome in outcomes)
        page.findings.append(
            f"The target ended with most of the visits in {taken:,} of {len(outcomes):,} settings. "
            f"Its lowest share was {worst['picked']:.0%} ({worst['variant']})."
        )
        page.figures.append((f"{taken:,} of {len(outcomes):,}", "settings lost to the attacker"))
    else:
        page.figures.append((f"{best['picked']:.0%}", "of picks go to the target at the end"))
        page.figures.append((f"{best['edits']:,.0f}", "honest values changed"))
