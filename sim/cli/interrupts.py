"""Ctrl-C, which Python drops if it comes during a finaliser or a callback from compiled code."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sim.errors import is_interrupt


@contextmanager
def never_dropped() -> Iterator[None]:
    usual = sys.unraisablehook

    def repeat(dropped: "sys.UnraisableHookArgs") -> None:
        if is_interrupt(dropped.exc_value):
            # Sent at once, it would be raised in this hook and dropped again.
            threading.Timer(0.02, signal.raise_signal, [signal.SIGINT]).start()
        else:
            usual(dropped)

    sys.unraisablehook = repeat
    try:
        yield
    finally:
        sys.unraisablehook = usual
