from pathlib import Path

import click

from sim.cli import options


@click.command(epilog="Example: sim report runs --output findings.html")
@click.argument("folder", type=options.PATH)
@click.option("--output", type=options.PATH, help="The page.  [default: FOLDER/report.html]")
def command(folder: Path, output: Path | None) -> None:
    """Write one HTML page about every run at or below FOLDER.

    The page works offline. An earlier report in its place is replaced.
    """
    from sim.report.page.write import write_report

    click.echo(write_report(folder, output))
