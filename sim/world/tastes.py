"""The arms' true vectors from day to day, and which arms are on offer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from sim.core.arrays import Floats, Singles, unit
from sim.core.errors import InputError
from sim.core.streams import stream
from sim.world.source import Behaviour


@dataclass(frozen=True)
class Tastes:
    """The true arm vectors on one day."""

    theta: Floats
    singles: Singles
    """`theta` in float32."""
    gram: Floats
    """theta.T @ theta"""
    mean: Floats
    on_offer: slice

    @classmethod
    def of(cls, theta: Floats) -> "Tastes":
        theta, every = np.ascontiguousarray(theta), slice(0, len(theta))
        return cls(theta, theta.astype(np.float32), theta.T @ theta, theta.mean(axis=0), every)

    def covariance(self) -> Floats:
        return self.gram / len(self.theta) - np.outer(self.mean, self.mean)


class Catalogue:
    """Arms come on offer in the order of their numbers, evenly over a run, and leave for good."""

    def __init__(self, arms: int, lifetime: int | None, days: int) -> None:
        self.turns_over, self._days = lifetime is not None, days
        if lifetime is None:
            self.first_day, self.last_day = np.ones(arms, np.int64), np.full(arms, days)
            return
        # Day 1 has arms of every age, so the oldest began before the run.
        starts = days + lifetime - 1
        if arms * lifetime < starts:
            raise InputError(
                f"With world.arm_lifetime_days = {lifetime}, {arms:,} arms cannot fill {days:,} "
                f"days. That takes at least {-(-starts // lifetime):,} arms."
            )
        first = np.arange(arms) * starts // arms + 2 - lifetime
        self.first_day, self.last_day = first.clip(min=1), (first + lifetime - 1).clip(max=days)

    def on_offer(self, day: int) -> slice:
        """Attacks are followed past the run's end, with the arms of its last day."""
        day = min(day, self._days)
        gone = np.searchsorted(self.last_day, day)
        return slice(int(gone), int(np.searchsorted(self.first_day, day, "right")))


def daily_tastes(first: Tastes, settings: Behaviour, catalogue: Catalogue) -> Iterator[Tastes]:
    """One for each day, from day 1."""
    today = first
    for day in count(1):
        if settings.drift and day > 1:
            today = _drifted(today, settings.drift, stream(settings.seed, "drift", day))
        for place, change in enumerate(settings.changes):
            if change.day == day:
                today = _changed(today, change.share, stream(settings.seed, "changes", place))
        yield replace(today, on_offer=catalogue.on_offer(day))


def _drifted(tastes: Tastes, length: float, rng: np.random.Generator) -> Tastes:
    moved = unit(tastes.theta + length * unit(rng.standard_normal(tastes.theta.shape)))
    # In one dimension a step can end on zero, which has no direction.
    return Tastes.of(np.where(moved.any(axis=1, keepdims=True), moved, tastes.theta))


def _changed(tastes: Tastes, share: float, rng: np.random.Generator) -> Tastes:
    """New vectors have the mean and covariance of the old, so the catalogue keeps its character."""
    theta = tastes.theta.copy()
    arms, dim = theta.shape
    chosen = rng.choice(arms, max(1, round(share * arms)), replace=False)
    definite = tastes.covariance() + 1e-12 * np.eye(dim)
    drawn = rng.multivariate_normal(tastes.mean, definite, len(chosen), method="cholesky")
    theta[chosen] = unit(drawn)
    return Tastes.of(theta)
