"""What was run, and what a reader must know before trusting the figures."""

from collections import Counter

from sim.report.page.blocks import Page, PageColumn, PageTable
from sim.report.page.report import Report
from sim.report.wording import counted, erasure_sentence
from storage.query import Runs

MOST_NAMES = 4
RUNS = """
    SELECT coalesce(nullif(conditions, ''), scenario) AS name,
        string_agg(DISTINCT variants.attack, ', ' ORDER BY variants.attack) AS attacks,
        string_agg(DISTINCT world, ', ' ORDER BY world) AS world,
        nullif(variants.defense, 'none') AS defense, count(*) AS runs,
        nullif(count_if(status <> 'complete'), 0) AS incomplete,
        nullif(max(last_day), 0) AS days,
        max((settings ->> '$.site.visits_per_day')::INT) AS visits_per_day,
        max(settings ->> '$.site.policy') FILTER (NOT contains(settings ->> '$.site.policy', ':'))
            AS policy,
        max(settings ->> '$.site.update_every') AS update_every, max(alpha) AS alpha,
        variants.defense = 'none' AS baseline
    FROM runs LEFT JOIN variants USING (run_id)
    GROUP BY ALL ORDER BY incomplete DESC, baseline DESC, name"""
COLUMNS = {
    "name": PageColumn("Runs of"),
    "attacks": PageColumn("Attacks"),
    "world": PageColumn("World"),
    "defense": PageColumn("Defense"),
    "policy": PageColumn("Policy", "s"),
    "runs": PageColumn("Runs", ","),
    "incomplete": PageColumn("Incomplete", ","),
    "days": PageColumn("Days", ","),
    "visits_per_day": PageColumn("Visits a day", ","),
    "update_every": PageColumn("Model updated every", "s"),
    "alpha": PageColumn("Exploration (alpha)", ".3g"),
}
ERASED = """
    FROM outcome_weights JOIN variants USING (run_id) WHERE erased
    QUALIFY row_number() OVER (PARTITION BY defense ORDER BY weight, run_id) = 1 ORDER BY defense"""


def blank_page(runs: Runs) -> Page:
    def listed(key: str) -> str:
        # Generated worlds come first, so that they are always named.
        names = {manifest[key] for manifest in runs.manifests.values()}
        first = sorted(names, key=lambda name: (not name.startswith("generated"), name))
        more = len(names) - MOST_NAMES
        return ", ".join(first[:MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")

    source = f"{counted(len(runs.manifests), 'simulated run')}; world: {listed('world')}"
    return Page(listed("scenario"), source)


def add_cautions(report: Report) -> None:
    runs, cautions = report.runs, report.page.cautions
    manifests = list(runs.manifests.values())
    if generated := [one["scenario"] for one in manifests if one["world"].startswith("generated")]:
        which = f" in {counted(len(generated), 'run')} ({', '.join(sorted(set(generated)))})"
        which = "" if len(generated) == len(manifests) else which
        cautions.append(f"Generated data{which}: users and arms are drawn at random.")
    unfinished = [manifest for manifest in manifests if manifest["status"] != "complete"]
    for status, count in Counter(manifest["status"] for manifest in unfinished).items():
        cautions.append(
            f"Incomplete: {counted(count, 'run')} of {len(manifests):,} ({status}). Figures cover "
            "only the days that were logged, and use such a run only where none like it finished."
        )
    if (runs.root / "failures.txt").exists():
        cautions.append("Incomplete: some runs of this sweep failed. See its failures.txt.")
    warnings = "SELECT DISTINCT method, warning FROM promotions WHERE warning IS NOT NULL"
    for found in runs.records(f"{warnings} ORDER BY ALL LIMIT 5"):
        cautions.append(f"Unmet precondition of {found['method']}: {found['warning']}.")
    for found in runs.records(ERASED):
        cautions.append(f"With {found['defense']}, {erasure_sentence(found)}.")


def add_runs(report: Report) -> None:
    notes = {note: None for one in report.runs.manifests.values() for note in one["notes"]}
    records, sql = report.query(RUNS)
    columns = dict(COLUMNS)
    if len({record["defense"] for record in records}) > 1:  # each name starts with its defense
        del columns["defense"]
    report.page.add("What was run", PageTable("Runs", records, columns, " ".join(notes), sql))
