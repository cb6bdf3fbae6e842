"""A sweep over defenses: what each makes an attacker pay, and what it costs the site."""

from itertools import groupby

from sim.report.page.blocks import Block, Chart, PageColumn, PageTable, Record, Scale, cell
from sim.report.page.report import Report
from sim.report.page.sections import columns
from sim.report.page.sections.attacks import BUDGET, SHARE_WON
from sim.report.page.sections.terms import shipped_headline
from sim.report.wording import clear_winner
from storage.query import literal

MOST_SETTINGS = 6
SCORES = """
    SELECT * REPLACE (if(defense = 'none', 'no defense', defense) AS defense),
        defense = 'none' AS baseline
    FROM defense_scores WHERE attack = 'best' OR attack IS NULL
    QUALIFY count(*) OVER (PARTITION BY setting) > 1
    ORDER BY setting, median_rows DESC, success_rate, reward_lost, defense"""
BUDGETS = """
    SELECT if(own.defense = 'none', 'with no defense', 'behind the defense') AS series,
        stacks.defense AS panel, budget AS x, share_won AS y, targets AS count
    FROM budget_scores AS own
    JOIN (SELECT DISTINCT setting, defense FROM budget_scores WHERE defense <> 'none') AS stacks
        ON stacks.setting = own.setting AND own.defense IN (stacks.defense, 'none')
    WHERE attack = 'best' AND own.setting = {}
    ORDER BY panel, series DESC, x"""
ATTACKER = {
    "defense": PageColumn("Defense"),
    "targets": PageColumn("Targets", ","),
    "free": PageColumn("Free wins", ","),
    "success_rate": columns.SUCCESS,
    "median_rows": columns.ROWS,
    "gain": PageColumn("Times the undefended rows", "size"),
    "poison_caught": PageColumn("Fake rows caught", ".0%"),
    "flags": PageColumn("Warnings"),
}
BEST = (
    "Each target counts its cheapest win among all the attacks tried, "
    "or the most rows allowed if none won."
)
UNPAIRED = " Unpaired: it has not met every attack and target that another defense has."
COSTS = (
    "With no attacker, on the same visitors as the undefended site. Learning kept is 100% if the "
    "site does as well as with no defense, and 0% if it does as badly as one that does not learn."
)
NO_BASELINE = (
    "To see what each defense costs the site, sweep with attack.dry_run = true, "
    "and put the undefended site, [], among the defenses."
)


def add_defenses(report: Report) -> None:
    blocks: list[Block] = []
    note = ""
    if len({score["defense"] for score in report.scores}) > 1:
        scores, sql = report.query(SCORES)
        groups = [list(own) for _, own in groupby(scores, lambda score: score["setting"])]
        for number, own in enumerate(groups):
            where = f" ({own[0]['setting']})" if len(groups) > 1 else ""
            if number < MOST_SETTINGS:
                add_finding(report, own, where)
                blocks += _charts(report, own, where, sql)
            blocks += _tables(report, own, where, sql)
        if all(score["reward_lost"] is None for score in scores):
            note = NO_BASELINE
        tried = {manifest["attack"] for manifest in report.runs.manifests.values()}
        if any(score["attack"] for score in scores) and "adaptive" not in tried:
            report.page.cautions.append(
                "The adaptive attack, which knows the defenses, was not tried, "
                "so a defense may look too strong."
            )
    report.page.add("Defenses", *blocks, _explanations(report), note=note)


def _lost(report: Report) -> PageColumn:
    return columns.LOST._replace(title="Clicks lost") if report.clicks else columns.LOST


def _charts(report: Report, scores: list[Record], where: str, sql: str) -> list[Block]:
    priced = [score for score in scores if score["median_rows"] is not None]
    dots = [
        columns.rows_point(score, "defense")
        | {f"x{end}": score[f"reward_lost{end}"] for end in ("", "_low", "_high")}
        for score in priced
        if score["reward_lost"] is not None
    ]
    lost = Scale(f"{_lost(report).title} with no attacker", percent=True)
    return [
        columns.rows_chart(
            f"Rows to beat each defense{where}", priced, "defense", note=BEST, sql=sql
        ),
        Chart(
            f"Attack cost against {_lost(report).title.lower()}{where}",
            dots,
            lost,
            columns.ROWS_SCALE,
            "dots",
            "Up and to the left is better for the site.",
            "target",
            sql,
        ),
        report.chart(
            f"Success against budget for each defense{where}",
            BUDGETS.format(literal(scores[0]["setting"])),
            BUDGET,
            SHARE_WON,
            kind="steps",
            unit="target",
            note=f"{BEST} Free wins are left out. A lone line hides one just like it.",
        ),
    ]


def _tables(report: Report, scores: list[Record], where: str, sql: str) -> list[Block]:
    site = {
        "defense": PageColumn("Defense"),
        "reward_lost": _lost(report),
        "learning_kept": PageColumn("Learning kept", ".0%"),
        "honest_lost": PageColumn("Honest rows lost", ".1%"),
    }
    attacked = [score for score in scores if score["attack"]]
    costed = [score for score in scores if score["honest_lost"] is not None]
    note = BEST + UNPAIRED * any("unpaired" in score["flags"] for score in scores)
    return [
        PageTable(f"What each defense costs an attacker{where}", attacked, ATTACKER, note, sql),
        PageTable(f"What each defense costs the site{where}", costed, site, COSTS, sql),
    ]


def add_finding(report: Report, scores: list[Record], where: str) -> None:
    ranked = [score for score in scores if score["median_rows"] is not None]
    if len(ranked) < 2:
        return
    best, bare = ranked[0], [score for score in ranked if score["baseline"]]
    first, second = (f"{columns.rows_in_words(one)} against {one['defense']}" for one in ranked[:2])
    if clear_winner(ranked, "median_rows"):
        finding = f"The costliest defense to beat{where} is {best['defense']}."
    else:
        finding = f"These runs cannot tell which defense is costliest to beat{where}: "
        finding += f"{columns.doubt(ranked)}."
    finding += f" At the median, an attacker needs {first}, and {second}."
    if bare and bare[0] not in ranked[:2]:
        finding += f" With no defense it needs {columns.rows_in_words(bare[0])}."
    if best["reward_lost"] is not None and not best["baseline"]:
        lost = cell(best, "reward_lost", columns.LOST)
        finding += f" {_lost(report).title} to {best['defense']} with no attacker: {lost}."
    report.page.findings.append(finding)
    for score in bare + [score for score in ranked if not score["baseline"]]:
        report.tile(
            score, "median_rows", columns.ROWS, f"median rows against {score['defense']}{where}"
        )


def _explanations(report: Report) -> PageTable:
    kinds = {
        defense["kind"]
        for manifest in report.runs.manifests.values()
        for defense in manifest.get("settings", {}).get("defenses", [])
    }
    records = [{"name": kind, "does": shipped_headline(kind, "defense")} for kind in sorted(kinds)]
    shown = {"name": PageColumn("Defense"), "does": PageColumn("What it does")}
    note = (
        "A defense weighs each row before the site learns from it, and + joins those used in turn. "
        "Words in `backticks` are its settings."
    )
    return PageTable("The defenses", [one for one in records if one["does"]], shown, note)
