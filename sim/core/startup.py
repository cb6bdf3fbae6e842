"""A quicker start for the processes that poisonsim owns. The Python API leaves its host alone."""

import gc
import os


def begin() -> None:
    """Call before the heavy imports."""
    # The libraries make objects by the hundred thousand as they load, and none is garbage.
    gc.disable()
    # A run gives BLAS one thread, and the others would spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def finish() -> None:
    """Collect garbage again, but not among what was loaded. Later calls do nothing."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
