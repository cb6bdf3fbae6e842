from pathlib import Path

import click

from sim.cli import options
from sim.cli.progress import progress, start_quickly


@click.command(epilog="Example: sim run movierec_30day --set attack.method=tca")
@click.argument("scenario")
@options.out
@options.overrides
def command(scenario: str, out: Path | None, overrides: tuple[str, ...]) -> None:
    """Simulate one site under attack.

    SCENARIO is a TOML file, or a name from `sim list`.
    """
    start_quickly()
    from sim.cli.precompile import compiling_ahead
    from sim.config.scenario import SWEEP_NOT_RUN, scenario_from
    from sim.config.scenario_file import read_scenario
    from sim.live.run import run
    from sim.report.summary import summary

    name, table = read_scenario(scenario, overrides)
    if table.get("sweep"):
        click.echo(SWEEP_NOT_RUN, err=True)
    settings = scenario_from(name, table)
    with compiling_ahead(), progress("Day", settings.days) as on_day:
        folder = run(settings, out, on_day=on_day)
    click.echo(summary(folder))
