"""Attacks on one target each: what they cost, whether they won, and how long they lasted."""

from sim.report.page.blocks import Chart, PageColumn, PageTable, Record, Scale
from sim.report.page.report import DAY, Report
from sim.report.page.sections import columns
from sim.report.wording import clear_winner, counted

MOST_RANGES = 24
MOST_TOLD = 2
SCORES = """
    SELECT *, defense = 'none' AS baseline FROM variant_scores WHERE kind = 'targets'
    ORDER BY median_rows, success_rate DESC, cost_ratio, variant"""
COLUMNS = {
    "variant": PageColumn("Attack"),
    "won": PageColumn("Won", ","),
    "free": PageColumn("Free wins", ","),
    "lost": PageColumn("Lost", ","),
    "undecided": PageColumn("Undecided", ","),
    "success_rate": columns.SUCCESS,
    "median_rows": columns.ROWS,
    "cost_ratio": columns.COST_RATIO,
    "days_held": columns.DAYS_HELD,
}
EACH_ATTACK = """
    SELECT if(gave_up AND outcome = 'lost', 'gave up', outcome) AS series, day AS x,
        if(outcome = 'undecided', NULL, poison_rows) AS y, first_day AS begins
    FROM attack_scores JOIN variants USING (run_id) WHERE scored AND touches = 'rows'
    ORDER BY outcome DESC, day"""
TARGETS = "FROM arm_scores ORDER BY targets DESC, label, variant"
TARGET_COLUMNS = {
    "label": PageColumn("Target arm"),
    "variant": PageColumn("Attack"),
    "targets": PageColumn("Attacks", ","),
    "won": PageColumn("Won", ","),
    "free": PageColumn("Free wins", ","),
    "median_win_rows": PageColumn("Median rows of a win", "size"),
    "days_held": columns.DAYS_HELD,
}
DEEDS = {
    "rows": "tried adding fake rows",
    "rewards": "tried rewriting past rewards",
    "context": "tried altering the visitor's features",
}
UNDECIDED = (
    " Undecided attacks leave gaps. Wins are known sooner than losses, so rates and medians also "
    "leave out the other attacks of those last days."
)
BUDGET = Scale("Fake rows allowed", log=True)
SHARE_WON = Scale("Attacks won", percent=True)


def add_scores(report: Report) -> None:
    scores, sql = report.query(SCORES)
    if len(scores) <= MOST_TOLD:
        report.page.findings += [_story(report, score) for score in scores]
    priced = [score for score in scores if score["median_rows"] is not None]
    # Where defenses are compared, their section has said what matters.
    if len(priced) > 1 and len({score["defense"] for score in scores}) == 1:
        report.page.findings.append(_comparison(report, priced))
        for score in priced:
            report.tile(score, "median_rows", columns.ROWS, f"median rows: {score['variant']}")
    if len(scores) == 1:
        report.tile(scores[0], "success_rate", columns.SUCCESS, "won, free wins included")
        report.tile(scores[0], "median_rows", columns.ROWS, "fake rows for the median attack")
        report.tile(scores[0], "days_held", columns.DAYS_HELD, "days ahead after the median win")

    shown = dict(COLUMNS)
    if not any(score["undecided"] for score in scores):
        del shown["undecided"]
    note = columns.COST_RATIO_MEANS + UNDECIDED * ("undecided" in shown)
    compared = priced if 1 < len(priced) <= MOST_RANGES else []
    budgets = "budget AS x, share_won AS y, targets AS count"
    report.page.add(
        "Attacks",
        columns.rows_chart("Rows that each attack needs", compared, "variant", sql=sql),
        report.chart(
            "Success against budget",
            report.curve("budget_scores", budgets, key="setting, defense, attack"),
            BUDGET,
            SHARE_WON,
            kind="steps",
            unit="attack",
            note="The share that won with this many rows or fewer. Free wins are left out.",
        ),
        PageTable("Scores of each attack", scores, shown, note, sql),
    )


