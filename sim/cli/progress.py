"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from sim.cli.interrupts import raise_if_pressed
from sim.core import startup


def start_quickly() -> None:
    """Be in start-up until the first step of progress, or the command's end."""
    startup.begin()
    click.get_current_context().call_on_close(startup.finish)


@contextmanager
def progress(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the count that is done."""
    with _display(what, total) as show:

        def advance(done: int) -> None:
            raise_if_pressed()
            startup.finish()
            show(done)

        yield advance


@contextmanager
def _display(what: str, total: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield _lines(what, total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(what, *columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.update(task, completed=done)


def _lines(what: str, total: int) -> Callable[[int], None]:
    started, step = time.monotonic(), -(-total // 6)

    def report(done: int) -> None:
        if done and (done % step == 0 or done == total):
            left = (time.monotonic() - started) * (total - done) / done
            note = f", about {left:.0f} s left" if left >= 1 else ""
            print(f"{what} {done:,}/{total:,}{note}", file=sys.stderr)

    return report
