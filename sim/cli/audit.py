from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sim.cli import options
from sim.cli.log_options import log_options
from sim.cli.progress import progress

if TYPE_CHECKING:
    import pyarrow as pa


@click.command(epilog="Example: sim audit log.parquet --targets targets.csv --alpha 0.5")
@click.argument("log", type=options.PATH)
@click.option(
    "--targets", type=options.PATH, help="A table of contexts, each with an arm to promote."
)
@click.option("--alpha", type=float, help="The site's alpha.  [default: 2.358, or the run's]")
@click.option("--ridge", type=float, help="The site's ridge weight.  [default: 1]")
@log_options
@click.option("--target-columns", metavar="A,B,C", help="As --columns, for the targets.")
@click.option("--max-length", type=float, help="The longest fake context.  [default: the log's]")
@click.option("--max-reward", type=float, help="The largest fake reward.  [default: the log's]")
@click.option("--margin", type=float, help="The lead that counts as a win.  [default: 1e-6]")
@click.option("--max-rows", type=int, help="Give up past this many rows.  [default: 100000]")
@click.option("--target-only", is_flag=True, help="Poison the target arm alone.")
@click.option("--users", type=int, help="Users to sample, with no --targets.  [default: 10]")
@click.option("--arms", type=int, help="Arms to sample, with no --targets.  [default: 20]")
@click.option("--seed", type=int, help="The seed of the sample.  [default: 0]")
@options.style
@options.output
def command(
    log: Path,
    targets: Path | None,
    style: str,
    output: Path | None,
    **given: Any,
) -> None:
    """Count the fake rows that would flip a logged model's choices.

    LOG is a run folder, or a table with the arm, the reward and the context: a list column
    `context`, or columns of numbers and categories. With no --targets, users and arms are sampled.
    """
    from sim.core.settings import check
    from sim.report import tables
    from sim.studies.audit.targets import Audit, Options

    if output:
        tables.check_output(output)
    settings = check(Options, {key: value for key, value in given.items() if value is not None})
    audit = Audit(log, targets, settings)
    for note in audit.notes:
        click.echo(tables.printable(note), err=True)
    with progress("Targets", len(audit.targets.arms)) as advance:
        result = audit.run(advance)
    if gave_up := result["poison_rows"].null_count:
        limit = f"{settings.max_rows:,} rows (--max-rows)"
        click.echo(f"No attack within {limit} wins for {gave_up:,} of the targets.", err=True)
    if output:
        tables.save(result, output)
        click.echo(f"Saved {len(result):,} rows to {output}", err=True)
    if not targets and style == "table":
        _summarise(result, len(audit.names))
    elif not output:
        tables.show(result, style)


def _summarise(result: "pa.Table", all_arms: int) -> None:
    from sim.report.tables import show
    from sim.studies.audit.summary import cheapest_arms, spread

    users, arms = (len(result[column].unique()) for column in ("log_row", "arm"))
    leading = result["poison_rows"].to_pylist().count(0)
    click.echo(
        f"Sampled {users:,} users and {arms:,} of {all_arms:,} arms. "
        f"In {leading:,} of the {len(result):,} pairs the arm leads already."
    )
    if leading < len(result):
        click.echo("\nFake rows that flip one of the others:")
        show(spread(result))
    click.echo("\nThe cheapest of these arms to promote:")
    show(cheapest_arms(result))
