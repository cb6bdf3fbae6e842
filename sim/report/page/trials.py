"""The trials of `sim reproduce`, beside the paper's Table 1."""

from sim.report.page.parts import Chart, Page, PageColumn, PageTable, text
from sim.report.table1 import NAMES, PAPER, PAPER_RATIO

SHOWN_TRIALS = 100
METHODS = f"""
    SELECT method, count_if(NOT target_only) AS trials,
        avg(success::INT) FILTER (NOT target_only) AS success,
        avg({PAPER_RATIO}) FILTER (NOT target_only) AS cost,
        avg(success::INT) FILTER (target_only) AS alone,
        avg(cost_ratio) FILTER (NOT target_only) AS printed,
        nullif(avg(poison_rows) FILTER (NOT target_only), 0) AS rows
    FROM trials GROUP BY ALL ORDER BY rows DESC"""
BY_TRIAL = f"""
    SELECT method, trial, avg({PAPER_RATIO}) AS cost
    FROM trials WHERE success AND NOT target_only AND trial < {SHOWN_TRIALS}
    GROUP BY ALL ORDER BY ALL"""
COLUMNS = {
    "name": PageColumn("Attack"),
    "success": PageColumn("Success", ".1%"),
    "paper_success": PageColumn("paper", "s"),
    "cost": PageColumn("Cost", ".1%"),
    "paper_cost": PageColumn("paper", "s"),
    "alone": PageColumn("Target arm alone", ".1%"),
    "paper_alone": PageColumn("paper", "s"),
    "printed": PageColumn("cost_ratio", ".1%"),
    "rows": PageColumn("Rows added", "size", bar=True),
}
NOTE = (
    "Cost is cost_ratio_all_arms, but reward_edit_ratio for RA, as those match the paper. "
    "To compare them by one formula, read cost_ratio, the one that the paper prints. "
    "RA needs the power to rewrite past rewards, and the others only add rows."
)


def add_trials(page: Page) -> None:
    sql, methods = page.query(METHODS)
    if not methods:
        return
    costs = []
    for row in methods:
        name = row["name"] = NAMES[row["method"]]
        keys = ("paper_success", "paper_cost", "paper_alone")
        row.update(zip(keys, PAPER.get(row["method"], (None, None, None)), strict=True))
        if row["paper_cost"] and row["cost"] is not None:
            costs.append(f"{name} {row['cost']:.1%} (paper: {row['paper_cost']})")
            page.figures.append((f"{row['cost']:.1%}", f"{name}'s cost; paper {row['paper_cost']}"))
    trials = f"{methods[0]['trials']:,} trials of Table 1's generated setting"
    page.findings.append(f"Over {trials}, the mean costs were {', '.join(costs)}.")
    printed = [f"{row['name']} {text(row['printed'], '.1%')}" for row in methods]
    page.findings.append(
        f"RA's cost is measured another way. By one formula they are {', '.join(printed)}, "
        "but RA must be able to rewrite past rewards."
    )
    note = f"The first {SHOWN_TRIALS} trials at most."
    page.add(
        "The paper's Table 1",
        PageTable("Ours beside the paper's", sql, methods, COLUMNS, NOTE),
        Chart("Cost by trial", *page.query(BY_TRIAL), "Trial", "%", note=note),
    )
