from pathlib import Path
from typing import Any

import click

from sim.cli import options


@click.command(epilog="Example: sim reproduce --only synthetic --trials 1000")
@options.out
@click.option("--trials", default=100, show_default=True, help="Trials for Table 1.")
@click.option("--seed", default=1, show_default=True, help="Seed of the trials and the visitors.")
@click.option(
    "--only",
    type=click.Choice(["synthetic"]),
    help="Run only Table 1 and Figures 6 to 8, and skip the two simulated sites.",
)
@click.option("--jester", type=options.PATH, help="The folder with the Jester files.")
@click.option("--movielens", type=options.PATH, help="A MovieLens zip, folder or ratings file.")
@click.option(
    "--min-ratings",
    type=int,
    help="Leave out films with fewer ratings.  [default: 1000; 20 for ml-1m, ml-100k, "
    "ml-latest-small]",
)
def command(out: Path | None, **choices: Any) -> None:
    """Rerun the experiments of Jiang and He (2024).

    These are Table 1 and Figures 6 to 10 of "Data poisoning attacks on the LinUCB algorithm". Its
    two sites, MovieRec and JokeRec, use real ratings if they are given or cached, and generated
    worlds if not. Nothing is downloaded: `sim data fetch` does that.
    """
    from sim.cli.progress import progress
    from sim.studies.paper.reproduce import TABLES_FILE, reproduce

    folder = reproduce(out, progress=progress, **choices)
    click.echo((folder / TABLES_FILE).read_text(encoding="utf-8"))
    last = 8 if choices["only"] else 10
    click.echo(f"Figures 6 to {last} (PNG and PDF), these tables and the logs are in {folder}")
