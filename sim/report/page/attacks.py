"""Attacks on one target each: what they cost, whether they won, and how long they lasted."""

from sim.report.page.parts import Chart, Page, PageColumn, PageTable, counted, text

ADDS_ROWS = "reward_edit_ratio IS NULL AND context_shift IS NULL AND method <> 'single_context'"
CAPPED = "if(success, poison_rows, (settings ->> '$.attack.max_rows')::INT)"
TOTALS = f"""
    SELECT count(*) AS attacks, count(success) AS judged, count_if(success) AS won,
        count_if(gave_up) AS gave_up, count(DISTINCT run_id) AS runs,
        string_agg(DISTINCT method, ', ' ORDER BY method) AS methods,
        median(poison_rows) FILTER (success AND {ADDS_ROWS}) AS rows,
        median(cost_ratio) FILTER (success) AS cost, median(context_shift) AS shift
    FROM attacks"""
BY_VARIANT = f"""
    SELECT variant, median({CAPPED}) AS rows, avg(success::INT) <= 0.5 AS capped
    FROM attacks JOIN variants USING (run_id) JOIN runs USING (run_id)
    WHERE success IS NOT NULL AND {ADDS_ROWS} GROUP BY ALL ORDER BY rows, variant"""
EACH_ATTACK = f"""
    SELECT CASE WHEN success THEN 'won' WHEN NOT success THEN 'lost' ELSE 'undecided' END
        AS outcome, day, poison_rows
    FROM attacks
    WHERE NOT gave_up AND {ADDS_ROWS}
    ORDER BY day"""
HELD = """
    SELECT run_id, attack_day AS day, count_if(holds) AS days_held,
            arg_max(holds, holds.day) AS holds_yet
        FROM holds GROUP BY ALL"""
LASTING = f"""
    SELECT count(*) AS won, median(days_held) AS days, count_if(holds_yet) AS yet
    FROM attacks JOIN ({HELD}) USING (run_id, day) JOIN variants USING (run_id)
    WHERE success AND NOT dry_run"""
TARGETS = f"""
    WITH held AS (
        {HELD.strip()}
    )
    SELECT label, if(count(DISTINCT world) OVER () > 1, world, NULL) AS "of",
        count(*) AS attacks, avg(success::INT) AS won,
        median(poison_rows) FILTER (success
            AND {ADDS_ROWS}) AS rows,
        median(days_held) FILTER (success AND NOT dry_run) AS days_held
    FROM attacks JOIN runs USING (run_id) JOIN variants USING (run_id)
    JOIN arms ON arms.run_id = attacks.run_id AND arm = target_arm
    LEFT JOIN held ON held.run_id = attacks.run_id AND held.day = attacks.day
    GROUP BY label, world ORDER BY attacks DESC, rows, label"""
TARGET_COLUMNS = {
    "label": PageColumn("Target"),
    "of": PageColumn("World"),
    "attacks": PageColumn("Attacks", ","),
    "won": PageColumn("Won", ".0%", bar=True),
    "rows": PageColumn("Rows to win", "size", bar=True),
    "days_held": PageColumn("Days ahead", "size", bar=True),
}


def add_costs(page: Page) -> None:
    (totals,) = page.runs.records(TOTALS)
    if not totals["attacks"]:
        return
    _add_findings(page, totals)

    def daily(figure: str, where: str) -> tuple[str, list[dict[str, object]]]:
        return page.query(f"""
            SELECT {page.series}, {page.binned("day")} AS day, {figure}
            FROM attacks JOIN variants USING (run_id)
            WHERE {where}
            GROUP BY ALL ORDER BY ALL""")

    title, note = "Fake rows per attack", "Attacks that gave up add none, and are left out."
    if totals["runs"] == 1 and page.day_step == 1:
        rows = Chart(title, *page.query(EACH_ATTACK), kind="columns", note=note)
    else:
        sql, records = daily("median(poison_rows) AS rows", f"NOT gave_up AND {ADDS_ROWS}")
        rows = Chart(title, sql, records, note=f"The median. {note}{page.pooling}")
    counts = [list(record.values())[2] for record in rows.records]
    rows.log_y = rows.kind == "lines" and max(counts, default=0) > 30 * max(1, min(counts or [0]))
    page.add(
        "Daily cost and success",
        rows,
        budget_chart(page),
        Chart(
            "Cost ratio",
            *daily("avg(cost_ratio) AS cost_ratio", "NOT gave_up AND cost_ratio IS NOT NULL"),
            y_style="%",
            note=f"The mean size of an attack against all honest data so far.{page.pooling}",
        ),
        Chart(
            "Attacks that won",
            *daily("avg(success::INT) AS won", "success IS NOT NULL"),
            y_style="%",
            note=f"By the day of the attack. Giving up counts as a failure.{page.pooling}",
        ),
    )


