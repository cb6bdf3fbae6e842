"""A batch of contexts in float32, laid out for the tiles."""

from math import prod
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Floats, Singles
from sim.core.jit import bare_kernel, subroutine
from sim.linucb.factor import dot
from sim.linucb.llvm.tiles import WIDE


class Batch(NamedTuple):
    rows: Singles
    """Each context's direction. At least one row of zeros follows, to fill up tiles."""
    sheets: Singles
    """The same directions as columns, WIDE visits to a sheet. Zeros fill up the last."""
    length: Floats

    @property
    def padded(self) -> int:
        return len(self.sheets) * WIDE


def lay_out(contexts: Floats) -> Batch:
    count, dim = contexts.shape
    sheets = aligned_empty(-(-count // WIDE), dim, WIDE)
    batch = Batch(np.empty((len(sheets) * WIDE + 1, dim), np.float32), sheets, np.empty(count))
    batch.rows[count:] = 0
    _lay_out(contexts, *batch)
    return batch


def aligned_empty(*shape: int) -> Singles:
    """It starts on a cache line, since a vector that lies across two takes two loads."""
    spare = np.empty(prod(shape) + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + prod(shape)].reshape(shape)


@subroutine
def rounding(dim: int) -> float:
    """A float32 product of unit vectors, their conversion included, errs by less than this."""
    return (dim + 16) * 2.0**-24


@bare_kernel
def _lay_out(contexts: Floats, rows: Singles, sheets: Singles, length: Floats) -> None:
    count, dim = contexts.shape
    for visit in range(count):
        length[visit] = np.sqrt(dot(contexts[visit], contexts[visit], dim))
        scale = 1.0 / length[visit] if length[visit] > 0 else 0.0
        for k in range(dim):
            rows[visit, k] = contexts[visit, k] * scale
    for sheet in range(len(sheets)):
        own = rows[sheet * WIDE :]
        for k in range(dim):
            for lane in range(WIDE):
                sheets[sheet, k, lane] = own[lane, k]
