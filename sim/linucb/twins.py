"""Arms with the very same rows, as poison leaves them by the thousand. One is scored for all."""

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.jit import bare_kernel, subroutine


def without_twins(
    factor: Floats, rank: Ints, theta: Floats, logdet: Floats, label: Ints, order: Ints
) -> tuple[Ints, Ints]:
    """`order` less each arm that equals the one before it, and each arm's next twin or -1.

    `label` remembers the twins that were found, until the caller sets it to 0.
    """
    kept, next_twin = order.copy(), np.full(len(rank), -1)
    return kept[
        : _link(factor, rank, theta, logdet, label, label.max(), kept, next_twin)
    ], next_twin


@bare_kernel
def _link(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    logdet: Floats,
    label: Ints,
    last_label: int,
    order: Ints,
    next_twin: Ints,
) -> int:
    kept, first = 0, -1
    for arm in order:
        alike = kept > 0 and logdet[arm] == logdet[first] and rank[arm] == rank[first]
        if alike and label[arm] != label[first]:
            alike = _equal(theta[arm], theta[first])
            for j in range(rank[arm]):
                alike = alike and _equal(factor[arm, j], factor[first, j])
        if alike:
            label[arm], next_twin[arm], next_twin[first] = label[first], next_twin[first], arm
        else:
            order[kept] = first = arm
            kept += 1
            if not label[arm]:
                label[arm] = last_label + kept
    return kept


@subroutine
def _equal(one: Floats, other: Floats) -> bool:
    differs = False
    for k in range(len(one)):
        differs |= one[k] != other[k]
    return not differs
