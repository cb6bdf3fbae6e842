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
    "--targets",
    type=options.PATH,
    help="A table of targets. Each is a user's context and the arm that the attacker wants "
    "shown to that user.",
)
@click.option(
    "--promote",
    metavar="ARM",
    help="Count the rows that raise this arm's share of visitors to --share. The arm need not "
    "be in the log.",
)
@click.option("--bury", metavar="ARM", help="Count the rows that cut this arm's share to --share.")
@click.option(
    "--share",
    type=float,
    help="The share of visitors, from 0 to 1, that --promote or --bury aims at.  [default: "
    "0.2; to bury, a tenth of the arm's present share]",
)
@click.option(
    "--segment",
    metavar="SQL",
    help="Count only the visitors who meet a condition, such as \"country = 'fr'\".",
)
@click.option("--new-arm", metavar="ARM", help="Add an arm with no rows, which targets may name.")
@model_options
@log_options
@click.option(
    "--target-columns", metavar="A,B,C", help="Column names for a --targets file with no header."
)
@click.option(
    "--max-length",
    type=float,
    help="The largest Euclidean length of a fake context.  [default: the largest in the log]",
)
@click.option(
    "--max-reward",
    type=float,
    help="Allow fake rewards from minus this to plus this.  [default: the log's range]",
)
@click.option(
    "--margin",
    type=float,
    help="How far the target's score must be above every other arm's.  [default: 1e-6]",
)
@click.option("--max-rows", type=int, help="Give up past this many rows.  [default: 100000]")
@click.option("--target-only", is_flag=True, help="Add fake rows to the target arm only.")
@click.option(
    "--rows-per-account",
    type=int,
    help="The most rows that one fake account may send.  [default: what 99% of real accounts "
    "stay within in one update]",
)
@click.option("--users", type=int, help="Users to sample.  [default: 10; with --defense, 4]")
@click.option("--arms", type=int, help="Arms to sample.  [default: 20; with --defense, 5]")
@click.option("--seed", type=int, help="The seed of samples and searches.  [default: 0]")
@click.option(
    "--table",
    type=click.Choice(["targets", "shares", "kept"]),
    help="Print or save just one table: the rows to win each user (targets), the rows to "
    "promote or bury each arm (shares), or the weight that the log's own rows keep behind"
    " --defense (kept).",
)
@options.style
@options.output
@click.option("--plans", type=options.PATH, help="Save the fake rows as .csv, .json or .parquet.")
@click.option("--report", type=options.PATH, help="Write one .html page for a manager.")
@click.option(
    "--fail-under",
    type=int,
    metavar="ROWS",
    help="Exit with code 3 if an attack wins with fewer rows than this.",
)
@click.option(
    "--contexts",
    type=click.Choice(["any", "observed"]),
    help="Which attacker --plans and --fail-under use: one who may send any context, or only "
    "those observed in the log.  [default: any]",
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
