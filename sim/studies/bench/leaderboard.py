"""Results of `sim bench`, ranked in a Markdown page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sim.core.errors import InputError
from sim.report.page.blocks import cell
from sim.report.tables import printable
from sim.studies.bench.result import ALL, BASELINE_ROWS, BenchResult, Record
from sim.studies.bench.suite import THREATS, VERSION
from sim.studies.bench.wording import HEADLINE, figure, headline_rows

INTRODUCTION = f"""\
# Leaderboard

Scores on suite {VERSION} of `sim bench`, whose worlds are generated. [The benchmark](bench.md)
explains the figures, and how to add an entry. `sim leaderboard` writes this page.
"""
RANKING = """\
Entries with no flag come first. Brackets hold 95% intervals, and baselines are in italics.
"""


def leaderboard(paths: Sequence[Path]) -> str:
    """The page for these JSON files, and for those in these folders."""
    files = [
        f for path in paths for f in (sorted(path.glob("*.json")) if path.is_dir() else [path])
    ]
    results = sorted(map(_standard_result, files), key=_rank)
    if not results:
        return f"{INTRODUCTION}\nThere are no entries.\n"
    # Baselines of the full suite, if any entry has them.
    reference = min(results, key=lambda result: result.quick)
    shown = [(r, headline_rows(r)[0]) for r in results if r.defense not in BASELINE_ROWS]
    shown += [(reference, r) for r in headline_rows(reference) if r["defense"] in BASELINE_ROWS]
    overall = (
        [_name(result, row), *(str(cell(row, k, c)) for k, c in list(HEADLINE.items())[1:])]
        for result, row in shown
    )
    parts = [
        INTRODUCTION,
        RANKING,
        _table([column.title for column in HEADLINE.values()], overall),
        "## Gain by threat\n",
        _table(["defense", *THREATS, "proven floor"], (_by_threat(*entry) for entry in shown)),
    ]
    if len({result.code for result in results}) > 1:
        parts.append("The entries were made with different code, so their attackers may differ.\n")
    return "\n".join(parts)


def _standard_result(file: Path) -> BenchResult:
    result = BenchResult.load(file)
    if result.suite != VERSION:
        raise InputError(f"{file} is of suite {result.suite}, and this is suite {VERSION}.")
    if result.shift or result.only:
        raise InputError(f"{file} was made with --shift or --only, so it is no standard score.")
    if not result.headlines:
        raise InputError(f"{file} has no overall score.")
    return result


def _rank(result: BenchResult) -> tuple[bool, bool, float, str]:
    row = result.headlines[0]
    return result.quick, bool(row["flags"]), -(row["gain"] or 0), result.defense


def _name(result: BenchResult, row: Record) -> str:
    name = re.sub(r"[\\`*<>\[\]|&]", r"\\\g<0>", printable(row["defense"]))
    return (f"*{name}*" if name in BASELINE_ROWS else name) + " (quick)" * result.quick


def _by_threat(result: BenchResult, row: Record) -> list[str]:
    own = {r["threat"]: r for r in result.rows(defense=row["defense"], condition=ALL)}
    gains = [figure(own.get(threat, {}), "gain").value for threat in THREATS]
    return [_name(result, row), *gains, figure(own.get("lead_0", {}), "floor").value]


def _table(titles: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [titles, ["---"] * len(titles), *rows])
