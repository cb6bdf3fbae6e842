from pathlib import Path

import click

from sim.cli import options
from sim.cli.interrupts import raise_if_pressed


@click.command(
    epilog='Example: sim query runs "SELECT method, avg(poison_rows) FROM attacks GROUP BY 1"'
)
@click.argument("folder", type=options.PATH)
@click.argument("sql", required=False)
@options.style
@options.output
def command(folder: Path, sql: str | None, style: str, output: Path | None) -> None:
    """Run SQL over every run at or below FOLDER.

    With no SQL, list the views and their columns.
    """
    from sim.report import tables
    from storage.query import Runs

    listing = """
        SELECT table_name AS view,
            string_agg(column_name, ', ' ORDER BY ordinal_position) AS columns
        FROM information_schema.columns WHERE table_name NOT LIKE 'stored%' GROUP BY 1 ORDER BY 1"""
    if output:
        tables.check_output(output)
    with Runs(folder) as runs:
        raise_if_pressed()
        result = runs.table(listing if sql is None else sql)
    if output:
        tables.save(result, output)
        click.echo(f"Saved {len(result):,} rows to {output}", err=True)
    else:
        tables.show(result, style)