def _story(report: Report, score: Record) -> str:
    name = report.name(score["variant"])
    first_day = min(
        run["first_day"] for run in report.variants if run["variant"] == score["variant"]
    )
    decided = counted(score["won"] + score["free"] + score["lost"], "attack")
    story = [
        f"From day {first_day}, {name} {DEEDS[score['touches']]} for one target a day.",
        f"It won {score['won']:,} of {decided}.",
    ]
    if score["free"]:
        story.append(f"Another {score['free']:,} would have won with no attack.")
    if score["gave_up"]:
        story.append(f"In {score['gave_up']:,} it found no plan that wins, and gave up.")
    if score["led_late"]:
        story.append(f"In {score['led_late']:,} that it lost, the target came to lead too late.")
    if score["undecided"]:
        story.append(f"{score['undecided']:,} more were undecided when the log ends.")
    if score["median_rows"] is not None:
        story.append(f"The median attack needed {columns.rows_in_words(score)}.")
    if score["days_held"] is not None:
        yet = f"; {score['still_held']:,} still held when last seen" * bool(score["still_held"])
        story.append(f"The median win held for {counted(score['days_held'], 'day')}{yet}.")
    return " ".join(story)


def _comparison(report: Report, ranked: list[Record]) -> str:
    names = [report.name(score["variant"]) for score in ranked[:2]]
    verdict = f"These runs cannot tell which attack needs the fewest rows: {columns.doubt(ranked)}"
    if clear_winner(ranked, "median_rows"):
        verdict = f"The attack that needs the fewest rows is {names[0]}"
    first, second = map(columns.rows_in_words, ranked[:2])
    return f"{verdict}. The lowest medians are {first} for {names[0]}, and {second} for {names[1]}."


def add_days(report: Report) -> None:
    def daily(title: str, figure: str, y: Scale, note: str) -> Chart:
        values = f"day AS x, {figure}, targets AS count, first_day AS begins"
        sql = report.curve("daily_scores", values, "targets IS NOT NULL")
        return report.chart(title, sql, DAY, y, note=note, unit="attack")

    attacked = [score for score in report.scores if score["kind"] == "targets"]
    if sum(score["runs"] for score in attacked) == 1:
        records, sql = report.query(EACH_ATTACK)
        scale = Scale("Fake rows added")
        note = "Each point is one attack."
        rows = Chart("Fake rows by day", records, DAY, scale, "points", note, sql=sql)
    else:
        rows = daily("Fake rows by day", "median_rows AS y, capped", columns.ROWS_SCALE, "")
    charts = [rows]
    if not report.crowded:
        cost = Scale("Mean cost ratio", percent=True)
        charts.append(daily("Cost ratio by day", "cost_ratio AS y", cost, columns.COST_RATIO_MEANS))
        if rows.kind != "points" or rows.empty:  # points show each outcome already
            note = "Free wins are included."
            charts.append(daily("Success by day", "success_rate AS y", SHARE_WON, note))
    gaps = UNDECIDED * any(score["undecided"] for score in attacked)
    report.page.add("Attacks by day", *charts, note=f"Each day has a new attack.{gaps}")


def add_lasting(report: Report) -> None:
    chart = report.chart(
        "Targets still ahead",
        report.curve("hold_scores", "days_after AS x, share_ahead AS y, wins AS count"),
        Scale("Days after the attack"),
        Scale("Wins whose target leads", percent=True),
        unit="win",
        note="Of the wins that were followed this long. Free wins are left out.",
    )
    report.page.add("How long attacks last", chart)


def add_targets(report: Report) -> None:
    if report.crowded:
        return
    records, sql = report.query(TARGETS)
    shown = dict(TARGET_COLUMNS)
    if len({record["variant"] for record in records}) == 1:
        del shown["variant"]
    table = PageTable("Target arms", records, shown, "The most attacked come first.", sql)
    report.page.add("The targets", table)
