"""`sim.audit`, and the steps that it shares with the command."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Any

import pyarrow as pa

from sim.config.plugins import blaming
from sim.core.blas import one_blas_thread
from sim.core.settings import check
from sim.report import tables
from sim.report.page.render import check_page_file, write_page
from sim.report.wording import counted
from sim.studies.audit.exposure import ROWS, Exposure
from sim.studies.audit.kept import erasures
from sim.studies.audit.model import load_defenses
from sim.studies.audit.page import manager_page
from sim.studies.audit.results import TABLES, goals_table, kept_table, plans_table
from sim.studies.audit.settings import AuditOptions
from sim.studies.audit.study import Audit, Progress, silent
from storage.files import user_path

RECOMMENDED = [{"kind": "recommended"}]


def audit(log: object, targets: object = None, **options: Any) -> pa.Table:
    """Count the fake rows that would steer a logged model, with the options of `sim audit`.

    The result has one row per target, or per arm to promote or bury.

    The log and the targets are paths, Arrow tables, or pandas or Polars frames. What was assumed
    is in `schema.metadata[b"notes"]`, and `fail_under`'s verdict in `[b"gate"]`.
    """
    with one_blas_thread():  # the matrices are too small for threads to pay
        return finish(start(log, targets, options))


def start(
    log: object, targets: object, given: dict[str, Any], progress: Progress = silent
) -> Audit:
    """Check the options and read the files."""
    options = check(AuditOptions, given)
    if options.plans:
        tables.check_output(user_path(options.plans), "--plans")
    if options.report:
        check_page_file(user_path(options.report))
    return Audit(log, targets, options, progress)


def finish(audit: Audit) -> pa.Table:
    """Work out the table that was asked for, and save the plans and the page."""
    options = audit.options
    with blaming(audit.defenses), _behind_recommended(audit) as recommended:
        result = TABLES[options.table or goals_table(audit)](audit)
        audit.warnings += erasures(kept_table(audit)) if audit.defenses else []
        metadata = {"notes": "\n".join([*audit.notes.values(), *audit.warnings])}
        if options.fail_under:
            metadata["gate"] = "failed" if gate_failure(audit) else "passed"
        if options.plans:
            tables.save(plans_table(audit), user_path(options.plans))
        if options.report:
            write_page(manager_page(audit, recommended), user_path(options.report))
    return result.replace_schema_metadata(metadata)


@contextmanager
def _behind_recommended(audit: Audit) -> Iterator[Callable[[], Exposure]]:
    """The page needs a replay of the whole log, which runs beside the rest of the audit."""
    if not audit.options.report or audit.options.defense == RECOMMENDED:
        yield lambda: audit.audited
        return
    ended = Event()

    def stop_if_ended(done: int) -> None:
        if ended.is_set():
            raise CancelledError

    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(audit.behind, load_defenses(RECOMMENDED), stop_if_ended).result
        finally:
            ended.set()


def gate_failure(audit: Audit) -> str | None:
    """Why `fail_under` is not met, if it is not. A goal that is met already takes no attack."""
    if not (least := audit.options.fail_under):
        return None
    column = ROWS[audit.options.contexts]
    counts = TABLES[goals_table(audit)](audit)[column].to_pylist()
    if not (cheap := [count for count in counts if count and count < least]):
        return None
    return (
        f"Failed: {column} is under {least:,} for {len(cheap):,} of "
        f"{counted(len(counts), 'goal')}. The cheapest takes {counted(min(cheap), 'row')}."
    )
