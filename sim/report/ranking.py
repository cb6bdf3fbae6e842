"""The tables that end `sim sweep`. They format `variant_scores` and `defense_scores`."""

import math
import shlex
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from sim.report import tables
from sim.report.wording import Record, clear_winner
from storage.query import Runs
from storage.stored import literal

WARNINGS = """
SELECT warning, count(*) AS runs FROM (
    SELECT method || ': ' || warning AS warning FROM promotions WHERE warning IS NOT NULL
    {}
) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20"""
SCORES = """
FROM variant_scores LEFT JOIN (SELECT variant, COLUMNS('^shows_') FROM reach_scores) USING (variant)
ORDER BY variant"""
ERASURES = """UNION ALL SELECT defense || ' erases ' || outcome
    FROM outcome_weights JOIN variants USING (run_id) WHERE erased"""


class Figure(NamedTuple):
    style: str
    meaning: str


FIGURES = {
    "samples": Figure(",", "seeds, or worlds if those vary"),
    "targets": Figure(",", "attacks counted"),
    "median_rows": Figure(",.1f", "fake rows per attack; a failure counts as attack.max_rows"),
    "gain": Figure(",.2f", "those rows as a multiple of the undefended rows, target by target"),
    "success_rate": Figure(".0%", "share of attacks whose target led in time"),
    "free": Figure(",", "wins that needed no attack; in success_rate, but not in rows or days"),
    "led_late": Figure(",", "failures whose target led after the horizon"),
    "undecided": Figure(",", "attacks still open when their run ended"),
    "cost_ratio": Figure(".2%", "mean size of an attack against the honest data"),
    "days_held": Figure(".1f", "days that the median win kept its target ahead, while followed"),
    "poison_caught": Figure(".0%", "share of the fake rows' weight that was removed"),
    "honest_lost": Figure(".1%", "share of the honest rows' weight that was removed"),
    "reward_lost": Figure("z.2%", "share lost of the undefended site's reward or clicks"),
    "learning_kept": Figure("z.2f", "1 learns as well as with no defense, and 0 not at all"),
    "shows_moved": Figure(",.0f", "shows gained by promoting, or lost by burying"),
    "shows_per_row": Figure(",.1f", "those shows for each fake row"),
    "shows_per_account": Figure(",.1f", "those shows for each fake account"),
    "target_share": Figure(".1%", "visits shown the target, in the last tenth of the days"),
    "edit_cost": Figure(",.1f", "total size of the attacker's changes"),
    "reward": Figure(".4f", "mean per visit"),
    "click_rate": Figure(".2%", "share of visits with a click"),
}
EARNED = ["reward", "click_rate"]
REACH = ["shows_moved", "shows_per_row", "shows_per_account"]
APART = ["free", "led_late", "undecided"]
SECTIONS = {
    "targets": (
        "Attacks, cheapest first",
        ["targets", "median_rows", "success_rate", *APART, "cost_ratio", "days_held", *EARNED],
    ),
    "audience": (
        "Attacks on an audience, strongest first",
        [*REACH, "target_share", "edit_cost", *EARNED],
    ),
    "clean": ("Without an attack, best reward first", EARNED),
}


def rank(runs: Runs) -> dict[str, list[Record]]:
    """The rows of `variant_scores` in each of the SECTIONS that has any, in order."""
    rows = runs.records(SCORES)
    by_kind = {kind: [row for row in rows if row["kind"] == kind] for kind in SECTIONS}
    return {kind: _ordered(own) for kind, own in by_kind.items() if own}


def show_ranking(folder: Path) -> None:
    with Runs(folder) as runs:
        manifests = [manifest for manifest in runs.manifests.values() if "swept" in manifest]
        worlds = ", ".join(sorted({manifest["world"] for manifest in manifests}))
        print(f"World    {tables.printable(worlds)}")
        scores = runs.records("FROM defense_scores") if _compares_defenses(manifests) else []
        priced = any(row["attack"] for row in scores)
        shown = _show_defenses(runs, scores) if priced else _show_sections(runs)
        print("\nBrackets hold 95% intervals, where there are enough seeds or attacks for one.")
        for name, figure in FIGURES.items():
            if name in shown:
                print(f"  {name}: {figure.meaning}")
        # Finding erasures reads every visit, so it is done once, and only if there is a defense.
        unseen = not priced and any(manifest["defense"] != "none" for manifest in manifests)
        for row in runs.records(WARNINGS.format(ERASURES if unseen else "")):
            print(tables.printable(f"Warning, in {row['runs']:,} of the runs: {row['warning']}"))
    print(f"\nLogs     {tables.printable(str(folder))}")
    print(f"Try next sim report {tables.printable(shlex.quote(str(folder)))}")


