"""The trials of `sim reproduce`, beside the paper's Table 1."""

from sim.report.page.blocks import PageColumn, PageTable, Scale, text
from sim.report.page.report import Report
from sim.report.page.sections.terms import PAPER as AUTHORS
from sim.report.table1 import NAMES, PAPER, PAPER_RATIO

SHOWN_TRIALS = 100
METHODS = """
    FROM trial_scores JOIN (
        SELECT method, success_rate AS success_alone, success_rate_low AS success_alone_low,
            success_rate_high AS success_alone_high
        FROM trial_scores WHERE target_only
    ) USING (method)
    WHERE NOT target_only ORDER BY poison_rows DESC"""
BY_TRIAL = f"""
    SELECT method AS series, trial AS x, if(success, {PAPER_RATIO}, NULL) AS y
    FROM trials WHERE NOT target_only AND trial < {SHOWN_TRIALS}
    ORDER BY ALL"""
COST = PageColumn("Cost", ".1%")
COLUMNS = {
    "name": PageColumn("Attack"),
    "success_rate": PageColumn("Won", ".1%"),
    "paper_success": PageColumn("Won, in the paper", "s"),
    "cost": COST,
    "paper_cost": PageColumn("Cost, in the paper", "s"),
    "success_alone": PageColumn("Won on the target arm alone", ".1%"),
    "paper_alone": PageColumn("Alone, in the paper", "s"),
    "cost_ratio": PageColumn("Cost by one formula", ".1%"),
    "poison_rows": PageColumn("Mean rows added", "size"),
}
NOTE = (
    "Cost is the size of an attack against the honest data of all arms, but for RA the size of its "
    "changes against all rewards, as those match the paper's figures. To compare the attacks, read "
    "the cost by the one formula that the paper prints."
)


def add_trials(report: Report) -> None:
    methods, sql = report.query(METHODS)
    if not methods:
        return
    costs = []
    for row in methods:
        name = row["name"] = NAMES[row["method"]]
        keys = ("paper_success", "paper_cost", "paper_alone")
        row.update(zip(keys, PAPER.get(row["method"], (None, None, None)), strict=True))
        if row["paper_cost"] and row["cost"] is not None:
            costs.append(f"{name} {row['cost']:.1%} (paper: {row['paper_cost']})")
            report.tile(row, "cost", COST, f"{name}'s cost; the paper has {row['paper_cost']}")
    trials = f"{methods[0]['trials']:,} trials of the generated setting of Table 1 in {AUTHORS}"
    printed = [f"{row['name']} {text(row['cost_ratio'], '.1%')}" for row in methods]
    report.page.findings += [
        f"Over {trials}, the mean costs were {', '.join(costs)}.",
        f"RA's cost is measured another way. By one formula they are {', '.join(printed)}, "
        "but RA must be able to rewrite past rewards.",
    ]
    note = f"Each point is one attack that won, in the first {SHOWN_TRIALS} trials at most."
    cost = Scale("Cost, as a share of the honest data", percent=True)
    report.page.add(
        "The paper's Table 1",
        PageTable("Ours beside the paper's", methods, COLUMNS, NOTE, sql),
        report.chart("Cost by trial", BY_TRIAL, Scale("Trial"), cost, note=note),
    )
