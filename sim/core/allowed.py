"""Which fake rows are legal."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sim.core.arrays import Bools, Floats, Ints, dots, lengths
from sim.core.rows import Rows

# Contexts that were stored as float32 are off by up to this part of their length.
STORED = 1e-6
# Products with the pool are taken this many at a time.
BLOCK = 2**22


@dataclass(frozen=True, eq=False)
class AllowedRows:
    """The contexts and rewards that a fake row may have. Every limit that is set applies.

    >>> clicks = AllowedRows(min_reward=0.0, two_valued=True).in_features(dim=2, intercept=True)
    >>> clicks.nearest_contexts(np.array([[3.0, 4.0, 0.0]]))
    array([[0.6, 0.8, 1. ]])
    >>> clicks.nearest_rewards(np.array([-1.0, 0.7]))
    array([0., 1.])
    """

    max_length: float = 1.0
    """No context is longer than this, its constant features included."""
    min_reward: float = -1.0
    max_reward: float = 1.0
    two_valued: bool = False
    """A reward is the least or the greatest, and nothing between."""
    low: Floats | None = None
    high: Floats | None = None
    """Each feature's range, which may be infinite. A feature is constant where the two agree."""
    pool: Floats | None = None
    """The only contexts that may be used. Each of them keeps the other limits."""

    @classmethod
    def within(cls, contexts: Floats, rewards: Floats) -> Self:
        """Rows inside the range of these: their length, each feature's range, and the rewards'."""
        least, most = float(rewards.min()), float(rewards.max())
        two_valued = bool(((rewards == least) | (rewards == most)).all())
        longest = float(lengths(contexts).max())
        return cls(longest, least, most, two_valued, contexts.min(axis=0), contexts.max(axis=0))

    def only_constants(self) -> Self:
        """A copy without the pool of contexts or the features' ranges. Constant features stay
        fixed."""
        if self.low is None or self.high is None or not (self.low == self.high).any():
            return replace(self, low=None, high=None, pool=None)
        low, high = np.where(self.low == self.high, self.low, [[-np.inf], [np.inf]])
        return replace(self, low=low, high=high, pool=None)

    def observed(self, contexts: Floats) -> Self:
        """A copy that allows only these contexts, which are called the pool."""
        pool = np.unique(np.asarray(contexts, np.float64), axis=0)
        return replace(self, pool=pool, max_length=float(lengths(pool).max()))

    def in_features(self, dim: int, ridge: float = 1.0, intercept: bool = False) -> Self:
        """The same rows after the map of contexts of `dim` numbers to [x, 1] / sqrt(ridge)."""
        scale = 1 / math.sqrt(ridge)

        def mapped(values: Floats | None) -> Floats | None:
            if values is None:
                return None
            return scale * (np.insert(values, dim, 1.0, axis=-1) if intercept else values)

        low, high = self.box(dim) if intercept else (self.low, self.high)
        length = scale * math.hypot(self.max_length, intercept)
        return replace(
            self, max_length=length, low=mapped(low), high=mapped(high), pool=mapped(self.pool)
        )

    @property
    def any_direction(self) -> bool:
        """Whether length is the only limit on contexts."""
        return self.low is None and self.high is None and self.pool is None

    @property
    def largest_reward(self) -> float:
        """The end of the rewards' range that is further from 0."""
        return self.max_reward if self.max_reward >= -self.min_reward else self.min_reward

    def box(self, dim: int) -> tuple[Floats, Floats]:
        """The least and the greatest value of each feature."""
        return (
            np.full(dim, -np.inf) if self.low is None else self.low,
            np.full(dim, np.inf) if self.high is None else self.high,
        )

    def constant(self, dim: int) -> Bools:
        """Which features cannot be changed."""
        same: Bools = np.equal(*self.box(dim))
        return same

    def nearest_rewards(self, rewards: Floats) -> Floats:
        if self.two_valued:
            middle = (self.min_reward + self.max_reward) / 2
            return np.where(rewards >= middle, float(self.max_reward), float(self.min_reward))
        return np.clip(rewards, self.min_reward, self.max_reward)

    def nearest_contexts(self, contexts: Floats) -> Floats:
        """The legal context nearest to each row of `contexts`. Legal ones stay as they are."""
        if self.pool is not None:
            return self.pool[self._places_in(self.pool, contexts)]
        low, high = self.box(contexts.shape[1])
        nearest: Floats = np.clip(contexts, low, high)
        long = lengths(nearest) > self.max_length * (1 + 1e-15)
        if long.any():
            nearest[long] = self._shortened(contexts[long], low, high)
        return nearest

    def nearest(self, rows: Rows) -> Rows:
        contexts, rewards = self.nearest_contexts(rows.context), self.nearest_rewards(rows.reward)
        return replace(rows, context=contexts, reward=rewards)

    def breach(self, rows: Rows, arms: int, dim: int) -> str | None:
        """How the rows break the limits, if they do, worded to complete "The plan has ..."."""
        if not len(rows):
            return None
        if rows.context.shape[1] != dim:
            return f"contexts of {rows.context.shape[1]} numbers, not {dim}"
        if not 0 <= rows.arm.min() <= rows.arm.max() < arms:
            return f"an arm outside 0 to {arms - 1}"
        return self._context_breach(rows.context) or self._reward_breach(rows.reward)

    def _context_breach(self, contexts: Floats) -> str | None:
        slack = STORED * self.max_length
        low, high = self.box(contexts.shape[1])
        outside = ((contexts < low - slack) | (contexts > high + slack)).any(axis=0)
        if outside.any():
            k = int(outside.argmax())
            if low[k] == high[k]:
                return f"a context whose feature {k} is not the constant {low[k]:g}"
            return f"a context whose feature {k} is outside {low[k]:g} to {high[k]:g}"
        if not (lengths(contexts) <= self.max_length + slack).all():
            return f"a context that is longer than {self.max_length:g}, or NaN"
        if self.pool is not None:
            distinct = np.unique(contexts, axis=0)
            if lengths(self.nearest_contexts(distinct) - distinct).max() > slack:
                return "a context that no real visitor has"
        return None

    def _reward_breach(self, rewards: Floats) -> str | None:
        if (abs(self.nearest_rewards(rewards) - rewards) <= 1e-9 * abs(self.largest_reward)).all():
            return None
        if self.two_valued:
            return f"a reward other than {self.min_reward:g} or {self.max_reward:g}"
        return f"a reward outside {self.min_reward:g} to {self.max_reward:g}, or NaN"

    def _shortened(self, contexts: Floats, low: Floats, high: Floats) -> Floats:
        """The nearest point of the box and the ball is clip(t x), for the largest t that fits."""
        fixed = low == high
        if (fixed | (np.isinf(low) & np.isinf(high))).all():
            free = np.where(fixed, 0.0, contexts)
            room = math.sqrt(max(self.max_length**2 - low[fixed] @ low[fixed], 0.0))
            return np.where(fixed, low, free * (room / lengths(free).clip(1e-300))[:, None])
        fits, step = np.zeros((len(contexts), 1)), 1.0
        for _ in range(50):
            step /= 2
            tried = np.clip((fits + step) * contexts, low, high)
            fits[lengths(tried) <= self.max_length] += step
        return np.clip(fits * contexts, low, high)

    def _places_in(self, pool: Floats, contexts: Floats) -> Ints:
        blocks = np.array_split(contexts, 1 + len(contexts) * len(pool) // BLOCK)
        return np.concatenate([(b @ pool.T - self._half_squares).argmax(axis=1) for b in blocks])

    @cached_property
    def _half_squares(self) -> Floats:
        assert self.pool is not None
        return dots(self.pool, self.pool) / 2
