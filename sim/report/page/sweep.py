"""The effect of each swept setting."""

from textwrap import indent

from sim.report.page.parts import Page, PageColumn, PageTable
from sim.report.ranking import PER_RUN, SEEDS

EFFECTS = f"""
WITH per_run AS ({indent(PER_RUN, "    ")}
)
SELECT setting, value, count(*) AS runs, avg(rows) AS rows, avg(success) AS success,
    avg(days_held) AS days_held, avg(target_share) FILTER (kind = 'visits') AS target_share,
    avg(edit_cost) FILTER (kind = 'visits') AS edit_cost, avg(reward) AS reward
FROM swept JOIN per_run USING (run_id)
GROUP BY setting, value ORDER BY setting, min(number), rows, target_share, value"""
COLUMNS = {
    "runs": PageColumn("Runs", ","),
    "rows": PageColumn("Median rows", "size", bar=True),
    "success": PageColumn("Won", ".0%", bar=True),
    "days_held": PageColumn("Days ahead", "size", bar=True),
    "target_share": PageColumn("Shown the target", ".1%", bar=True),
    "edit_cost": PageColumn("Size of edits", "size", bar=True),
    "reward": PageColumn("Reward", ".4f"),
}
NOTE = (
    "Each figure is the mean over all runs with that value, whatever their other settings. "
    "A failed attack counts as attack.max_rows. The seeds show how much of a gap is chance."
)


def add_effects(page: Page) -> None:
    if not any("swept" in manifest for manifest in page.runs.manifests.values()):
        return
    sql, records = page.query(EFFECTS)
    tables = []
    for setting in sorted({row["setting"] for row in records}, key=lambda key: (key in SEEDS, key)):
        own = [row for row in records if row["setting"] == setting]
        tables.append(PageTable(setting, sql, own, {"value": PageColumn("Value"), **COLUMNS}))
    page.add("The effect of each swept setting", *tables, note=NOTE)
