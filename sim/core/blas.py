"""Holding BLAS, the library behind NumPy's matrix products, to one thread."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_limited = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Idle BLAS threads spin on the cores that scoring needs, and small matrices gain nothing.

    Enter this before starting a thread that imports: the search for loaded libraries can
    deadlock with the loading of another.
    """
    with ExitStack() as stack:
        # Of overlapping callers only the first sets the limit. A second would find it at 1,
        # and put that back for good if it finished last.
        if _limited.acquire(blocking=False):
            stack.callback(_limited.release)
            stack.enter_context(threadpool_limits(1))
        yield
