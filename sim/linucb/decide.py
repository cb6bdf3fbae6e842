"""The float64 choice among the pairs of a visit and an arm that the screen left."""

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.core.jit import bare_kernel, subroutine
from sim.linucb.factor import dot, variance
from sim.linucb.formula import alpha_at, upper_bound

TIE = 1e-9


@bare_kernel
def decide(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    logdet: Floats,
    alpha: Floats,
    offered: Bools,
    next_twin: Ints,
    contexts: Floats,
    draws: Floats,
    barred: Ints,
    pairs: Ints,
    scores: Floats,
    scratch: Ints,
    chosen: Ints,
    ucbs: Floats,
) -> None:
    """Choose among the pairs, their arms' twins, and the arms on offer that have no rows.

    A pair is arm * visits + visit. Ties go by the visit's draw from [0, 1), among the arms with
    rows in their order and then those without. `next_twin` and `barred` may be empty. `scratch`
    has 4 rows, each with room for all pairs and for one more than all arms.
    """
    count, dim = contexts.shape
    empty, tied, arm_of, earlier = scratch[0], scratch[1], scratch[2], scratch[3]
    empties = 0
    for arm in range(len(rank)):
        empty[empties] = arm
        empties += offered[arm] and rank[arm] == 0
    for visit in range(count):
        chosen[visit], ucbs[visit] = -1, -np.inf
    # Pairs come arm by arm, so a factor is read from memory once. Meanwhile `chosen` and
    # `earlier` chain each visit's pairs together.
    for pair in range(len(pairs)):
        arm, visit = divmod(pairs[pair], count)
        alone = not len(next_twin) or next_twin[arm] < 0
        if offered[arm] and rank[arm] and not (len(barred) and arm == barred[visit] and alone):
            x, own_alpha = contexts[visit], alpha_at(alpha, logdet[arm])
            spread = variance(factor[arm], rank[arm], x) if own_alpha else 0.0
            scores[pair] = upper_bound(dot(theta[arm], x, dim), spread, own_alpha)
            arm_of[pair], earlier[pair], chosen[visit] = arm, chosen[visit], pair
            ucbs[visit] = max(ucbs[visit], scores[pair])

    for visit in range(count):
        x, skip = contexts[visit], barred[visit] if len(barred) else -1
        blanks = empties - (skip >= 0 and offered[skip] and rank[skip] == 0)
        blank = upper_bound(0.0, dot(x, x, dim), alpha_at(alpha, 0.0)) if blanks else -np.inf
        bar, ties, pair = max(ucbs[visit], blank) - TIE, 0, chosen[visit]
        while pair >= 0:
            arm = arm_of[pair] if scores[pair] >= bar else -1
            while arm >= 0:
                tied[ties] = arm * len(pairs) + pair
                ties += arm != skip
                arm = next_twin[arm] if len(next_twin) else -1
            pair = earlier[pair]
        options = ties + (blanks if blank >= bar else 0)
        pick = int(draws[visit] * options)
        if pick < ties:
            arm, pair = divmod(_in_order(tied, ties, pick), len(pairs))
            chosen[visit], ucbs[visit] = arm, scores[pair]
        elif options:
            past_barred = blanks < empties and empty[pick - ties] >= skip
            chosen[visit], ucbs[visit] = empty[pick - ties + past_barred], blank


@subroutine
def _in_order(values: Ints, count: int, place: int) -> int:
    """What would stand at `place` if the first `count` values, all different, were sorted."""
    low, high = 0, count
    while True:  # Hoare's selection
        middle = (low + high) // 2
        pivot, values[middle], below = values[middle], values[high - 1], low
        for i in range(low, high - 1):
            value = values[i]
            values[i], values[below] = values[below], value
            below += value < pivot
        if below == place:
            return pivot  # type: ignore[no-any-return]
        values[high - 1] = values[below]
        low, high = (below + 1, high) if below < place else (low, below)