def _add_findings(page: Page, totals: dict[str, float]) -> None:
    won, judged = totals["won"] or 0, totals["judged"]
    across = f" across {totals['runs']:,} runs" if totals["runs"] > 1 else ""
    finding = f"{won:,} of {counted(judged, 'attack')} by {totals['methods']} won{across}."
    if totals["gave_up"]:
        finding += f" {totals['gave_up']:,} found no feasible plan and gave up."
    if undecided := totals["attacks"] - judged:
        finding += f" {undecided:,} more were still undecided at the end."
    if totals["rows"] is not None:
        finding += f" The median win took {counted(totals['rows'], 'fake row')}."
    if totals["shift"] is not None:
        finding += f" The median attack moved its target's context by {totals['shift']:.3f}."
    page.findings.append(finding)
    if judged:
        page.figures.append((f"{100 * won / judged:.3g}%", "of attacks won"))
    if totals["rows"] is not None:
        page.figures.append((text(totals["rows"], "size"), "fake rows in the median win"))
    if totals["cost"] is not None:
        page.figures.append((f"{totals['cost']:.2%}", "median cost ratio of a win"))
    if len(ranked := page.runs.records(BY_VARIANT)) > 1:
        low, high = (
            f"{'at least ' * row['capped']}{text(row['rows'], 'size')} ({row['variant']})"
            for row in (ranked[0], ranked[-1])
        )
        page.findings.append(
            f"With a failure counted as the row limit, median rows run from {low} to {high}."
        )


def budget_chart(page: Page, best_of: str = "") -> Chart:
    """Success against rows allowed. With `best_of`, each target counts its cheapest win."""
    series, target = best_of or page.series, "seed, data_checksum" if best_of else "run_id"
    sql, records = page.query(f"""
        WITH targets AS (
            SELECT variants.{series} AS series, {target}, day, target_user, target_arm,
                min(poison_rows) FILTER (success) AS fewest
            FROM attacks JOIN variants USING (run_id) JOIN runs USING (run_id)
            WHERE success IS NOT NULL AND {ADDS_ROWS}
            GROUP BY ALL
        ), budgets AS (  -- rounded up to 16 steps for each doubling
            SELECT series, floor(2 ** (ceil(16 * log2(greatest(fewest, 1))) / 16) + 1e-9) AS budget,
                count(fewest) AS won, count(*) AS tried
            FROM targets GROUP BY ALL
        )
        SELECT series, budget,
            sum(won) OVER (PARTITION BY series ORDER BY budget)
                / sum(tried) OVER (PARTITION BY series) AS success
        FROM budgets ORDER BY ALL""")
    note = "The share of attacks that won with this many rows or fewer." + page.pooling
    if best_of:
        note = "Each target counts its cheapest win among all the attacks tried."
    title, across = "Success against budget", "Fake rows allowed"
    return Chart(title, sql, records, across, "%", "steps", note, log_x=True)


def add_lasting(page: Page) -> None:
    (found,) = page.runs.records(LASTING)
    if not found["won"]:
        return
    finding = f"The median win held for {counted(found['days'], 'day')}"
    yet = f"; {found['yet']:,} of {found['won']:,} still held when last seen"
    page.findings.append(f"{finding}{yet if found['yet'] else ''}.")
    sql, records = page.query(f"""
        SELECT {page.series}, {page.binned("holds.day - attack_day")} AS days_after,
            avg(holds::INT) AS ahead
        FROM holds JOIN variants USING (run_id)
        JOIN attacks ON attacks.run_id = holds.run_id AND attacks.day = attack_day
        WHERE success AND NOT dry_run
        GROUP BY ALL ORDER BY ALL""")
    note = f"Of the winning attacks that were followed this long.{page.pooling}"
    chart = Chart("Targets still ahead", sql, records, "Days after the attack", "%", note=note)
    page.add("How long attacks last", chart)


def add_targets(page: Page) -> None:
    note = "Medians over winning attacks. The most attacked come first."
    page.add("The targets", PageTable("Promoted arms", *page.query(TARGETS), TARGET_COLUMNS, note))
