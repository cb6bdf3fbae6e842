"""Disjoint LinUCB."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sim.core import limits
from sim.core.arrays import Floats, Ints, dots
from sim.core.checks import whole_numbers
from sim.core.errors import InputError
from sim.core.jit import in_parts
from sim.core.rows import Rows
from sim.linucb import factor, scoring
from sim.linucb.alpha import Alpha, as_alpha
from sim.linucb.arguments import checked_arms, checked_columns, checked_contexts, checked_draws
from sim.linucb.formula import upper_bound
from sim.linucb.llvm.tiles import LANES
from sim.linucb.panels import panel_count
from sim.linucb.scoring import NONE, ArmState, threads_for
from sim.linucb.screen import Screen, untouched_zeros

ONLY_ROW = np.zeros(1, np.int64)


def model_bytes(arms: int, dim: int) -> int:
    """The memory that a model takes once every arm has reached full rank."""
    return arms * dim * (8 * dim + 4 * LANES * panel_count(dim) + 16)


class LinUCB:
    """One ridge regression per arm, with A = I + X'X, and the arm with the highest UCB wins.

    >>> model = LinUCB(arms=2, dim=2, alpha=1.0)
    >>> model.add(Rows.of(arm=1, context=[1, 0], reward=1))
    >>> model.ucb([1, 0]).round(3)
    array([1.   , 1.207])
    """

    def __init__(self, arms: int, dim: int, alpha: float | Alpha | None = None) -> None:
        arms, dim = whole_numbers([arms, dim], "arms and dim").tolist()
        if min(arms, dim) < 1:
            raise InputError(f"A model needs at least 1 arm and 1 dimension, not {arms} and {dim}.")
        if model_bytes(arms, dim) > 1e8:
            limits.require_memory(model_bytes(arms, dim), f"A model of {arms:,} arms x {dim} dims")
        self.arms, self.dim, self.alpha = arms, dim, as_alpha(alpha)
        self.factor: Floats = untouched_zeros((arms, dim, dim), np.float64)
        self.rank = np.zeros(arms, np.int64)
        self.theta = np.zeros((arms, dim))
        self.logdet = np.zeros(arms)
        self.offered = np.ones(arms, np.bool_)
        self._screen = Screen(arms, dim)
        self._state = ArmState(
            self.factor, self.rank, self.theta, self.logdet, self.offered, self._screen
        )
        # An attack, its bound and its log each ask for every arm's moments at the same context.
        self._remembered: dict[bytes, Floats] = {}

    def offer(self, mask: ArrayLike | None) -> None:
        """Say which arms are on offer, with True or False for each. None offers them all.

        The others are never chosen and are nobody's rivals, but they keep what they have learnt.
        """
        if mask is not None:
            mask = np.asarray(mask)
            if mask.shape != (self.arms,) or mask.dtype != np.bool_ or not mask.any():
                raise InputError(f"Give True or False for all {self.arms} arms, with one True.")
        self.offered[:] = True if mask is None else mask

    def with_alpha(self, alpha: float | Alpha) -> Self:
        """This model under another alpha. Not a copy: rows and offers given to one reach both."""
        view = copy.copy(self)
        view.alpha = as_alpha(alpha)
        return view

    def add(self, rows: Rows) -> None:
        """Learn from the rows. A row of weight w counts as w copies."""
        columns = checked_columns(rows, self.arms, self.dim)
        arms, size = columns[0], len(columns[0])

        def learn(order: Ints) -> None:
            factor.add_rows(*self._state[:4], *columns, order, *factor.scratch_for(self.dim))

        if size == 1:
            learn(ONLY_ROW)
        elif size:
            # Short integers are sorted by radix.
            order = np.argsort(arms.astype(np.min_scalar_type(self.arms)), kind="stable")
            parts, ordered = threads_for(size * (self.dim**2 + 500)), arms[order]
            cuts = [*np.searchsorted(ordered, ordered[np.arange(parts) * size // parts]), size]
            in_parts(lambda i: learn(order[cuts[i] : cuts[i + 1]]), parts)
        self._screen.outdate(arms)
        self._remembered.clear()

    def reset(self, arms: Ints) -> None:
        """Forget all that these arms have learnt."""
        arms = checked_arms(arms, self.arms)
        self.rank[arms] = self.theta[arms] = self.logdet[arms] = 0
        self._screen.forget(arms)
        self._remembered.clear()

    @contextmanager
    def supposing(self, rows: Rows, reset: Ints = NONE) -> Iterator[Self]:
        """Reset some arms and add rows for the length of a `with` block. Cheaper than a copy."""
        reset = checked_arms(reset, self.arms)
        arms = np.union1d(checked_columns(rows, self.arms, self.dim)[0], reset)
        # New rows only append to a thin factor, so its rank is enough to take them back.
        longest = np.vecdot(rows.context, rows.context) * rows.weight > factor.LONG_ROW / 2
        grown = self.rank + np.bincount(rows.arm, minlength=self.arms)
        grown[rows.arm[longest]] = grown[reset] = self.dim
        rewritten = arms[grown[arms] > self.dim // 2]
        arrays = (self.rank, self.theta, self.logdet)
        saved, saved_factors = [array[arms] for array in arrays], self.factor[rewritten]
        screen = self._screen
        was_packed, surveyed_at = screen.packed[arms], screen.surveyed_at
        try:
            self.reset(reset)
            self.add(rows)
            yield self
        finally:
            for array, old in zip(arrays, saved, strict=True):
                array[arms] = old
            self.factor[rewritten] = saved_factors
            # What the screen has taken in of the supposed rows no longer holds.
            taken_in = (screen.packed[arms] != was_packed) | (screen.surveyed_at != surveyed_at)
            screen.outdate(arms)
            screen.forget(np.concatenate([arms[taken_in], reset]))
            self._remembered.clear()

    def copy(self) -> "LinUCB":
        twin = LinUCB(self.arms, self.dim, self.alpha)
        factor.copy_factors(self.factor, self.rank, twin.factor)
        twin.rank[:], twin.theta[:], twin.logdet[:] = self.rank, self.theta, self.logdet
        twin.offered[:] = self.offered
        return twin

    def moments(self, context: ArrayLike, arms: ArrayLike | None = None) -> tuple[Floats, Floats]:
        """The predicted reward x.theta and the squared width x'A^-1 x of each arm (all by default),
        at one context for all arms or at one for each."""
        pairs = self._pairs(context, arms)
        if arms is not None:  # a few arms must not displace what is remembered of them all
            mean, variance = self._moments(*pairs)
            return mean, variance
        if (key := pairs[1].tobytes()) not in self._remembered:
            self._remembered.clear()
            self._remembered[key] = self._moments(*pairs)
        mean, variance = self._remembered[key].copy()
        return mean, variance

    def solve(self, context: ArrayLike, arms: ArrayLike | None = None) -> Floats:
        """A^-1 x for each arm (all by default), at one context or at one each."""
        listed, contexts = self._pairs(context, arms)
        solved = np.empty((len(listed), self.dim))
        factor.solve_pairs(self.factor, self.rank, listed, contexts, solved)
        return solved

    def inverse(self, arm: int) -> Floats:
        return self.solve(np.eye(self.dim), np.full(self.dim, arm))

    def ucb(self, context: ArrayLike, arms: ArrayLike | None = None) -> Floats:
        """The UCB of each of `arms`, at one context or at one each.

        With no `arms` it gives every arm's, and -inf for those that are not on offer.
        """
        logdet = self.logdet if arms is None else self.logdet[checked_arms(arms, self.arms)]
        ucb: Floats = upper_bound(*self.moments(context, arms), self.alpha.at(logdet))
        return np.where(self.offered, ucb, -np.inf) if arms is None else ucb

    def ucb_gradient(self, context: ArrayLike, arms: ArrayLike | None = None) -> Floats:
        """The gradient of each arm's UCB in the context, at one context or at one each."""
        listed, contexts = self._pairs(context, arms)
        solved = self.solve(contexts, listed)
        width = np.sqrt(np.maximum(dots(solved, contexts), 1e-300))
        return self.theta[listed] + (self.alpha.at(self.logdet[listed]) / width)[:, None] * solved

    def margins(self, contexts: Floats, arms: Ints) -> Floats:
        """How far each arm's UCB lies above that of its best rival on offer, at its context."""
        contexts, arms = checked_contexts(contexts, self.dim), checked_arms(arms, self.arms)
        if len(arms) != len(contexts):
            raise InputError("Give one arm for each context.")
        rival: Floats
        # One context is not worth building a screen for, but a model that serves needs it anyway.
        if len(contexts) == 1 and (
            contexts.tobytes() in self._remembered or not self._screen.visits
        ):
            rival = np.delete(self.ucb(contexts), arms).max(initial=-np.inf, keepdims=True)
        else:
            rival = self.choose(contexts, barred=arms)[1]
        return self.ucb(contexts, arms) - rival

    def choose(
        self, contexts: Floats, draws: Floats | None = None, barred: Ints = NONE
    ) -> tuple[Ints, Floats]:
        """The winning arm and its UCB for each context, as the dense float64 formula gives them.

        Each context's draw from [0, 1) picks among arms within 1e-9 of the best. Its `barred` arm
        takes no part.
        """
        contexts, barred = checked_contexts(contexts, self.dim), checked_arms(barred, self.arms)
        size = len(contexts)
        draws = np.zeros(size) if draws is None else checked_draws(draws, size)
        if len(barred) not in (0, size):
            raise InputError("Give one barred arm for each context, or none.")
        return scoring.choose(self._state, self.alpha, contexts, draws, barred)

    def sample(self, contexts: Floats, draws: Floats) -> tuple[Ints, Floats]:
        """Linear Thompson sampling: the winning arm and its score for each context.

        An arm scores x.theta + alpha z sqrt(x'A^-1 x), with a standard normal z of its own for each
        visit. The visit's draw from [0, 1) fixes all its z, so give each visit a fresh one.
        """
        if not self.alpha.explores:
            return self.choose(contexts, draws)
        contexts = checked_contexts(contexts, self.dim)
        return scoring.sample(
            self._state, self.alpha, contexts, checked_draws(draws, len(contexts))
        )

    def _moments(self, arms: Ints, contexts: Floats) -> Floats:
        out, parts = np.empty((2, len(arms))), threads_for(len(arms) * self.dim**2 // 4)

        def work(part: int) -> None:
            own = slice(part * len(arms) // parts, (part + 1) * len(arms) // parts)
            at = contexts if len(contexts) == 1 else contexts[own]
            factor.moments(*self._state[:3], arms[own], at, out[0, own], out[1, own])

        in_parts(work, parts)
        return out

    def _pairs(self, context: ArrayLike, arms: ArrayLike | None) -> tuple[Ints, Floats]:
        contexts = checked_contexts(context, self.dim)
        listed = np.arange(self.arms) if arms is None else checked_arms(arms, self.arms)
        if len(contexts) not in (1, len(listed)):
            raise InputError("Give one context, or one for each arm.")
        return listed, contexts


def warm_up() -> None:
    """Have numba do its own start-up now, while there is something else to wait for."""
    LinUCB(arms=1, dim=1).ucb([1.0])
