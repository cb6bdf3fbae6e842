"""A few fake rows and how many copies of each go into each update, improved by gradient ascent."""

import numpy as np

from sim.attacks.audience.mean_field import MeanField, Slopes
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints, lengths, unit

CONTEXT_STRIDE, COUNT_STRIDE, MOMENTUM = 0.2, 0.5, 0.6
# No share falls below this part of the largest, so that a row or a day can come back into use.
LEAST_SHARE = 1e-3
CANDIDATES = 1024


class Schedule:
    def __init__(
        self, field: MeanField, allowed: AllowedRows, size: int, rng: np.random.Generator
    ) -> None:
        """Starts from the visitors whose rows would gain most, drawn towards their mean."""
        self._rng, self._logits = rng, np.zeros((0, size))
        self.kept = np.zeros(size, np.bool_)
        """The contexts that belong to an account by now, and cannot change."""
        nothing = np.zeros((len(field.bars), 0))
        slopes = field.evaluate(field.visitors[:0], np.zeros(0), nothing)[1]
        visitors = field.visitors[rng.permutation(len(field.visitors))[:CANDIDATES]]
        contexts, rewards, gains = _oriented(visitors, allowed, slopes, slice(1))
        best = np.resize(np.argsort(-gains)[:size], size)
        contexts, self.rewards = contexts[best], rewards[best]
        alike = (self.rewards[:, None] == self.rewards) / size
        self.contexts = allowed.nearest_contexts(
            contexts if allowed.pool is not None else 0.4 * contexts + 0.7 * alike @ contexts
        )

    def move_on(self, passed: int, slots: int) -> None:
        """Forget the updates that have passed. Rows can go into the next `slots`."""
        left = self._logits[passed : passed + slots]
        fill = left[-1:] if len(left) else np.zeros((1, len(self.contexts)))
        self._logits = np.vstack([left, fill.repeat(slots - len(left), axis=0)])

    def counts(self, budget: float, now: Ints | None = None) -> Floats:
        """Updates by rows. `now` fixes the first update's, and the others share the rest."""
        shares: Floats = np.exp(self._logits - self._logits.max())
        if now is None:
            return shares * float(budget / shares.sum())
        shares[0] = 0
        shares *= max(budget - now.sum(), 0) / max(shares.sum(), 1e-300)
        shares[0] = now
        return shares

    def improve(
        self,
        field: MeanField,
        allowed: AllowedRows,
        budget: float,
        steps: int,
        boldness: float,
        now: Ints | None = None,
    ) -> None:
        heading, count_heading = np.zeros_like(self.contexts), np.zeros_like(self._logits)
        slots, best = len(self._logits), (-np.inf, self.contexts, self.rewards, self._logits)
        for stride in boldness * np.geomspace(1, 0.15, steps):
            counts = np.zeros((len(field.bars), len(self.contexts)))
            counts[:slots] = self.counts(budget, now)
            worth, slopes = field.evaluate(self.contexts, self.rewards, counts)
            if worth > best[0]:
                best = (worth, self.contexts, self.rewards, self._logits)
            gains = slopes.of_rows(self.contexts, self.rewards)[:slots]
            shares = counts[:slots] / max(counts.sum(), 1e-300)
            gains = gains - (gains * shares).sum()
            gains /= np.sqrt((gains**2 * shares).sum()) + 1e-300
            count_heading = MOMENTUM * count_heading + (1 - MOMENTUM) * gains.clip(-2, 2)
            logits = self._logits + stride * COUNT_STRIDE * count_heading
            self._logits = np.maximum(logits - logits.max(), np.log(LEAST_SHARE))
            if allowed.pool is not None:
                self._swap_in(allowed, slopes, counts, now)
                continue
            uphill = slopes.of_contexts(self.contexts, self.rewards, counts + 1e-9)
            reach = stride * CONTEXT_STRIDE * lengths(field.visitors).mean()
            # Measured after the limits, since much of the slope may point out of them.
            moved = allowed.nearest_contexts(self.contexts + 0.1 * reach * unit(uphill))
            heading = MOMENTUM * heading + (1 - MOMENTUM) * unit(moved - self.contexts)
            moved = allowed.nearest_contexts(self.contexts + reach * heading)
            self.contexts = np.where(self.kept[:, None], self.contexts, moved)
        _, self.contexts, self.rewards, self._logits = best

    def _swap_in(
        self, allowed: AllowedRows, slopes: Slopes, counts: Floats, now: Ints | None
    ) -> None:
        """Put the best context of the pool in the place of one that is little used."""
        assert allowed.pool is not None
        free = np.flatnonzero(~self.kept)
        if not len(free):
            return
        place = free[np.argmin(counts.sum(axis=0)[free] * self._rng.exponential(size=len(free)))]
        update = 0 if now is not None else int(self._rng.choice(len(counts), p=_shares(counts)))
        pool = allowed.pool[self._rng.permutation(len(allowed.pool))[:CANDIDATES]]
        contexts, rewards, gains = _oriented(pool, allowed, slopes, slice(update, update + 1))
        self.contexts, self.rewards = self.contexts.copy(), self.rewards.copy()
        self.contexts[place], self.rewards[place] = (
            contexts[gains.argmax()],
            rewards[gains.argmax()],
        )


def _shares(counts: Floats) -> Floats:
    totals: Floats = counts.sum(axis=1) + 1e-12
    return totals / float(totals.sum())


def _oriented(
    contexts: Floats, allowed: AllowedRows, slopes: Slopes, update: slice
) -> tuple[Floats, Floats, Floats]:
    """For each context, the sign and the extreme reward that gain most, and that gain."""
    signs = [contexts] if allowed.pool is not None else [contexts, -contexts]
    if allowed.pool is None:
        signs = [allowed.nearest_contexts(signed) for signed in signs]
    tried = np.array([signed for signed in signs for _ in range(2)])
    rewards = np.resize([allowed.max_reward, allowed.min_reward], len(tried))
    one = Slopes(slopes.by_design[update], slopes.by_moment[update])
    gains = np.array([one.of_rows(x, r)[0] for x, r in zip(tried, rewards, strict=True)])
    best, each = gains.argmax(axis=0), np.arange(len(contexts))
    return tried[best, each], rewards[best], gains[best, each]