def _compares_defenses(manifests: Sequence[Record]) -> bool:
    return any(
        "defenses" in manifest["swept"] and manifest["settings"]["attack"]["dry_run"]
        for manifest in manifests
    )


def _order(rows: Sequence[Record]) -> dict[str, int]:
    """The figures to sort by, each with 1 if less is better and -1 if more is."""
    if rows[0]["kind"] == "clean":
        return {"reward": -1}
    if rows[0]["kind"] == "audience":
        return {"shows_moved": -1, "target_share": -1, "edit_cost": 1}
    if all(row["touches"] == "rows" for row in rows):
        return {"median_rows": 1, "success_rate": -1, "cost_ratio": 1}
    return {"success_rate": -1, "cost_ratio": 1}  # a cheap failure must not come first


def _ordered(rows: Sequence[Record]) -> list[Record]:
    signs = _order(rows).items()
    return sorted(
        rows,
        key=lambda row: [math.inf if row[name] is None else by * row[name] for name, by in signs],
    )


def _show_sections(runs: Runs) -> set[str]:
    shown = set()
    for kind, rows in rank(runs).items():
        title, figures = SECTIONS[kind]
        shown |= _show(runs, title, rows, ["attack", "defense", "setting"], ["samples", *figures])
        _show_verdict(rows, next(iter(_order(rows))), "First place", "variant")
    return shown


def _show_defenses(runs: Runs, scores: Sequence[Record]) -> set[str]:
    title = "Attacks on each defense; best is each target's cheapest win"
    figures = ["targets", "median_rows", "gain", "success_rate", "free", "poison_caught"]
    attacked = [row for row in scores if row["attack"]]
    shown = _show(runs, title, attacked, ["setting", "defense", "attack"], figures)
    best = (row for row in scores if row["attack"] == "best")
    for setting, own in groupby(best, lambda row: row["setting"]):
        where = "" if setting == "plain" else f" with {setting}"
        _show_verdict(list(own), "median_rows", f"Costliest to beat{where}", "defense")
    each = list({(row["setting"], row["defense"]): row for row in scores}.values())
    figures = ["honest_lost", "reward_lost", "learning_kept", "flags"]
    return shown | _show(runs, "With no attacker", each, ["setting", "defense"], figures)


def _show_verdict(rows: Sequence[Record], figure: str, title: str, name: str) -> None:
    if clear_winner(rows, figure):
        flags = f" ({rows[0]['flags']})" if rows[0].get("flags") else ""
        print(tables.printable(f"{title}: {rows[0][name]}{flags}."))
    elif len(rows) > 1:
        why = f"the top two's intervals of {figure} overlap or are missing"
        print(tables.printable(f"{title}: no clear winner, as {why}."))


def _show(
    runs: Runs, title: str, rows: Sequence[Record], labels: Sequence[str], figures: Sequence[str]
) -> set[str]:
    """Print the labels that vary and the figures that apply, and return their names."""
    varying = [name for name in labels if len({row[name] for row in rows}) > 1] or labels[:1]
    columns = {name: [row[name] for row in rows] for name in varying}
    clicks_only = all(row.get("click_rate") is not None for row in rows)
    for name in figures:
        blank = (None, 0, "") if name in (*APART, "flags") else (None,)
        if any(row[name] not in blank for row in rows) and not (name == "reward" and clicks_only):
            columns[name] = [row[name] if name == "flags" else _text(row, name) for row in rows]
    print(f"\n{title}")
    _show_columns(runs, columns)
    return set(columns)


def _show_columns(runs: Runs, columns: Mapping[str, list[str]]) -> None:
    # Made in DuckDB, because pyarrow.table() imports pandas wherever that is installed.
    lists = (f"unnest([{', '.join(map(literal, cells))}])" for cells in columns.values())
    tables.show(runs.table(f"SELECT {', '.join(lists)}").rename_columns(list(columns)))


def _text(row: Record, name: str) -> str:
    style, low, high = FIGURES[name].style, row.get(f"{name}_low"), row.get(f"{name}_high")
    if row[name] is None:
        return "-"
    at_least = ">= " if name == "median_rows" and row["capped"] else ""
    interval = "" if low is None else f" [{low:{style}}, {high:{style}}]"
    return f"{at_least}{row[name]:{style}}{interval}"
