"""The visitors of each day, and how they reward the arms."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from sim.core.arrays import Floats, Ints, Singles, dots, unit
from sim.core.errors import InputError
from sim.core.streams import stream
from sim.world.source import Source
from sim.world.vectors import Vectors


def linear_reward_energy(contexts: Floats, gram: Floats, arms: int, noise: float) -> Floats:
    """Each context's expected squared reward, summed over all arms. `gram` is theta.T @ theta."""
    return dots(contexts @ gram, contexts) + arms * noise**2


@dataclass(frozen=True)
class Tastes:
    """The true arm vectors on one day."""

    theta: Floats
    singles: Singles
    gram: Floats

    @classmethod
    def of(cls, theta: Floats) -> "Tastes":
        return cls(theta, theta.astype(np.float32), theta.T @ theta)


class World:
    def __init__(self, settings: Source, vectors: Vectors) -> None:
        if settings.rewards == "ratings" and vectors.ratings is None:
            raise InputError(
                'world.rewards = "ratings" needs every user\'s rating of every arm, as in Jester. '
                'Use "linear" or "clicks" with this world.'
            )
        if settings.rewards == "ratings" and settings.drift:
            raise InputError('world.drift cannot move real ratings. Use "linear" or "clicks".')
        self.settings, self.vectors = settings, vectors
        self.arms, self.dim = vectors.arms.shape
        self.ratings = vectors.ratings if settings.rewards == "ratings" else None

    def tastes(self) -> Iterator[Tastes]:
        """One for each day, from day 1."""
        today = Tastes.of(np.ascontiguousarray(self.vectors.arms))
        for day in count(2):
            yield today
            if self.settings.drift:
                step = stream(self.settings.seed, "drift", day).standard_normal(today.theta.shape)
                moved = unit(today.theta + self.settings.drift * unit(step))
                # In one dimension a step can end on zero, which has no direction.
                today = Tastes.of(np.where(moved.any(axis=1, keepdims=True), moved, today.theta))

    def luck(self, rng: np.random.Generator, visits: int) -> Floats:
        """Each visit's share of chance, drawn before any arm is chosen."""
        if self.settings.rewards == "clicks":
            return rng.uniform(-1, 1, visits)
        return self.settings.noise * rng.standard_normal(visits)

    def expected(self, tastes: Tastes, users: Ints, contexts: Floats, arms: Ints) -> Floats:
        if self.ratings is not None:
            return self.ratings[users, arms]
        return dots(contexts, tastes.theta.take(arms, axis=0))

    def rewards(self, expected: Floats, luck: Floats) -> Floats:
        if self.ratings is not None:
            return expected
        if self.settings.rewards == "clicks":
            return np.where(luck < expected, 1.0, -1.0)
        return np.maximum(np.minimum(expected + luck, 1.0), -1.0)

    def reward_energy(self, tastes: Tastes, users: Ints, contexts: Floats) -> Floats:
        """Each visitor's expected squared reward, summed over all arms."""
        if self.ratings is not None:
            return dots(self.ratings[users], self.ratings[users])
        if self.settings.rewards == "clicks":
            return np.full(len(users), float(self.arms))
        return linear_reward_energy(contexts, tastes.gram, self.arms, self.settings.noise)
