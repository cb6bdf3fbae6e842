from pathlib import Path

import click

from sim.cli import options


@click.command(epilog="Example: sim report runs --output findings.html --figures figures")
@click.argument("folder", type=options.PATH)
@click.option("--output", type=options.PATH, help="The page.  [default: FOLDER/report.html]")
@click.option(
    "--figures",
    type=options.PATH,
    metavar="DIR",
    help="Also save each chart there as PDF, each table as LaTeX, and their numbers as CSV.",
)
def command(folder: Path, output: Path | None, figures: Path | None) -> None:
    """Write one HTML page about every run at or below FOLDER.

    The page works offline. An earlier report in its place is replaced, and so are its figures.
    """
    from sim.report.page.write import write_report

    click.echo(write_report(folder, output, figures))
