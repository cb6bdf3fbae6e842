"""The part of the manager's page that says what a defense would change."""

from collections.abc import Sequence

import numpy as np

from sim.report.page.blocks import Page, PageColumn, PageTable, Record, text
from sim.report.wording import counted
from sim.studies.audit.exposure import Cost, Exposure
from sim.studies.audit.kept import erasures, weight_kept
from sim.studies.audit.results import ranked_goals
from sim.studies.audit.site import DefendedSite
from sim.studies.audit.study import SHORT_DAYS, Audit
from sim.studies.audit.summary import percent, quantile

ATTACKERS = {"poison_rows": "Made-up rows", "observed_rows": "Copied rows"}
# A defense that was not asked for is tried on this many targets, and arms of each goal.
COMPARED_TARGETS, COMPARED_ARMS = 5, 1
HARDEST_HIT_ARMS = 3
# Less than this gain is within what two searches differ by.
DEARER = 1.2
NONE_FOUND = "none found"


def count_columns(prefix: str = "", suffix: str = "") -> dict[str, PageColumn]:
    return {prefix + name: PageColumn(title + suffix, ">") for name, title in ATTACKERS.items()}


def in_words(record: Record) -> Record:
    """A search that found nothing proves no bound, so it gets words and not a number."""
    counts = {key: count for key, count in record.items() if key.endswith(tuple(ATTACKERS))}
    return record | {key: NONE_FOUND if n is None else f"{n:,}" for key, n in counts.items()}


def add_defense(page: Page, audit: Audit, exposure: Exposure) -> None:
    site = exposure.site
    assert isinstance(site, DefendedSite)
    name = "the recommended defenses" if site.name == "recommended" else f"the defense {site.name}"
    records, kept = _comparison(audit, exposure), weight_kept(audit.log, site.weights)
    page.findings.append(_verdict(audit, name, records, kept["weight_kept"][0].as_py()))
    if exposure is not audit.audited:
        page.cautions += [f"With {name}: {sentence}" for sentence in erasures(kept)]
    columns = {"goal": PageColumn("Attacker's goal"), **count_columns(suffix=", no defense")}
    columns |= count_columns("defended_", ", defended")
    columns = {key: columns[key] for key in sorted(columns, key=lambda key: "observed" in key)}
    weights = kept.to_pylist()
    arms = [row | {"name": f"arm {row['name']}"} for row in weights if row["by"] == "arm"]
    page.add(
        f"What {name} would change",
        PageTable(
            "Fake rows that an attack takes",
            list(map(in_words, records)),
            columns,
            "The attacker knows the defense and sends all rows at once. "
            "A patient one may need fewer.",
        ),
        PageTable(
            "What is left of the log's own rows",
            [row for row in weights if row["by"] != "arm"] + arms[:HARDEST_HIT_ARMS],
            {
                "name": PageColumn("Rows"),
                "rows": PageColumn("Count", ","),
                "weight_kept": PageColumn("Weight kept", ".1%"),
            },
            "A defense also makes honest rows count for less, which slows learning. "
            "The arms are those that lose most.",
        ),
    )


def _comparison(audit: Audit, exposure: Exposure) -> list[Record]:
    plain, everything = audit.undefended, exposure is audit.audited

    def compared(goal: str, before: Sequence[Cost], after: Sequence[Cost]) -> Record:
        old, new = (
            {name: quantile([cost.figures[name] for cost in costs], 0.5) for name in ATTACKERS}
            for costs in (before, after)
        )
        return {"goal": goal} | old | {f"defended_{name}": count for name, count in new.items()}

    ranked, most = ranked_goals(audit), None if everything else COMPARED_ARMS
    goals = [g for up in (True, False) for g in [g for g in ranked if g.promote == up][:most]]
    costs = (audit.share_costs(site, goals) for site in (plain, exposure))
    records = [
        compared(
            f"{'Lift' if goal.promote else 'Cut'} arm {audit.log.arms[goal.arm]} "
            f"to {percent(goal.share)}",
            [before],
            [after],
        )
        for goal, before, after in zip(goals, *costs, strict=True)
    ]
    if flips := [flip for flip in audit.flips if plain.of_flip(flip).figures["poison_rows"] != 0]:
        if not everything:
            order = np.random.default_rng(audit.options.seed).permutation(len(flips))
            flips = [flips[place] for place in order[:COMPARED_TARGETS]]
        goal = f"One visitor's choice (median of {len(flips):,})"
        records.append(
            compared(goal, *(audit.flip_costs(site, flips) for site in (plain, exposure)))
        )
    return records


def _verdict(audit: Audit, name: str, records: list[Record], kept: float | None) -> str:
    left = "" if kept is None else f" The log's own rows would keep {kept:.0%} of their weight."
    if not (tried := [row for row in records if row["poison_rows"]]):
        return f"There was no attack to try against {name}.{left}"
    won = [row for row in tried if row["defended_poison_rows"] is not None]
    gains = sorted(row["defended_poison_rows"] / row["poison_rows"] for row in won)
    if not won:
        return (
            f"Behind {name}, no attack in one update was found, though one that takes weeks may "
            f"do better.{left}"
        )
    times = " to ".join(
        dict.fromkeys(text(round(gain, 1), "size") for gain in (gains[0], gains[-1]))
    )
    verdict = f"Behind {name}, the attacks tried would take {times} times as many rows."
    if stopped := len(tried) - len(won):
        verdict += f" For {stopped} of the {len(tried)} goals, no attack in one update was found."
    elif gains[-1] < DEARER:
        verdict = f"On this log, {name} would not help: attacks take {times} times as many rows."
        if (days := audit.periods[-1].end) < SHORT_DAYS:
            verdict += f" It covers {counted(round(days), 'day')}, and defenses may need weeks."
    return verdict + left
