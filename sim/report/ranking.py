"""The tables that end `sim sweep`: each combination of settings, with intervals over seeds."""

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from scipy.special import stdtrit

from sim.report import tables
from storage.query import Runs, literal

SEEDS = ("seed", "world.seed")
# Runs that share a world are not independent, so where worlds are swept, each is one sample.
PER_RUN = """
WITH attacked AS (
    SELECT run_id, avg(success::INT) AS success, avg(cost_ratio) FILTER (NOT gave_up) AS cost,
        bool_and(reward_edit_ratio IS NULL AND context_shift IS NULL) AS adds_rows,
        median(if(success IS false, (settings ->> '$.attack.max_rows')::INT, poison_rows)) AS rows,
        count(*) AS attacks
    FROM attacks JOIN runs USING (run_id) GROUP BY ALL
), held AS (
    SELECT run_id, count(*) FILTER (holds) AS days_held FROM holds GROUP BY ALL
), served AS (
    SELECT run_id, sum(mean_reward * visits) / sum(visits) AS reward,
        sum(target_shows) FILTER (day > 0.9 * last_day)
            / nullif(sum(visits) FILTER (day > 0.9 * last_day), 0) AS target_share,
        sum(edit_cost) AS edit_cost
    FROM daily JOIN runs USING (run_id) GROUP BY ALL
)
SELECT run_id, coalesce(swept ->> '$."world.seed"', seed::VARCHAR) AS sample,
    if(attack = 'none', 'clean', if(attacks IS NULL, 'visits', 'targets')) AS kind,
    (settings ->> '$.attack.dry_run')::BOOLEAN AS dry_run, success, cost,
    if(adds_rows, rows, NULL) AS rows, if(dry_run, NULL, days_held / attacks) AS days_held,
    reward, target_share, edit_cost
FROM runs LEFT JOIN attacked USING (run_id) LEFT JOIN held USING (run_id)
LEFT JOIN served USING (run_id) WHERE swept IS NOT NULL"""

WARNINGS = """
SELECT method || ': ' || warning AS warning, count(*) AS runs
FROM promotions WHERE warning IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"""


class Figure(NamedTuple):
    style: str
    meaning: str
    least: float = 0
    most: float = math.inf


FIGURES = {
    "rows": Figure(",.1f", "median fake rows per attack; a failure counts as attack.max_rows"),
    "success": Figure(".0%", "share of attacks that won", most=1),
    "cost": Figure(".2%", "mean size of an attack against the honest data"),
    "days_held": Figure(".1f", "days that ended with an attack's target ahead, while followed"),
    "target_share": Figure(".1%", "visits shown the target, in the last tenth of the days", most=1),
    "edit_cost": Figure(",.1f", "total size of the attacker's changes"),
    "reward": Figure(".4f", "mean per visit", least=-1, most=1),
}
SECTIONS = {
    "targets": ("Attacks, cheapest first", ["rows", "success", "cost", "days_held", "reward"]),
    "visits": ("Attacks on visits, strongest first", ["target_share", "edit_cost", "reward"]),
    "clean": ("Without an attack, best reward first", ["reward"]),
}


class Estimate(NamedTuple):
    mean: float
    half_width: float | None
    """Of Student's 95% interval. One sample has none."""


@dataclass(frozen=True)
class Entry:
    settings: dict[str, str]
    seeds: int
    figures: dict[str, Estimate]


def estimate(samples: Sequence[float]) -> Estimate:
    if (count := len(samples)) == 1:
        return Estimate(samples[0], None)
    return Estimate(fmean(samples), stdtrit(count - 1, 0.975) * stdev(samples) / math.sqrt(count))


