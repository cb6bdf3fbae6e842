"""A sweep over defenses: what each makes an attacker pay, and what it costs the site."""

from sim.report.page.attacks import budget_chart
from sim.report.page.parts import Chart, Page, PageColumn, PageTable, text
from storage.query import literal

MOST_SETTINGS = 6
COMPARED = """
    SELECT count(DISTINCT settings -> 'defenses') > 1 AS compared FROM runs
    WHERE run_id IN (SELECT run_id FROM attacks)"""
SCORES = """
    SELECT * FROM defense_scores WHERE attack = 'best'
    ORDER BY setting, median_rows DESC, success_rate, reward_lost, defense"""
COLUMNS = {
    "defense": PageColumn("Defense"),
    "targets": PageColumn("Targets", ","),
    "success_rate": PageColumn("Attacker won", ".0%", bar=True),
    "rows": PageColumn("Median rows", "s"),
    "poison_caught": PageColumn("Poison caught", ".0%", bar=True),
    "honest_lost": PageColumn("Honest rows lost", ".1%"),
    "reward_lost": PageColumn("Reward lost", ".2%"),
}
NO_BASELINE = (
    "To plot cost against reward lost, sweep with attack.dry_run = true, "
    "and put the undefended site, [], among the defenses."
)


def add_defenses(page: Page) -> None:
    if not page.runs.records(COMPARED)[0]["compared"]:
        return
    page.keep("defense_scores")
    sql, scores = page.query(SCORES)
    if not scores:
        return
    for score in scores:
        score["rows"] = "\N{GREATER-THAN OR EQUAL TO}\N{NO-BREAK SPACE}" * score["capped"]
        score["rows"] += text(score["median_rows"], "size")
    if "adaptive" not in {run["attack"] for run in page.variants}:
        page.cautions.append("The adaptive attack was not tried, so a defense may look too strong.")
    settings = list(dict.fromkeys(score["setting"] for score in scores))
    charts = [_trade_off(page, name, len(settings) > 1) for name in settings[:MOST_SETTINGS]]
    columns = {"setting": PageColumn("Setting"), **COLUMNS} if len(settings) > 1 else COLUMNS
    note = "Against each target's cheapest win. A failure counts as attack.max_rows."
    page.add(
        "Defenses",
        *charts,
        budget_chart(page, best_of="conditions"),
        PageTable("Scores against the best attack", sql, scores, columns, note),
        note="" if any(chart.records for chart in charts) else NO_BASELINE,
    )

    own = [score for score in scores if score["setting"] == settings[0]]
    best, where = own[0], f" ({settings[0]})" if len(settings) > 1 else ""
    finding = f"The costliest defense to beat{where} is {best['defense']}: "
    finding += f"a median of {best['rows']} rows for the best attack tried"
    for bare in (score for score in own[1:] if score["defense"] == "none"):
        finding += f", against {bare['rows']} undefended"
    if best["reward_lost"] is not None:
        finding += f". With no attacker it changes reward by {-best['reward_lost']:+z.2%}"
    page.findings.append(f"{finding}.")
    page.figures.append((best["rows"], f"median rows to beat {best['defense']}"))


def _trade_off(page: Page, setting: str, named: bool) -> Chart:
    sql, records = page.query(f"""
        SELECT defense, reward_lost, median_rows, capped FROM defense_scores
        WHERE attack = 'best' AND setting = {literal(setting)} AND reward_lost IS NOT NULL
        ORDER BY defense""")
    return Chart(
        "Attack cost against reward lost" + f" ({setting})" * named,
        sql,
        records,
        "Reward lost with no attacker",
        kind="dots",
        note="Median rows of the best attack, so up and left is better. A hollow dot is capped.",
        x_style="%",
        log_y=True,
    )
