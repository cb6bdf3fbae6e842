"""Remembering Ctrl-C, since finalisers, compiled callbacks and some imports swallow its error."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from sim.core.errors import is_interrupt

# An error inside these can crash the process, or leave a lock held or a thread running for ever.
FRAGILE = ("numba.", "llvmlite.", "importlib._bootstrap", "concurrent.futures.thread")

_pressed: list[int] = []


def raise_if_pressed() -> None:
    if _pressed:
        raise KeyboardInterrupt


@contextmanager
def remembered() -> Iterator[None]:
    """After Ctrl-C, any failure in the block counts as that interrupt."""
    on_main = threading.current_thread() is threading.main_thread()
    if not on_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # the signal is not ours to handle, as in a background job
        return
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if is_interrupt(lost.exc_value) else report(lost)
    signal.signal(signal.SIGINT, _press)
    try:
        yield
        raise_if_pressed()
    except Exception:
        raise_if_pressed()
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = report
        _pressed.clear()


def _press(number: int, frame: FrameType | None) -> None:
    """In fragile code, a first press waits for the next step of progress."""
    _pressed.append(number)
    modules = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
    if len(_pressed) > 1 or not any(name.startswith(FRAGILE) for name in modules):
        raise KeyboardInterrupt
