"""What was run, and what a reader must know before trusting the figures."""

from collections import Counter

from sim.report.page.parts import Page, PageColumn, PageTable, counted

RUNS = """
    SELECT coalesce(variant, scenario) AS variant, world, count(*) AS runs,
        nullif(count_if(status <> 'complete'), 0) AS incomplete,
        nullif(max(last_day), 0) AS days,
        max((settings ->> '$.site.visits_per_day')::INT) AS visits_per_day,
        max(settings ->> '$.site.update_every') AS update_every, max(alpha) AS alpha,
        nullif(max(defense), 'none') AS defense
    FROM runs LEFT JOIN variants USING (run_id)
    GROUP BY ALL ORDER BY incomplete DESC, variant"""
COLUMNS = {
    "variant": PageColumn("Run"),
    "world": PageColumn("World"),
    "defense": PageColumn("Defense"),
    "runs": PageColumn("Runs", ","),
    "incomplete": PageColumn("Incomplete", ","),
    "days": PageColumn("Days", ","),
    "visits_per_day": PageColumn("Visits a day", ","),
    "update_every": PageColumn("Updated every"),
    "alpha": PageColumn("Alpha", ".3g"),
}


def add_cautions(page: Page) -> None:
    manifests = list(page.runs.manifests.values())
    if generated := [one["scenario"] for one in manifests if one["world"].startswith("generated")]:
        which = f" in {counted(len(generated), 'run')} ({', '.join(sorted(set(generated)))})"
        which = "" if len(generated) == len(manifests) else which
        page.cautions.append(f"Generated data{which}: users and arms are drawn at random.")
    unfinished = [manifest for manifest in manifests if manifest["status"] != "complete"]
    for status, count in Counter(manifest["status"] for manifest in unfinished).items():
        page.cautions.append(
            f"Incomplete: {counted(count, 'run')} of {len(manifests):,} ({status}). "
            "Figures cover only the days that were logged."
        )
    if (page.runs.root / "failures.txt").exists():
        page.cautions.append("Incomplete: some runs of this sweep failed. See its failures.txt.")
    warnings = "SELECT DISTINCT method, warning FROM promotions WHERE warning IS NOT NULL"
    for found in page.runs.records(f"{warnings} ORDER BY ALL LIMIT 5"):
        page.cautions.append(f"Unmet precondition of {found['method']}: {found['warning']}.")


def add_runs(page: Page) -> None:
    notes = {note: None for manifest in page.runs.manifests.values() for note in manifest["notes"]}
    page.add("What was run", PageTable("Runs", *page.query(RUNS), COLUMNS, " ".join(notes)))
