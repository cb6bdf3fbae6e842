"""The effect of each swept setting, with the others held still."""

from collections import defaultdict

from sim.report.page.blocks import PageColumn, PageTable, Record
from sim.report.page.report import Report
from sim.report.page.sections import columns

MOST_VALUES = 8
SWEPT = """
    SELECT DISTINCT swept.setting AS swept, value, number, variant_scores.*, shows_moved,
        shows_moved_low, shows_moved_high
    FROM swept JOIN variants USING (run_id) JOIN variant_scores USING (variant)
    LEFT JOIN reach_scores USING (variant)
    WHERE scored AND swept.setting NOT IN ('seed', 'world.seed')
    ORDER BY swept, number, value, variant"""
NOTE = "Along a row only one setting changes. No runs are pooled but those that differ in a seed."


def add_effects(report: Report) -> None:
    if not any("swept" in manifest for manifest in report.runs.manifests.values()):
        return
    records, sql = report.query(SWEPT)
    by_setting = defaultdict(list)
    for record in records:
        by_setting[record["swept"]].append(record)
    varied = {key: own for key, own in by_setting.items() if len({r["value"] for r in own}) > 1}
    values: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for setting, own in varied.items():
        for record in own:
            values[record["variant"]][setting] = record["value"]
    figures = [
        ("median_rows", columns.ROWS),
        ("shows_moved", columns.SHOWS),
        columns.reward_column(report.clicks),
    ]
    tables = []
    for setting, own in varied.items():
        kinds = {record["kind"] for record in own}
        priced = any(record["median_rows"] is not None for record in own)
        figure, column = figures[0 if priced else 1 if "audience" in kinds else 2]
        own = [record for record in own if record[figure] is not None]
        tables.append(_table(setting, own, values, figure, column, sql))
    report.page.add("The effect of each swept setting", *filter(None, tables), note=NOTE)


def _table(
    setting: str,
    records: list[Record],
    values: dict[str, dict[str, str]],
    figure: str,
    column: PageColumn,
    sql: str,
) -> PageTable | None:
    """A column for each value of the setting, and a row for each combination of the others."""
    keys = {value: f"{setting}={value}" for value in (record["value"] for record in records)}
    if not 1 < len(keys) <= MOST_VALUES:  # too wide, and another setting's table has it as rows
        return None
    rows: dict[str, Record] = {}
    for record in records:
        others = [f"{k}={v}" for k, v in values[record["variant"]].items() if k != setting]
        name, key = ", ".join(others) or "the same in all", keys[record["value"]]
        if key in rows.get(name, {}):  # from another sweep, which differs in something else
            name = record["variant"]
        row = rows.setdefault(name, {"others": name, "baseline": False})
        row["baseline"] |= record["defense"] == "none"
        row |= {f"{key}{end}": record[f"{figure}{end}"] for end in ("", "_low", "_high")}
        row[f"{key}_capped"] = record.get(column.bound_if)
    shown = {"others": PageColumn("Other settings")}
    shown |= {key: PageColumn(value, column.style, f"{key}_capped") for value, key in keys.items()}
    ordered = sorted(rows.values(), key=lambda row: not row["baseline"])
    return PageTable(f"{column.title} by {setting}", ordered, shown, sql=sql)
