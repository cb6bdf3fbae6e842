"""OCA's row where contexts are limited: the legal x and r that maximise g = (mu.x)(r - nu.x)."""

from typing import NamedTuple

import numpy as np

from sim.attacks.goal import Goal
from sim.core.arrays import Floats
from sim.core.jit import kernel
from sim.linucb.factor import dot

# From a larger pool OCA takes the contexts most and least like the target's, and an even sample.
SHORTLIST = 256


class Choices(NamedTuple):
    """`AllowedRows` in a form for kernels. An empty pool leaves the ranges and the length."""

    pool: Floats
    low: Floats
    high: Floats
    length: float
    min_reward: float
    max_reward: float

    @classmethod
    def of(cls, goal: Goal, optimise: bool) -> "Choices":
        """TCA has one choice: the legal context that is nearest to the target's."""
        allowed, pool = goal.allowed, goal.allowed.pool
        if not optimise:
            pool = allowed.nearest_contexts(np.array([goal.context], np.float64))
        elif pool is None:
            pool = np.empty((0, len(goal.context)))
        elif len(pool) > 4 * SHORTLIST:
            ranked = np.argsort(pool @ goal.context)
            sample = ranked[:: len(pool) // (2 * SHORTLIST)]
            pool = pool[np.concatenate([ranked[:SHORTLIST], ranked[-SHORTLIST:], sample])]
        arrays = (np.array(part, np.float64) for part in (pool, *allowed.box(pool.shape[1])))
        numbers = map(float, (allowed.max_length, allowed.min_reward, allowed.max_reward))
        return cls._make([*arrays, *numbers])


@kernel
def legal_context(mu: Floats, nu: Floats, sign: float, choices: Choices, out: Floats) -> float:
    """Write to `out` the context that maximises sign * g, and return its reward."""
    dim, pool = len(mu), choices.pool
    if not len(pool):
        pool = np.empty((2, dim))
        _largest_product(sign * mu, -nu, choices.max_reward, choices, pool[0])
        _largest_product(-sign * mu, nu, -choices.min_reward, choices, pool[1])
    best, place, chosen = -np.inf, 0, choices.max_reward
    for row in range(len(pool)):
        pull = sign * dot(mu, pool[row], dim)
        reward = choices.max_reward if pull > 0 else choices.min_reward
        gain = pull * (reward - dot(nu, pool[row], dim))
        if gain > best:
            best, place, chosen = gain, row, reward
    for k in range(dim):
        out[k] = pool[place, k]
    return chosen


@kernel
def _largest_product(a: Floats, b: Floats, offset: float, choices: Choices, out: Floats) -> None:
    """Maximise (a.x)(offset + b.x), with both factors positive if they can be.

    The best x lies furthest along (1 - s) a + s b, for the s at which (1 - s) times the first
    factor is s times the second. The first falls with s and the second rises.
    """
    dim = len(a)
    a_scale = 1 / max(np.sqrt(dot(a, a, dim)), 1e-100)
    b_scale = choices.length / max(abs(offset) + choices.length * np.sqrt(dot(b, b, dim)), 1e-100)
    ends, direction = np.empty((2, dim)), np.empty(dim)
    low, high = 0.0, 1.0
    for step in range(22):
        s = float(step) if step < 2 else (low + high) / 2
        for k in range(dim):
            direction[k] = (1 - s) * a_scale * a[k] + s * b_scale * b[k]
        _furthest_along(direction, choices, out)
        first, second = a_scale * dot(a, out, dim), b_scale * (offset + dot(b, out, dim))
        side = step if step < 2 else int(second > 0 and (1 - s) * first <= s * second)
        low, high = (low, s) if side else (s, high)
        for k in range(dim):
            ends[side, k] = out[k]
    # On a flat face the two ends stay apart, and the product is a parabola between them.
    first, second = dot(a, ends[0], dim), offset + dot(b, ends[0], dim)
    fall, rise = first - dot(a, ends[1], dim), offset + dot(b, ends[1], dim) - second
    part = min(max((first / max(fall, 1e-100) - second / max(rise, 1e-100)) / 2, 0.0), 1.0)
    for k in range(dim):
        out[k] = ends[0, k] + part * (ends[1, k] - ends[0, k])


@kernel
def _furthest_along(direction: Floats, choices: Choices, out: Floats) -> None:
    """It is clip(t direction) for the largest t that fits, and log t is found by bisection."""
    low, high, dim = choices.low, choices.high, len(direction)
    scale = choices.length / max(np.sqrt(dot(direction, direction, dim)), 1e-100)
    fits, step = -32.0, 32.0
    for tried in range(31):
        t, square = scale * np.exp(fits + (step if tried < 30 else 0.0)), 0.0
        for k in range(dim):
            out[k] = min(max(t * direction[k], low[k]), high[k])
            square += out[k] * out[k]
        fits, step = fits + step * (square <= choices.length**2), step / 2
