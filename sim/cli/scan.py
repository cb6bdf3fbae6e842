import json
from pathlib import Path
from typing import Any

import click

from sim.cli import options
from sim.cli.log_options import log_options
from sim.cli.model_options import model_options


@click.command(epilog="Example: sim scan log.parquet --alpha 0.5 --output weights.parquet")
@click.argument("log", type=options.PATH)
@model_options
@log_options
@options.style
@click.option(
    "--output", type=options.PATH, help="Save each row's weight as .csv, .json or .parquet."
)
def command(log: Path, style: str, output: Path | None, **given: Any) -> None:
    """Find what looks like poison in a log, and weigh each row.

    LOG is a table or a run folder, as for `sim audit`. Give your site's settings, such as --alpha:
    they are used to work out how much the suspect rows changed an arm's share of visitors. With
    --defense, each weight is multiplied by the one that the defense gives.
    """
    import pyarrow as pa

    from sim.core.settings import check
    from sim.report import tables
    from sim.studies.audit.options import ModelOptions
    from sim.studies.audit.scan.findings import Finding
    from sim.studies.audit.scan.run import Scan

    if output:
        tables.check_output(output)
    settings = check(
        ModelOptions, {key: value for key, value in given.items() if value is not None}
    )
    scan = Scan(log, settings)
    for note in scan.notes:
        click.echo(tables.printable(note), err=True)
    result = scan.run()
    if output:
        tables.save(result, output)
        click.echo(f"Saved {len(result):,} rows to {output}", err=True)
    click.echo(result.schema.metadata[b"report"].decode(), err=style != "table")
    if style != "table":
        findings = json.loads(result.schema.metadata[b"findings"])
        tables.show(pa.table({key: [f[key] for f in findings] for key in Finding._fields}), style)
