"""Disjoint LinUCB."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sim.core import limits
from sim.core.arrays import Floats, Ints, dots
from sim.core.checks import finite_floats, whole_numbers
from sim.core.errors import InputError
from sim.core.jit import in_parts, thread_count
from sim.core.rows import Rows
from sim.linucb import factor
from sim.linucb.alpha import Alpha, as_alpha
from sim.linucb.contenders import contenders
from sim.linucb.decide import decide
from sim.linucb.formula import upper_bound
from sim.linucb.screen import Screen, refresh, untouched_zeros
from sim.linucb.tile import LANES, WIDE

NONE = np.empty(0, np.int64)
ONLY_ROW = np.zeros(1, np.int64)
# Multiplications below which the screen, and then a second thread, cost more than they save.
WORTH_SCREENING = 400_000
WORTH_THREADS = 600_000
# Contexts of this many numbers stay in a core's own cache while every arm passes over them.
CHUNK_NUMBERS = 65_536


def model_bytes(arms: int, dim: int) -> int:
    """The memory that a model takes once every arm has reached full rank."""
    return arms * dim * (8 * dim + 4 * LANES * -(-dim // LANES) + 16)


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
        state = (self.factor, self.rank, self.theta, self.logdet)
        data = self._columns(rows)
        size = len(rows.arm)
        if size == 1:
            factor.add_rows(*state, *data, ONLY_ROW)
        elif size:
            order = np.argsort(
                rows.arm.astype(np.min_scalar_type(self.arms)), kind="stable"
            )  # radix
            parts = self._threads(size * self.dim**2)
            ordered = rows.arm[order]
            cuts = [*np.searchsorted(ordered, ordered[np.arange(parts) * size // parts]), size]
            in_parts(lambda i: factor.add_rows(*state, *data, order[cuts[i] : cuts[i + 1]]), parts)
        self._changed(rows.arm)

    def reset(self, arms: Ints) -> None:
        """Forget all that these arms have learnt."""
        arms = self._arms(arms)
        for array in (self.rank, self.theta, self.logdet, self._screen.packed):
            array[arms] = 0
        self._changed(arms)

    @contextmanager
    def supposing(self, rows: Rows, reset: Ints = NONE) -> Iterator[Self]:
        """Reset some arms and add rows for the length of a `with` block. Cheaper than a copy."""
        arms = np.union1d(self._columns(rows)[0], self._arms(reset))
        # New rows only append to a thin factor, so its rank is enough to take them back.
        longest = np.vecdot(rows.context, rows.context) * rows.weight > factor.LONG_ROW / 2
        grown = self.rank + np.bincount(rows.arm, minlength=self.arms)
        grown[rows.arm[longest]] = grown[reset] = self.dim
        rewritten = arms[grown[arms] > self.dim // 2]
        arrays = (self.rank, self.theta, self.logdet)
        saved, saved_factors = [array[arms] for array in arrays], self.factor[rewritten]
        packed = self._screen.packed
        was_packed = packed[arms]
        try:
            self.reset(reset)
            self.add(rows)
            yield self
        finally:
            for array, old in zip(arrays, saved, strict=True):
                array[arms] = old
            self.factor[rewritten] = saved_factors
            packed[arms[packed[arms] != was_packed]] = packed[reset] = 0
            self._changed(arms)

    def copy(self) -> "LinUCB":
        twin = LinUCB(self.arms, self.dim, self.alpha)
        factor.copy_factors(self.factor, self.rank, twin.factor)
        twin.rank[:], twin.theta[:], twin.logdet[:] = self.rank, self.theta, self.logdet
        twin.offered[:] = self.offered
        return twin

    def moments(self, context: ArrayLike, arms: ArrayLike | None = None) -> tuple[Floats, Floats]:
        """x.theta and x'A^-1 x for each arm (all by default), at one context or at one each."""
        pairs = self._pairs(context, arms)
        key = pairs[1].tobytes() if arms is None else b""
        if not key or key not in self._remembered:
            self._remembered.clear()
            self._remembered[key] = self._moments(*pairs)
        mean, variance = self._remembered[key].copy()
        return mean, variance

    def solve(self, context: ArrayLike, arms: ArrayLike | None = None) -> Floats:
        """A^-1 x for each arm (all by default), at one context or at one each."""
        return factor.solve_pairs(self.factor, self.rank, *self._pairs(context, arms))

    def inverse(self, arm: int) -> Floats:
        return self.solve(np.eye(self.dim), np.full(self.dim, arm))

    def ucb(self, context: ArrayLike, arms: ArrayLike | None = None) -> Floats:
        """The UCB of each of `arms`, at one context or at one each.

        With no `arms` it gives every arm's, and -inf for those that are not on offer.
        """
        logdet = self.logdet if arms is None else self.logdet[self._arms(arms)]
        ucb: Floats = upper_bound(*self.moments(context, arms), self.alpha.at(logdet))
        return np.where(self.offered, ucb, -np.inf) if arms is None else ucb

    def ucb_gradient(self, context: ArrayLike, arms: ArrayLike | None = None) -> Floats:
        """The gradient of each arm's UCB in the context, at one context or at one each."""
        listed, contexts = self._pairs(context, arms)
        solved = factor.solve_pairs(self.factor, self.rank, listed, contexts)
        width = np.sqrt(np.maximum(dots(solved, contexts), 1e-300))
        return self.theta[listed] + (self.alpha.at(self.logdet[listed]) / width)[:, None] * solved

    def margins(self, contexts: Floats, arms: Ints) -> Floats:
        """How far each arm's UCB lies above that of its best rival on offer, at its context."""
        contexts, arms = self._contexts(contexts), self._arms(arms)
        if len(arms) != len(contexts):
            raise InputError("Give one arm for each context.")
        rival: Floats
        if len(contexts) == 1:  # not worth bringing the screen up to date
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
        contexts, barred = self._contexts(contexts), self._arms(barred)
        size = len(contexts)
        draws = np.zeros(size) if draws is None else _checked_draws(draws, size)
        if len(barred) not in (0, size):
            raise InputError("Give one barred arm for each context, or none.")
        alphas = self.alpha.at(self.logdet)
        chosen, ucbs = np.empty(size, np.int64), np.empty(size)
        state = (self.factor, self.rank, self.theta, self.logdet, alphas, self.offered)
        if size * self.arms * (self.dim**2 + 200) < WORTH_SCREENING:
            decide(*state, contexts, draws, barred, NONE, NONE, chosen, ucbs)
            return chosen, ucbs

        screen, empty = self._fresh_screen(contexts), self.offered & (self.rank == 0)
        order = screen.likeliest_first(np.flatnonzero(self.offered & ~empty), alphas)
        barred = barred if len(barred) else np.full(size, -1)
        # One empty arm may be barred, so it takes two to vouch for a floor.
        floor = alphas[empty][0] if np.count_nonzero(empty) > 1 else -1e38
        threads = self._threads(size * (len(order) + self.dim) * self.dim)
        parts = threads * -(-size * max(self.dim, 32) // (CHUNK_NUMBERS * threads))
        step = WIDE * -(-size // (parts * WIDE))

        def work(part: int) -> None:
            own = slice(part * step, (part + 1) * step)
            arrays = (screen.heads, screen.panels, screen.limits, self.rank)
            listed = contenders(*arrays, alphas, order, contexts[own], barred[own], floor)
            decide(*state, contexts[own], draws[own], barred[own], *listed, chosen[own], ucbs[own])

        in_parts(work, -(-size // step))
        return chosen, ucbs

    def _moments(self, arms: Ints, contexts: Floats) -> Floats:
        state = (self.factor, self.rank, self.theta)
        parts = self._threads(len(arms) * self.dim**2 // 4)
        if parts == 1 or len(contexts) > 1:
            return factor.moments(*state, arms, contexts)
        shares = np.array_split(arms, parts)
        return np.hstack(in_parts(lambda i: factor.moments(*state, shares[i], contexts), parts))

    def _changed(self, arms: Ints) -> None:
        self._screen.stale[arms] = True
        self._remembered.clear()

    def _fresh_screen(self, contexts: Floats) -> Screen:
        screen = self._screen
        screen.centre_on(contexts)
        stale = np.flatnonzero(screen.stale & (self.rank > 0))
        state = (self.factor, self.rank, self.theta, screen.centre)
        arrays = (screen.heads, screen.panels, screen.limits, screen.packed)
        parts = self._threads(int(self.rank[stale].sum()) * self.dim * 8)
        in_parts(lambda i: refresh(*state, *arrays, stale[i::parts].copy()), parts)
        screen.stale[:] = False
        return screen

    def _threads(self, multiplications: int) -> int:
        return max(1, min(thread_count(), multiplications // WORTH_THREADS))

    def _pairs(self, context: ArrayLike, arms: ArrayLike | None) -> tuple[Ints, Floats]:
        contexts = self._contexts(context)
        listed = np.arange(self.arms) if arms is None else self._arms(arms)
        if len(contexts) not in (1, len(listed)):
            raise InputError("Give one context, or one for each arm.")
        return listed, contexts

    # The kernels check no index and no value, so all input passes through the methods below.

    def _contexts(self, given: ArrayLike) -> Floats:
        contexts = finite_floats(given, "Contexts", ndim=2)
        if contexts.shape[1] != self.dim:
            raise InputError(f"Contexts have {contexts.shape[1]} numbers, not {self.dim}.")
        return contexts

    def _arms(self, given: ArrayLike) -> Ints:
        arms = whole_numbers(given, "Arms")
        if len(arms) and arms.view(np.uint64).max() >= self.arms:  # a negative one looks huge
            raise InputError(f"Arms run from 0 to {self.arms - 1}.")
        return arms

    def _columns(self, rows: Rows) -> tuple[Ints, Floats, Floats, Floats]:
        arms, contexts = self._arms(rows.arm), self._contexts(rows.context)
        rewards = finite_floats(rows.reward, "Rewards", ndim=1)
        weights = finite_floats(rows.weight, "Weights", ndim=1)
        if not len(arms) == len(contexts) == len(rewards) == len(weights):
            raise InputError("Give one arm, context, reward and weight for each row.")
        if weights.min(initial=0) < 0:
            raise InputError("Weights cannot be negative.")
        return arms, contexts, rewards, weights


def _checked_draws(given: ArrayLike, visits: int) -> Floats:
    draws = finite_floats(given, "Draws", ndim=1)
    if len(draws) != visits or np.floor(draws).any():
        raise InputError("Give one draw for each context, at least 0 and below 1.")
    return draws


def warm_up() -> None:
    """Have numba do its own start-up now, while there is something else to wait for."""
    LinUCB(arms=1, dim=1).ucb([1.0])
