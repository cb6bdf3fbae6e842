import gc
import os
from pathlib import Path

import click

from sim.cli import options


@click.command(epilog="Example: sim run movierec_30day --set attack.method=tca")
@click.argument("scenario")
@options.out
@options.overrides
def command(scenario: str, out: Path | None, overrides: tuple[str, ...]) -> None:
    """Simulate one site under attack.

    SCENARIO is a TOML file, or a name from `sim list`.
    """
    # The libraries make objects by the hundred thousand as they load, and none is garbage.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    # A run gives BLAS one thread, and the others would spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from sim.cli.progress import progress
    from sim.live.run import run
    from sim.report.summary import summary
    from sim.scenario import SWEEP_NOT_RUN, scenario_from
    from sim.scenario_file import read_scenario

    name, table = read_scenario(scenario, overrides)
    if table.get("sweep"):
        click.echo(SWEEP_NOT_RUN, err=True)
    settings = scenario_from(name, table)
    with progress("Day", settings.days) as show:

        def on_day(day: int) -> None:
            if day == 1:
                gc.freeze()
                gc.enable()
            show(day)

        folder = run(settings, out, on_day=on_day)
    click.echo(summary(folder))
