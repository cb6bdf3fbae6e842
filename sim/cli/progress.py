"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from sim.cli.interrupts import raise_if_pressed
from sim.core import startup

COMPILING = "Compiling for this machine. Later runs will start sooner."
Show = Callable[[int, bool], object]
"""Shows the count that is done. If told to, it times the pace anew from there."""


def start_quickly() -> None:
    """Be in start-up until the first step of progress, or the command's end."""
    startup.begin()
    click.get_current_context().call_on_close(startup.finish)


@contextmanager
def progress(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the count that is done."""
    from sim.core.compiling import watching_compiler

    with (
        _display(what, total) as show,
        watching_compiler(lambda: print(COMPILING, file=sys.stderr)) as compiler,
    ):
        seen = 0

        def advance(done: int) -> None:
            nonlocal seen
            raise_if_pressed()
            startup.finish()
            # A step that compiled says nothing about the pace of the others.
            compiled, seen = compiler.events != seen, compiler.events
            show(done, compiled)

        yield advance


@contextmanager
def _display(what: str, total: int) -> Iterator[Show]:
    if not sys.stderr.isatty():
        yield _lines(what, total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(what, *columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done, anew: (bar.reset if anew else bar.update)(task, completed=done)


def _lines(what: str, total: int) -> Show:
    started, done_then, step = time.monotonic(), 0, -(-total // 6)

    def report(done: int, anew: bool) -> None:
        nonlocal started, done_then
        if anew:
            started, done_then = time.monotonic(), done
        if done and (done % step == 0 or done == total):
            left = (time.monotonic() - started) * (total - done) / max(done - done_then, 1)
            note = f", about {left:.0f} s left" if left >= 1 else ""
            print(f"{what} {done:,}/{total:,}{note}", file=sys.stderr)

    return report
