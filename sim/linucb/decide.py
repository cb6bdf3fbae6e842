"""The float64 choice among the arms that the screen left."""

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.core.jit import borrowed, kernel
from sim.linucb.factor import dot, variance
from sim.linucb.formula import upper_bound

TIE = 1e-9


@kernel
def _identical(factor: Floats, rank: Ints, theta: Floats, one: int, other: int) -> bool:
    if rank[one] != rank[other]:
        return False
    for j in range(rank[one]):
        for k in range(theta.shape[1]):
            if theta[one, k] != theta[other, k] or factor[one, j, k] != factor[other, j, k]:
                return False
    return True


@kernel
def decide(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    logdet: Floats,
    alphas: Floats,
    offered: Bools,
    contexts: Floats,
    draws: Floats,
    barred: Ints,
    listed: Ints,
    starts: Ints,
    chosen: Ints,
    ucbs: Floats,
) -> None:
    """Choose in float64 among each visit's listed arms and the offered arms with no rows.

    With no `starts`, every arm on offer is listed. Ties go by the visit's draw from [0, 1).
    """
    factor, theta, contexts = borrowed(factor), borrowed(theta), borrowed(contexts)
    arms, dim = theta.shape
    empty, trained = np.empty(arms, np.int64), np.empty(arms, np.int64)
    empties = learners = 0
    for arm in range(arms):
        empty[empties], trained[learners] = arm, arm
        empties += offered[arm] and rank[arm] == 0
        learners += offered[arm] and rank[arm] > 0
    score, tied = np.empty(arms), np.empty(arms, np.int64)
    twin = np.full(arms, -1)
    own = listed if len(starts) else trained
    for visit in range(len(contexts)):
        x = contexts[visit]
        first, last = (starts[visit], starts[visit + 1]) if len(starts) else (0, learners)
        skip = barred[visit] if len(barred) else -1
        blanks = empties - (skip >= 0 and offered[skip] and rank[skip] == 0)
        blank = upper_bound(0.0, dot(x, x, dim), alphas[empty[0]]) if blanks else -np.inf
        best = blank
        for entry in range(first, last):
            arm = own[entry]
            # Poison leaves many arms with the very same rows, and they all tie.
            before = own[entry - 1] if entry > first else skip
            if before != skip and arm != skip and logdet[arm] == logdet[before]:
                if twin[arm] != before and _identical(factor, rank, theta, arm, before):
                    twin[arm] = before
                if twin[arm] == before:
                    score[arm] = score[before]
                    continue
            spread = variance(factor[arm], rank[arm], x) if alphas[arm] else 0.0
            mean = dot(theta[arm], x, dim) if arm != skip else -np.inf
            score[arm] = upper_bound(mean, spread, alphas[arm])
            best = max(best, score[arm])
        ties = 0
        for entry in range(first, last):
            arm = own[entry]
            if arm != skip and score[arm] >= best - TIE:
                place = ties  # in order of arm, since the list's own order depends on the batch
                while place and tied[place - 1] > arm:
                    tied[place] = tied[place - 1]
                    place -= 1
                tied[place] = arm
                ties += 1
        options = ties + (blanks if blank >= best - TIE else 0)
        pick = int(draws[visit] * options)
        if not options:
            chosen[visit], ucbs[visit] = -1, best
        elif pick < ties:
            chosen[visit], ucbs[visit] = tied[pick], score[tied[pick]]
        else:
            past_barred = blanks < empties and empty[pick - ties] >= skip
            chosen[visit], ucbs[visit] = empty[pick - ties + past_barred], blank
