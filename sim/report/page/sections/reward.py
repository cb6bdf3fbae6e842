"""What visitors got, and what an attack took from them."""

from sim.report.page.blocks import PageColumn, PageTable, Scale, cell
from sim.report.page.report import Report
from sim.report.page.sections import columns
from sim.report.wording import counted

MOST_TOLD = 3
# A dry run leaves the site clean, so one line stands for all the attacks under the same conditions.
DISTINCT = """variant IN (
                SELECT arg_min(variant, (attacked, variant)) FROM variants WHERE scored
                GROUP BY conditions, if(attacked AND NOT dry_run, attack, NULL))"""
SCORES = f"""
            SELECT *, defense = 'none' AS baseline,
                if(dry_run, 'no attack' || variant[len(attack) + 1:], variant) AS name
            FROM variant_scores
            WHERE reward IS NOT NULL AND {DISTINCT}
            ORDER BY reward DESC, variant"""
DRY = "A dry run attacks copies of the site, so its visitors meet no attack."
ALONE = (
    "For {} there is no run with the same visitors and no attacker to compare with. To get one, "
    "repeat the run with --set attack.method=none and report on a folder that holds both; "
    'in a sweep, add "none" to attack.method.'
)
REGRET = "Regret is the reward missed by not showing each visitor their best arm."


def add_reward(report: Report) -> None:
    scores, sql = report.query(SCORES)
    key, column = columns.reward_column(report.clicks)
    what = "clicks" if report.clicks else "reward"
    level = "Expected click rate" if report.clicks else "Expected reward per visit"
    scale = Scale(level, percent=report.clicks, from_zero=False)
    change = Scale(f"Change in {level.lower()}", percent=report.clicks)
    twin = "Against the same site and visitors with no attacker."
    charts = [
        report.by_day(f"{column.title} by day", "reward", scale, "", DISTINCT),
        report.by_day("Regret", "total_regret", Scale("Regret so far"), REGRET, DISTINCT),
        report.by_day("What the attack cost visitors", "reward_change", change, twin),
    ]
    lost = PageColumn(f"{what.capitalize()} lost to the attack", ".2%")
    shown = {
        "name": PageColumn("Runs of"),
        "runs": PageColumn("Runs", ","),
        key: column,
        "regret": PageColumn("Regret per visit", ".3g"),
        "attack_reward_lost": lost,
    }
    notes = [DRY] if report.dry_runs else []
    live = [run for run in report.variants if run["attacked"] and not run["dry_run"]]
    if alone := sum(run["clean_run_id"] is None for run in live):
        notes.append(ALONE.format(counted(alone, "attacked run")))
    note = "Over all days, but the loss only from the day that attacks begin."
    table = PageTable("What visitors got", scores, shown, note, sql)
    report.page.add("Clicks" if report.clicks else "Reward", *charts, table, note=" ".join(notes))

    harmed = [score for score in scores if score["attack_reward_lost"] is not None]
    if 0 < len(harmed) <= MOST_TOLD:
        losses = [
            f"{cell(one, 'attack_reward_lost', lost)} to {report.name(one['variant'])}"
            for one in harmed
        ]
        gain = " A loss below zero is a gain." * any(o["attack_reward_lost"] < 0 for o in harmed)
        report.page.findings.append(
            f"Once attacks began, the share of their {what} that visitors lost was "
            f"{'; '.join(losses)}.{gain}"
        )
    if len(harmed) == 1:
        (one,) = harmed
        report.tile(one, "attack_reward_lost", lost, f"of {what} lost to {one['variant']}")
    if scores and not any(run["attacked"] for run in report.variants):
        report.page.findings.append("No attack is logged.")
        for score in scores:
            report.tile(score, key, column, f"{column.title.lower()}: {score['variant']}")
    elif not report.page.findings and not scores:
        report.page.findings.append("Nothing is logged yet.")