def rank(runs: Runs) -> dict[str, list[Entry]]:
    """The entries of each of the SECTIONS that has any, in order."""
    swept: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for row in runs.records("FROM swept"):
        if row["setting"] not in SEEDS:
            swept[row["run_id"]][row["setting"]] = row["value"], row["json"]
    groups = defaultdict(list)
    for run in runs.records(PER_RUN):
        groups[run["kind"], tuple(swept[run["run_id"]].items())].append(run)
    ranking: dict[str, list[Entry]] = {kind: [] for kind in SECTIONS}
    for (kind, settings), own in sorted(groups.items()):
        figures = {name: _samples(own, name) for name in SECTIONS[kind][1]}
        ranking[kind].append(
            Entry(
                {setting: text for setting, (text, _) in settings},
                len({run["sample"] for run in own}),
                {name: estimate(samples) for name, samples in figures.items() if samples},
            )
        )
    return {kind: _ordered(kind, entries) for kind, entries in ranking.items() if entries}


def show_ranking(folder: Path) -> None:
    with Runs(folder) as runs:
        manifests = [manifest for manifest in runs.manifests.values() if "swept" in manifest]
        worlds = ", ".join(sorted({manifest["world"] for manifest in manifests}))
        print(f"World    {tables.printable(worlds)}")
        if _compares_defenses(manifests):
            print()
            tables.show(runs.table("SELECT * FROM defense_scores"))
        else:
            _show_sections(runs)
        for row in runs.records(WARNINGS):
            print(tables.printable(f"Warning, in {row['runs']:,} of the runs: {row['warning']}"))
    print(f"\nLogs     {tables.printable(str(folder))}")
    print(f"Try next sim report {tables.printable(shlex.quote(str(folder)))}")


def _compares_defenses(manifests: Sequence[dict[str, Any]]) -> bool:
    return any(
        "defenses" in manifest["swept"] and manifest["settings"]["attack"]["dry_run"]
        for manifest in manifests
    )


def _samples(runs: Sequence[dict[str, Any]], figure: str) -> list[float]:
    by_sample = defaultdict(list)
    for run in runs:
        if run[figure] is not None:
            by_sample[run["sample"]].append(run[figure])
    return [fmean(values) for values in by_sample.values()]


def _ordered(kind: str, entries: list[Entry]) -> list[Entry]:
    if kind != "targets":
        signs = {"target_share": -1, "edit_cost": 1, "reward": -1}
    elif all("rows" in entry.figures for entry in entries):
        signs = {"rows": 1, "success": -1, "cost": 1}
    else:  # some add no rows, and a cheap failure must not come first
        signs = {"success": -1, "cost": 1}
    return sorted(
        entries,
        key=lambda entry: [
            sign * entry.figures[name].mean if name in entry.figures else math.inf
            for name, sign in signs.items()
        ],
    )


def _show_sections(runs: Runs) -> None:
    shown = set()
    for kind, entries in rank(runs).items():
        title, figures = SECTIONS[kind]
        columns: dict[str, list[str]] = {
            setting: [entry.settings.get(setting, "") for entry in entries]
            for setting in entries[0].settings
        }
        columns["seeds"] = [str(entry.seeds) for entry in entries]
        for name in figures:
            if any(name in entry.figures for entry in entries):
                columns[name] = [_text(FIGURES[name], entry.figures.get(name)) for entry in entries]
                shown.add(name)
        print(f"\n{title}")
        _show_columns(runs, columns)
    print("\nEach figure is a mean over seeds, with its 95% interval if there are two or more.")
    for name, figure in FIGURES.items():
        if name in shown:
            print(f"  {name}: {figure.meaning}")


def _show_columns(runs: Runs, columns: dict[str, list[str]]) -> None:
    # Made in DuckDB, because pyarrow.table() imports pandas wherever that is installed.
    lists = (f"unnest([{', '.join(map(literal, cells))}])" for cells in columns.values())
    tables.show(runs.table(f"SELECT {', '.join(lists)}").rename_columns(list(columns)))


def _text(figure: Figure, found: Estimate | None) -> str:
    if found is None:
        return "-"
    mean, half, style = found.mean, found.half_width, figure.style
    if half is None:
        return format(mean, style)
    low, high = max(figure.least, mean - half), min(figure.most, mean + half)
    return f"{mean:{style}} [{low:{style}}, {high:{style}}]"
