"""Noticing when numba compiles, as it must on a machine's first run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class CompileWatch(event.Listener):  # type: ignore[misc]
    def __init__(self, on_first: Callable[[], object]) -> None:
        self._on_first = on_first
        self.events = 0
        """It changes whenever the compilation of a function starts or ends."""

    def on_start(self, _event: event.Event) -> None:
        self.events += 1
        if self.events == 1:
            self._on_first()

    def on_end(self, _event: event.Event) -> None:
        self.events += 1


@contextmanager
def watching_compiler(on_first: Callable[[], object]) -> Iterator[CompileWatch]:
    """Call `on_first` if a kernel has to be compiled. Loading one from the cache does not count."""
    with event.install_listener("numba:compile", CompileWatch(on_first)) as watch:
        yield watch
