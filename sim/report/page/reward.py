"""What visitors got, and what an attack took from them."""

from sim.report.page.parts import Chart, Page, counted

LOST = """
    SELECT count(DISTINCT own.run_id) AS runs,
        sum((clean.mean_reward - own.mean_reward) * own.visits)
            / nullif(abs(sum(clean.mean_reward * own.visits)), 0) AS lost
    FROM daily AS own JOIN variants USING (run_id) JOIN runs USING (run_id)
    JOIN daily AS clean ON clean.run_id = clean_run_id AND clean.day = own.day
    WHERE NOT dry_run AND own.day >= (settings ->> '$.attack.first_day')::INT"""
MEAN = "SELECT sum(mean_reward * visits) / sum(visits) AS mean, sum(visits) AS visits FROM daily"
DRY = "A dry run attacks copies of the site, so its reward is that of a clean run."
ALONE = (
    "There is no clean twin for {}. To get one, repeat the run with --set attack.method=none "
    'and report on a folder that holds both; in a sweep, add "none" to attack.method.'
)


def add_reward(page: Page) -> None:
    (overall,) = page.runs.records(MEAN)
    if not overall["visits"]:
        return
    rewards = page.query(f"""
        SELECT {page.series}, {page.binned("day")} AS day, avg(mean_reward) AS reward
        FROM daily JOIN variants USING (run_id) WHERE visits > 0
        GROUP BY ALL ORDER BY ALL""")
    changes = page.query(f"""
        SELECT {page.series}, {page.binned("own.day")} AS day,
            avg(own.mean_reward - clean.mean_reward) AS change
        FROM daily AS own JOIN variants USING (run_id)
        JOIN daily AS clean ON clean.run_id = clean_run_id AND clean.day = own.day
        WHERE own.visits > 0 AND NOT dry_run
        GROUP BY ALL ORDER BY ALL""")
    notes = [DRY] if any(run["dry_run"] for run in page.variants) else []
    live = [run for run in page.variants if run["attacked"] and not run["dry_run"]]
    if alone := sum(run["clean_run_id"] is None for run in live):
        notes.append(ALONE.format(counted(alone, "attacked run")))
    twin = f"The difference from the same site and visitors with no attacker.{page.pooling}"
    page.add(
        "Reward",
        Chart("Mean reward per visit", *rewards, note=page.pooling, from_zero=False),
        Chart("Reward against the clean run", *changes, note=twin),
        note=" ".join(notes),
    )
    (found,) = page.runs.records(LOST)
    if (lost := found["lost"]) is not None:
        change = f"{'less' if lost >= 0 else 'more'} reward than with no attacker"
        pooled = f", pooled over {found['runs']:,} runs" if found["runs"] > 1 else ""
        page.findings.append(f"Once attacks began, visitors got {abs(lost):.2%} {change}{pooled}.")
        page.figures.append((f"{abs(lost):.2%}", change))
    elif not page.findings:
        visits, mean = counted(overall["visits"], "visit"), f"{overall['mean']:.3f}"
        page.findings.append(f"No attack is logged. {visits} earned a mean reward of {mean}.")
        page.figures.append((mean, "mean reward per visit"))
