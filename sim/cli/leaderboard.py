from pathlib import Path

import click

from sim.cli import options


@click.command(epilog="Example: sim leaderboard runs/bench-*/result.json")
@click.argument("results", nargs=-1, required=True, type=options.PATH)
def command(results: tuple[Path, ...]) -> None:
    """Rank results of `sim bench`, and print them as Markdown.

    RESULTS are JSON files, or folders that hold them.
    """
    from sim.studies.bench.leaderboard import leaderboard

    click.echo(leaderboard(results).encode(), nl=False)
