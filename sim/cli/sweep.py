from pathlib import Path

import click

from sim.cli import options
from sim.cli.progress import progress, start_quickly
from sim.core.errors import without_controls


@click.command(epilog="Example: sim sweep attacks --set 'sweep.seed=[1, 2, 3]'")
@click.argument("scenario")
@click.option("--out", type=options.PATH, help="Folder for the results.  [default: runs/NAME]")
@options.overrides
@options.workers
@options.scheduler
def command(
    scenario: str,
    out: Path | None,
    overrides: tuple[str, ...],
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Run every combination in a scenario's [sweep], and rank them.

    SCENARIO is a TOML file, or a name from `sim list`. If the command is stopped, run it again to
    carry on.
    """
    start_quickly()
    from sim.studies.sweep.grid import read_grid
    from sim.studies.sweep.run import run_sweep

    outcome = run_sweep(read_grid(scenario, overrides), out, workers, scheduler, progress)
    if outcome.ran or outcome.reused:
        from sim.report.ranking import show_ranking  # only now, so that the workers start sooner

        show_ranking(outcome.folder)
    if outcome.failures:
        raise click.ClickException(without_controls(outcome.failure_report()))
