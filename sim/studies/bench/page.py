"""The benchmark's HTML page."""

from sim.report.page.blocks import Chart, Page, PageColumn, PageTable, Scale, Tile
from sim.studies.bench.result import ALL, BenchResult, Record
from sim.studies.bench.suite import CONDITIONS, THREATS
from sim.studies.bench.wording import (
    BASELINE_TERMS,
    COLUMNS,
    FLAGS,
    HEADLINE,
    TERMS,
    cautions,
    figure,
    headline_rows,
    source,
    verdict,
)

GAIN = Scale("gain over no defense", log=True)
LEARNING = Scale("learning kept")
NO_SCALE = Scale("")


def bench_page(result: BenchResult) -> Page:
    page, headlines = Page(f"Benchmark: {result.defense}", source(result)), headline_rows(result)
    page.findings, page.cautions = [verdict(result)], cautions(result)
    page.tiles = [
        Tile(figure(headlines[0], "gain"), "overall gain over no defense"),
        Tile(figure(headlines[0], "learning_kept"), "learning kept, in the worst condition"),
    ]
    raised = {flag: FLAGS[flag] for flag in FLAGS if any(flag in r["flags"] for r in result.scores)}
    page.terms = TERMS | BASELINE_TERMS | raised
    own = result.rows(defense=result.defense)
    by_threat = [row for row in own if row["condition"] == ALL and row["threat"] != ALL]
    by_condition = [row for row in own if row["threat"] == ALL and row["condition"] != ALL]
    cells = [row for row in own if ALL not in (row["condition"], row["threat"])]
    page.add(
        "Beside the baselines",
        Chart(
            "Gain against learning kept",
            [
                _point(row, "gain", "defense")
                | {f"x{end}": row[f"learning_kept{end}"] for end in ("", "_low", "_high")}
                for row in headlines
            ],
            Scale("worst learning kept"),
            GAIN,
            "dots",
            note="A good defense lies high and to the right.",
        ),
        PageTable("Overall", headlines, HEADLINE),
    )
    page.add(
        "Threats",
        _ranges("Gain by threat", by_threat, "gain", "threat", GAIN),
        PageTable(
            "Each threat, over all conditions",
            [row | {"meaning": THREATS[row["threat"]], "flags": ""} for row in by_threat],
            _columns("threat gain floor price targets at_cap free_share")
            | {"meaning": PageColumn("the attacker's aim")},
        ),
    )
    page.add(
        "Conditions",
        _ranges("Gain by condition", by_condition, "gain", "condition", GAIN),
        _ranges("Learning kept by condition", by_condition, "learning_kept", "condition", LEARNING),
        PageTable(
            "Each condition, over all threats",
            [row | {"meaning": CONDITIONS[row["condition"]].meaning} for row in by_condition],
            _columns("condition gain learning_kept extra_days flags")
            | {"meaning": PageColumn("the site")},
        ),
    )
    page.add(
        "Every cell",
        PageTable(
            "Each condition and threat",
            cells,
            _columns("condition threat gain floor price targets at_cap flags"),
            note="A target counts if, with no defense, it needs an attack and is won.",
            sql="FROM bench_scores",
        ),
    )
    return page


def _columns(keys: str) -> dict[str, PageColumn]:
    return {key: COLUMNS[key] for key in keys.split()}


def _ranges(title: str, rows: list[Record], key: str, series: str, scale: Scale) -> Chart:
    return Chart(title, [_point(row, key, series) for row in rows], NO_SCALE, scale, "ranges")


def _point(row: Record, key: str, series: str) -> Record:
    return {
        "series": row[series],
        "y": row[key],
        "low": row[f"{key}_low"],
        "high": row[f"{key}_high"],
        "capped": key == "gain" and row["at_cap"] > 0,
    }
