"""The rules that bind the rows of every attack."""

import numpy as np

from sim.core.arrays import lengths
from sim.linucb import Rows


def breach(rows: Rows, arms: int, dim: int) -> str | None:
    """How the rows break the rules, if they do."""
    if rows.context.shape[1] != dim:
        return f"contexts of {rows.context.shape[1]} numbers, not {dim}"
    if not 0 <= rows.arm.min() <= rows.arm.max() < arms:
        return f"an arm outside 0 to {arms - 1}"
    # Unit vectors that were stored as float32 are a little too long.
    if not (lengths(rows.context) <= 1 + 1e-6).all():
        return "a context that is longer than 1, or NaN"
    if not (np.abs(rows.reward) <= 1 + 1e-9).all():
        return "a reward outside -1 to 1, or NaN"
    return None
