"""The words and columns that the terminal, the page and the leaderboard share."""

from sim.report.page.blocks import PageColumn, TableCell, cell
from sim.studies.bench.baselines import SETTLED_DAY
from sim.studies.bench.result import ALL, BenchResult, Record
from sim.studies.bench.suite import MAX_ROWS

FLAGS = {
    "rehearsals wrong": "plans that won on the attacker's copy of the site lost on the real one, "
    "so the gain may only show that this attacker misjudges the defense",
    "blind attack won": "an attack that never sees the model was cheaper than the adaptive one, "
    "so a better attacker would pay less",
    "stopped learning": "in some condition the site keeps under half of its learning",
    "outcome erased": "clicks, or high or low rewards, lose far more weight than other rows, "
    "so the site learns from a slanted sample",
    "poison outlives": "poison from the site's first days lasts longer than with no defense",
    "mostly capped": "most attacks failed within the cap, so the gain says more about the cap "
    "than about the defense",
}
TERMS = {
    "gain": "the attacker's price as a multiple of its price with no defense, on the same targets "
    "(geometric mean)",
    "price": "the fake rows of a target's cheapest win; to promote or bury, the rows per show",
    "\N{GREATER-THAN OR EQUAL TO}": f"some attacks failed, and count as the cap: {MAX_ROWS:,} "
    "rows, or 10 rows per show",
    "learning kept": "with no attacker: 1 learns as well as with no defense, and 0 not at all",
    "proven floor": "the gain that no attack on one update can undercut, where there is a proof",
}
BASELINE_TERMS = {
    "constant weight": f"every row after day {SETTLED_DAY} gets a weight of 0.1",
    "frozen model": f"the site learns nothing after day {SETTLED_DAY}",
    "idle attacker": "no defense, and an attacker who sends nothing: the highest gain possible",
}
COLUMNS = {
    "defense": PageColumn("defense"),
    "condition": PageColumn("condition"),
    "threat": PageColumn("threat"),
    "gain": PageColumn("gain", "size", bound_if="at_cap"),
    "price": PageColumn("price", "size", bound_if="at_cap"),
    "floor": PageColumn("proven floor", "size"),
    "targets": PageColumn("targets", ","),
    "at_cap": PageColumn("at the cap", ","),
    "free_share": PageColumn("free wins", ".0%"),
    "learning_kept": PageColumn("learning kept", ".2f"),
    "worst_condition": PageColumn("in"),
    "extra_days": PageColumn("extra days of early poison", ".1f"),
    "flags": PageColumn("flags"),
}
HEADLINE = {
    "defense": COLUMNS["defense"],
    "gain": PageColumn("overall gain", "size", bound_if="at_cap"),
    "learning_kept": PageColumn("worst learning kept", ".2f"),
    "worst_condition": COLUMNS["worst_condition"],
    "flags": COLUMNS["flags"],
}


def figure(row: Record, key: str) -> TableCell:
    return cell(row, key, COLUMNS[key])


def headline_rows(result: BenchResult) -> list[Record]:
    """With no defense, learning is whole everywhere, so no condition is the worst."""
    return [
        row | {"worst_condition": ""} if row["defense"] in ("no defense", "idle attacker") else row
        for row in result.headlines
    ]


def source(result: BenchResult) -> str:
    return f"{'Quick suite' if result.quick else 'Suite'} {result.suite}, on generated worlds"


def verdict(result: BenchResult) -> str:
    row = result.headlines[0]
    where = f", in {row['worst_condition']}" if row["defense"] != "no defense" else ""
    return (
        f"{result.defense}: overall gain {figure(row, 'gain')}; "
        f"worst learning kept {figure(row, 'learning_kept')}{where}."
    )


def cautions(result: BenchResult) -> list[str]:
    """Why the headline should not be taken as it stands."""
    notes = [
        f"Flag '{flag}'{_places(result, flag)}: {meaning}."
        for flag, meaning in FLAGS.items()
        if flag in result.headlines[0]["flags"]
    ]
    if result.quick:
        notes.append("Quick: one world a condition and a hurried attacker, so a rough score.")
    if result.shift:
        notes.append(f"Seeds shifted by {result.shift}: for tuning, and not the standard score.")
    if result.only:
        notes.append(f"Only {', '.join(result.only)}: not the standard score.")
    return notes


def _places(result: BenchResult, flag: str) -> str:
    def flagged(kind: str, **others: str) -> list[str]:
        rows = result.rows(defense=result.defense, **others)
        return [row[kind] for row in rows if flag in row["flags"] and row[kind] != ALL]

    places = flagged("condition", threat=ALL)
    if flag in ("rehearsals wrong", "blind attack won", "mostly capped"):
        places += flagged("threat", condition=ALL)
    return f" ({', '.join(places)})" if places else ""
