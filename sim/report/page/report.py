"""A page about runs while it is being built: what its sections share."""

from inspect import cleandoc
from typing import Any

from sim.report.page.blocks import Chart, Page, PageColumn, Record, Scale, Tile, cell
from storage.query import Runs

MOST_LINES = 6
MOST_TILES = 4
PANEL = "conditions AS panel"
DAY = Scale("Day", from_zero=False)
OFTEN_READ = (
    "attack_scores",
    "target_scores",
    "pooled_attacks",
    "variant_scores",
    "daily_scores",
    "reach_scores",
)


class Report:
    def __init__(self, runs: Runs, page: Page) -> None:
        self.runs, self.page = runs, page
        for view in OFTEN_READ:  # held in memory, so that each is worked out once
            runs.records(f"CREATE TABLE kept_{view} AS FROM {view}")
            runs.records(f"CREATE OR REPLACE VIEW {view} AS FROM kept_{view}")
        self.variants = runs.records("FROM variants WHERE scored ORDER BY variant, seeds")
        self.scores = runs.records("FROM variant_scores ORDER BY variant")
        self.crowded = len(self.scores) > MOST_LINES
        self.dry_runs = any(run["dry_run"] for run in self.variants)
        self.clicks = all(run["rewards"] in ("clicks", "binary") for run in self.variants)

    def query(self, sql: str) -> tuple[list[Record], str]:
        """The result, and the SQL as the page shows it."""
        return self.runs.records(sql), cleandoc(sql)

    def chart(self, title: str, sql: str, x: Scale, y: Scale, **options: Any) -> Chart:
        records, shown = self.query(sql)
        # A line with no point at all would only take up a colour.
        drawn = {(one["series"], one.get("panel")) for one in records if one["y"] is not None}
        records = [one for one in records if (one["series"], one.get("panel")) in drawn]
        return Chart(title, records, x, y, sql=shown, **options)

    def curve(
        self, view: str, columns: str, where: str = "true", key: str = "variant", line: str = ""
    ) -> str:
        """SQL for a line per variant, from a view that has the `key` columns of `variants`."""
        line = line or (f"attack AS series, {PANEL}" if self.crowded else "variant AS series")
        return f"""
            SELECT {line},
                {columns}
            FROM {view} JOIN (
                SELECT DISTINCT variant, conditions, setting, defense, attack, attacked, dry_run,
                    first_day
                FROM variants WHERE scored
            ) USING ({key})
            WHERE {where}
            ORDER BY defense <> 'none', conditions, attacked, attack, x"""

    def by_day(self, title: str, figure: str, y: Scale, note: str, where: str = "true") -> Chart:
        """A figure of the live site, which a dry run leaves clean, from `daily_scores`."""
        # An interval over two seeds would fill the whole chart.
        columns = f"""day AS x, {figure} AS y, samples AS count,
                if(samples > 2, {figure}_low, NULL) AS low,
                if(samples > 2, {figure}_high, NULL) AS high,
                if(attacked AND NOT dry_run, first_day, NULL) AS begins"""
        line = f"if(dry_run, 'no attack', attack) AS series, {PANEL}" if self.dry_runs else ""
        sql = self.curve("daily_scores", columns, where, line=line)
        return self.chart(title, sql, DAY, y, note=note, unit="seed")

    def name(self, variant: str) -> str:
        """A variant as a sentence names it, such as "oca" (no defense)."""
        run = next(run for run in self.variants if run["variant"] == variant)
        conditions = f" ({run['conditions']})" if run["conditions"] else ""
        return f"“{run['attack']}”{conditions}"

    def tile(self, record: Record, key: str, column: PageColumn, meaning: str) -> None:
        if record.get(key) is not None and len(self.page.tiles) < MOST_TILES:
            self.page.tiles.append(Tile(cell(record, key, column), meaning))
