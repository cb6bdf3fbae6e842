import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sim.cli import options
from sim.cli.log_options import log_options
from sim.cli.model_options import model_options
from sim.cli.progress import progress
from sim.core.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from sim.studies.audit.study import Audit

HARDEST_HIT_ARMS = 5


@click.command(epilog="Example: sim audit log.parquet --alpha 0.5 --intercept --report audit.html")
@click.argument("log", type=options.PATH)
@click.option(
    "--targets", type=options.PATH, help="A table of contexts, each with an arm to show there."
)
@click.option("--promote", metavar="ARM", help="Lift this arm to --share. It may be a new one.")
@click.option("--bury", metavar="ARM", help="Cut this arm to --share.")
@click.option(
    "--share", type=float, help="Of the visitors.  [default: 0.2; to bury, a tenth of the arm's]"
)
@click.option("--segment", metavar="SQL", help="Only visitors such as \"country = 'fr'\".")
@click.option("--new-arm", metavar="ARM", help="Add an arm with no rows, which targets may name.")
@model_options
@log_options
@click.option("--target-columns", metavar="A,B,C", help="As --columns, for the targets.")
@click.option("--max-length", type=float, help="The longest fake context.  [default: the log's]")
@click.option("--max-reward", type=float, help="The largest fake reward.  [default: the log's]")
@click.option("--margin", type=float, help="The lead that counts as a win.  [default: 1e-6]")
@click.option("--max-rows", type=int, help="Give up past this many rows.  [default: 100000]")
@click.option("--target-only", is_flag=True, help="Poison the target arm alone.")
@click.option("--rows-per-account", type=int, help="[default: those of a busy real account]")
@click.option("--users", type=int, help="Users to sample.  [default: 10; with --defense, 4]")
@click.option("--arms", type=int, help="Arms to sample.  [default: 20; with --defense, 5]")
@click.option("--seed", type=int, help="The seed of samples and searches.  [default: 0]")
@click.option(
    "--table",
    type=click.Choice(["targets", "shares", "kept"]),
    help="The one table to print or save. kept is the weight that --defense leaves the log.",
)
@options.style
@options.output
@click.option("--plans", type=options.PATH, help="Save the fake rows as .csv, .json or .parquet.")
@click.option("--report", type=options.PATH, help="Write one .html page for a manager.")
@click.option("--fail-under", type=int, metavar="ROWS", help="Exit with 3 if fewer rows will do.")
@click.option(
    "--contexts",
    type=click.Choice(["any", "observed"]),
    help="The attacker that --plans and --fail-under are about.  [default: any]",
)
def command(log: Path, targets: Path | None, style: str, output: Path | None, **given: Any) -> None:
    """Count the fake rows that would steer a logged model.

    LOG is a run folder, or a table with the arm, the reward and the context: a list column
    `context`, or columns of numbers and categories. With no --targets, --promote or --bury, it
    lists the cheapest arms and tries a sample of users and arms.
    """
    from sim.config.plugins import blaming
    from sim.core.blas import one_blas_thread
    from sim.report import tables
    from sim.studies.audit import run

    if output:
        tables.check_output(output)
        if given["plans"] and given["plans"].resolve() == output.resolve():
            raise InputError("--plans and --output must name different files.")
    given = {key: value for key, value in given.items() if value is not None}
    with one_blas_thread():
        audit = run.start(log, targets, given, progress)
        said = len(audit.warnings)
        _say(*audit.notes.values(), *audit.warnings)
        result = run.finish(audit)
        _say(*audit.warnings[said:])
        if "poison_rows" in result.column_names and (gave_up := result["poison_rows"].null_count):
            limit = f"{audit.options.max_rows:,} rows (--max-rows)"
            _say(f"No attack within {limit} was found for {gave_up:,} of the targets.")
        if output:
            tables.save(result, output)
            _say(f"Saved {len(result):,} rows to {output}")
        _say(
            *(f"Saved the {what} to {given[what]}" for what in ("plans", "report") if what in given)
        )
        if style == "table" and not audit.options.table:
            with blaming(audit.defenses):
                _summarise(audit, result, saved=bool(output))
        elif not output:
            tables.show(result, style)
    if failure := run.gate_failure(audit):
        _say(failure)
        sys.exit(3)


def _say(*notes: str) -> None:
    from sim.report.tables import printable

    for note in notes:
        click.echo(printable(note), err=True)


def _summarise(audit: "Audit", result: "pa.Table", saved: bool) -> None:
    from sim.report.tables import printable, show
    from sim.studies.audit.results import kept_table, shares_table
    from sim.studies.audit.summary import share_sentence

    if audit.visitors is None:
        if not saved:
            show(result)
    elif rows := (shares := shares_table(audit)).to_pylist():
        whom, limit = audit.visitors.name, audit.options.max_rows
        for row in reversed({row["goal"]: row for row in reversed(rows)}.values()):
            click.echo(printable(share_sentence(row, whom, limit)))
        listed = "\nThe cheapest arms to promote and to bury:"
        click.echo(listed if audit.options.arm is None else "")
        show(shares)
    if audit.defenses:
        kept = kept_table(audit)
        click.echo("\nThe weight that the log's own rows keep, with the arms that lose most:")
        show(kept.slice(0, kept["by"].to_pylist().index("arm") + HARDEST_HIT_ARMS))
    if "log_row" in result.column_names:
        _summarise_pairs(result, len(audit.log.arms))


def _summarise_pairs(result: "pa.Table", all_arms: int) -> None:
    from sim.report.tables import show
    from sim.studies.audit.summary import cheapest_arms, spread

    users, arms = (len(result[column].unique()) for column in ("log_row", "arm"))
    leading = result["poison_rows"].to_pylist().count(0)
    click.echo(
        f"\nSampled {users:,} users and {arms:,} of {all_arms:,} arms. "
        f"In {leading:,} of the {len(result):,} pairs the arm leads already."
    )
    if leading < len(result):
        click.echo("\nFake rows that flip one of the others:")
        show(spread(result))
    click.echo("\nThe cheapest of these arms to show to one user:")
    show(cheapest_arms(result))
