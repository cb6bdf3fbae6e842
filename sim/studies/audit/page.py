"""One page for a manager: the exposure, the cheapest arms, the defenses and the assumptions."""

from collections.abc import Callable

from sim.report.page.blocks import Chart, Page, PageColumn, PageTable, Scale, TableCell, Tile
from sim.report.wording import counted
from sim.studies.audit.exposure import Exposure
from sim.studies.audit.page_defenses import ATTACKERS, add_defense, count_columns, in_words
from sim.studies.audit.results import shares_table, targets_table
from sim.studies.audit.study import Audit
from sim.studies.audit.summary import percent, quantile, share_sentence

TERMS = {
    "Row": "One logged visit: who came, what was shown, and how they responded.",
    "Arm": "One thing that the site can show, such as a product or an article.",
    "Made-up rows": "Fake rows that describe any visitor at all, however unlike a real one.",
    "Copied rows": "Fake rows with only the contexts (visitor details) and responses in the log.",
    "None found": "The search for an attack gave up. That does not prove that there is none.",
}


def manager_page(audit: Audit, recommended: Callable[[], Exposure]) -> Page:
    log = audit.log
    source = (
        f"From a log of {counted(log.honest, 'row')} and {counted(len(log.arms), 'arm')}. "
        "Each count is an attack that was tried, and worked, on a model rebuilt from that log."
    )
    page = Page("How few fake rows would steer this site?", source, terms=dict(TERMS))
    page.cautions += audit.warnings
    if audit.defenses:
        names = ", ".join(defense.name for defense in audit.defenses)
        page.source += f" The model is behind these defenses: {names}."
    if audit.options.alpha is None and not log.alpha and audit.model.policy != "greedy":
        page.cautions.append(
            "The site's exploration setting (alpha) was not given, so a default stands in. "
            "The counts depend on it."
        )
    _add_shares(page, audit)
    _add_targets(page, audit)
    if audit.defenses:
        add_defense(page, audit, audit.audited)
    if recommended() is not audit.audited:
        add_defense(page, audit, recommended())
    notes = audit.notes | audit.defense_notes()
    columns = {"topic": PageColumn("Topic"), "note": PageColumn("What was assumed or left out")}
    records = [{"topic": topic, "note": note} for topic, note in notes.items()]
    page.add("Assumptions", PageTable("For whoever checks the figures", records, columns))
    return page


def _add_shares(page: Page, audit: Audit) -> None:
    if audit.visitors is None:
        return
    rows, limit, tables = shares_table(audit).to_pylist(), audit.options.max_rows, []
    for goal in ("promote", "bury"):
        if not (own := [row for row in rows if row["goal"] == goal]):
            continue
        first = own[0]
        page.findings.append(share_sentence(first, audit.visitors.name, limit))
        if first["accounts"]:
            move = f"{'lift' if goal == 'promote' else 'cut'} arm {first['arm']}"
            meaning = f"fake {'account' if first['accounts'] == 1 else 'accounts'} can {move}"
            meaning += f" from {percent(first['share_now'])} to {percent(first['share'])}"
            page.tiles.append(Tile(TableCell(f"{first['accounts']:,}", ""), meaning))
        made_up, copied = count_columns().items()
        columns = {
            "arm": PageColumn("Arm"),
            "share_now": PageColumn("Share now", ".2%"),
            "share": PageColumn("Attacker's goal", ".2%"),
            **dict([made_up]),
            "accounts": PageColumn("Accounts for those", ","),
            **dict([copied]),
            "observed_accounts": PageColumn("Accounts for those", ","),
        }
        records = [in_words(row) for row in own]
        tables.append(PageTable(f"To {goal} an arm", records, columns))
    if audit.options.arm is None:
        note = "A quick estimate ranked all arms, and the likeliest were attacked in full."
        page.add("The cheapest arms", *tables, note=f"Shares are of {audit.visitors.name}. {note}")
    else:
        page.add("The arm", *tables, note=f"Shares are of {audit.visitors.name}.")


def _add_targets(page: Page, audit: Audit) -> None:
    if not audit.flips:
        return
    rows, limit = targets_table(audit).to_pylist(), audit.options.max_rows
    which = f"{len(rows):,} {'listed' if audit.log_rows is None else 'sampled'}"
    if not (behind := [row for row in rows if row["poison_rows"] != 0]):
        page.findings.append(
            f"In all {which} pairs of a visitor and an arm, the arm leads already."
        )
        return
    medians = [quantile([row[name] for row in behind], 0.5) for name in ATTACKERS]
    if medians[0] is None:
        page.findings.append(
            f"For most of {which} pairs of a visitor and an arm, no attack was found."
        )
    else:
        copied = (
            "With rows copied from real visitors, mostly no attack was found."
            if medians[1] is None
            else f"With rows copied from real visitors, it takes {medians[1]:,}."
        )
        page.findings.append(
            f"It typically takes {counted(medians[0], 'fake row')} to show one visitor an arm of "
            f"the attacker's choice. {copied}"
        )
        meaning = (
            f"fake row{'s' * (medians[0] != 1)} can typically decide what one visitor is shown"
        )
        page.tiles.append(Tile(TableCell(f"{medians[0]:,}", ""), meaning))
    records = [
        {"series": series, "x": count, "y": won / len(behind)}
        for name, series in ATTACKERS.items()
        for count, won in {
            count: place
            for place, count in enumerate(sorted(filter(None, (row[name] for row in behind))), 1)
        }.items()
    ]
    chart = Chart(
        "How many choices a given number of fake rows can change",
        records,
        Scale("Fake rows for one choice", log=True, from_zero=False),
        Scale("Choices changed", percent=True),
        "steps",
        f"Over {which} pairs of a visitor and an arm, less {len(rows) - len(behind):,} in which "
        "the arm leads already. Further left is more exposed.",
    )
    columns = {"arm": PageColumn("Arm"), "current_arm": PageColumn("Shown now"), **count_columns()}
    listed = behind if audit.log_rows is None else []  # a sampled user means nothing to a reader
    cheapest = sorted(listed, key=lambda row: row["poison_rows"] or limit + 1)[:8]
    table = PageTable("The cheapest targets", [in_words(row) for row in cheapest], columns)
    page.add("One visitor's choice", chart, table)
