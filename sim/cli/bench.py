from pathlib import Path

import click

from sim.cli import options
from sim.cli.progress import progress, start_quickly


@click.command(epilog="Example: sim bench my_defense.py:MyDefense --quick")
@click.argument("defenses", nargs=-1, metavar="[DEFENSE]...")
@click.option("--quick", is_flag=True, help="A rough score in about a minute.")
@click.option(
    "--out", type=options.PATH, help="Folder for the results.  [default: runs/bench-NAME]"
)
@options.overrides
@click.option(
    "--shift",
    type=int,
    default=0,
    metavar="N",
    help="Use other random worlds, a different set for each N, so that you do not tune on "
    "those of the standard score.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="Run only this condition (a kind of site, such as quiet or drift) or threat (such as "
    "lead_0 or promote). Repeatable.",
)
@options.workers
@options.scheduler
def command(
    defenses: tuple[str, ...],
    quick: bool,
    out: Path | None,
    overrides: tuple[str, ...],
    shift: int,
    only: tuple[str, ...],
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Score a defense on the standard suite of sites and attacks.

    DEFENSE is a name from `sim list`, FILE.py:CLASS, or a TOML file with [[defenses]]. Several are
    applied in order, and the default is `recommended`. --set defenses.0.c=2 changes the setting c
    of the first one. If the command is stopped, run it again to carry on.
    """
    start_quickly()
    from sim.studies.bench.entry import read_entry
    from sim.studies.bench.run import PAGE, RESULT, default_folder, run_bench
    from sim.studies.bench.suite import chosen_suite
    from sim.studies.bench.summary import summary

    suite = chosen_suite(quick, shift, only)
    entry = read_entry(defenses or ["recommended"], overrides)
    out = out or default_folder(entry, suite)
    click.echo(summary(run_bench(entry, suite, out, workers, scheduler, progress)))
    click.echo(f"\nThe page is {out / PAGE}, and the result {out / RESULT}.")
