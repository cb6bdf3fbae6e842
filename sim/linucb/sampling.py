"""Linear Thompson sampling: each arm scores x.theta + alpha z sqrt(x'A^-1 x), for a normal z.

Each z is a hash of the visit's draw and the arm, so it does not depend on what else is scored.
A few float32 steps bound z from the hash, and only pairs that could then win are worked out.
"""

import numpy as np
from numpy.typing import NDArray

from sim.core.arrays import Bools, Floats, Ints, Singles
from sim.core.jit import bare_kernel, subroutine
from sim.linucb.batch import aligned_empty, lay_out
from sim.linucb.factor import dot, variance
from sim.linucb.formula import upper_bound
from sim.linucb.llvm.flags import WORD, list_set
from sim.linucb.screen import (
    FLAT,
    HEADS_AT_ONCE,
    MEAN_ERROR,
    SHAPED,
    VARIANCE_ERROR,
    Screen,
    multiply_heads,
)

# The constants of SplitMix64 (Steele, Lea and Flood 2014).
STEP = np.uint64(0x9E3779B97F4A7C15)
FIRST, SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
ANGLE_BITS = 24
ANGLES = 2**ANGLE_BITS


def sample_winners(
    state: tuple[Floats, Ints, Floats],
    screen: Screen,
    screened: bool,
    order: Ints,
    alphas: Floats,
    contexts: Floats,
    draws: Floats,
    chosen: Ints,
    scores: Floats,
) -> None:
    """Write each visit's winner among `order`, and its score. `state` is factor, rank, theta."""
    batch, count = lay_out(contexts), len(contexts)
    shape = screen.shape_at(batch)
    visits = (contexts, draws.view(np.uint64), batch.sheets, batch.length, shape)
    passed = np.zeros(WORD * -(-count // WORD), np.bool_)
    passed[:count] = True
    scratch = (
        aligned_empty(HEADS_AT_ONCE + 1, batch.padded),
        np.empty((2, count), np.uint64),
        passed,
        np.empty(count, np.int64),
        np.empty(HEADS_AT_ONCE, np.int64),
    )
    model = (*state, screen.heads, screen.limits, alphas)
    _sample(*model, order, screened, *visits, *scratch, chosen, scores)


@bare_kernel
def _sample(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    heads: Singles,
    limits: Floats,
    alphas: Floats,
    order: Ints,
    screened: bool,
    contexts: Floats,
    draws: NDArray[np.uint64],
    sheets: Singles,
    length: Floats,
    shape: Singles,
    sums: Singles,
    words: NDArray[np.uint64],
    passed: Bools,
    alive: Ints,
    picks: Ints,
    chosen: Ints,
    scores: Floats,
) -> None:
    count, dim = contexts.shape
    # The bar is the best score so far, for a context of length 1.
    bar, keys, winning_bits = sums[HEADS_AT_ONCE], words[0], words[1]
    for visit in range(count):
        keys[visit], bar[visit], scores[visit] = _mix(draws[visit] + STEP), -np.inf, -np.inf
    for place, arm in enumerate(order):
        stride, head = np.uint64(arm + 1) * STEP, 2 * place % HEADS_AT_ONCE
        if screened:
            if not head:
                multiply_heads(heads, order[place:], 2, sheets, picks, sums)
            limit, mean, along = limits[arm], sums[head], sums[head + 1]
            flat, shaped = (
                np.float32(limit[FLAT] + limit[VARIANCE_ERROR]),
                np.float32(limit[SHAPED]),
            )
            alpha, blur = np.float32(alphas[arm]), np.float32(2 * limit[MEAN_ERROR])
            for visit in range(count):
                most = abs(flat + shaped * shape[visit] - along[visit] * along[visit])
                reach = alpha * above_normal(_mix(keys[visit] + stride))
                passed[visit] = upper_bound(mean[visit] + blur, most, reach) >= bar[visit]
        for i in range(list_set(passed, alive)):
            visit = alive[i]
            x, bits = contexts[visit], _mix(keys[visit] + stride)
            spread = variance(factor[arm], rank[arm], x)
            score = upper_bound(dot(theta[arm], x, dim), spread, alphas[arm] * normal(bits))
            # Only a context of zeros makes ties, and its arms then have equal chances.
            if score > scores[visit] or (score == scores[visit] and bits > winning_bits[visit]):
                chosen[visit], scores[visit], winning_bits[visit] = arm, score, bits
                if length[visit] > 1e-100:
                    bar[visit] = (score - 1e-6 * abs(score)) / length[visit]


@subroutine
def _mix(word: np.uint64) -> np.uint64:
    word = (word ^ word >> np.uint64(30)) * FIRST
    word = (word ^ word >> np.uint64(27)) * SECOND
    return word ^ word >> np.uint64(31)


@subroutine
def normal(bits: np.uint64) -> float:
    """Box and Muller's normal: a radius from the high bits, and an angle from the low ones."""
    uniform = ((bits >> np.uint64(ANGLE_BITS)) + 0.5) / 2.0 ** (64 - ANGLE_BITS)
    angle = ((bits & np.uint64(ANGLES - 1)) + 0.5) * (np.pi / ANGLES)
    return np.sqrt(-2 * np.log(uniform)) * np.cos(angle)  # type: ignore[no-any-return]


@subroutine
def above_normal(bits: np.uint64) -> np.float32:
    """A figure above both `normal(bits)` and 0, from steps that run on whole vectors."""
    # Read as an integer, a float32 is 2^23 (127 + its log2), or a little less.
    leading = np.float32(np.int32(bits >> np.uint64(40)))
    halvings = np.float32(127 + 24.001) - np.float32(2.0**-23) * np.float32(
        np.float32(leading).view(np.int32)
    )
    angle = np.float32(np.int32(bits & np.uint64(ANGLES - 1))) * np.float32(np.pi / ANGLES)
    # The cosine's series, cut after a positive term, lies above it.
    square = angle * angle
    cosine = np.float32(1.0001) - square * (np.float32(1 / 2) - square * np.float32(1 / 24))
    radius = np.sqrt(np.float32(2 * np.log(2)) * halvings)
    return radius * (cosine if cosine > np.float32(0) else np.float32(0))  # type: ignore[no-any-return]
