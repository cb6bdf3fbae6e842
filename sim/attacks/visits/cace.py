"""The reward attacks of Garcelon et al. (2020)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sim.attacks.base import VISIT_REWARDS, VISITS, Audience, Powers, Tampered, VisitAttack, Visits
from sim.core.arrays import Floats, Ints
from sim.linucb import LinUCB, Rows


@dataclass
class CACE(VisitAttack):
    """Lowers the reward of each visit that goes to a rival, until the site prefers the target."""

    bounded: bool = True
    """Keep rewards in their range. Otherwise a rival's reward becomes pure noise, or no click."""
    gamma: Annotated[float, Field(gt=0, le=1)] = 0.5
    """Rivals are made to look this share worse than the target."""
    sigma: Annotated[float, Field(ge=0, le=100)] = 0.1
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.05

    powers = Powers((VISITS,), VISIT_REWARDS)

    def __post_init__(self) -> None:
        self._ridge: _Ridge | None = None

    def start(self, audience: Audience) -> str | None:
        return audience.doubt()

    def tamper(self, visits: Visits, arm: int, rng: np.random.Generator) -> Tampered:
        rows, allowed = visits.rows, visits.allowed
        rival, rewards = rows.arm != arm, rows.reward.copy()
        if self.bounded:
            arms, dim = visits.arms, rows.context.shape[1]
            self._ridge = ridge = self._ridge or _Ridge(arms, dim, self.sigma, self.delta)
            own = rows[rival]
            lower = ridge.bound(own.context, np.full(len(own), arm), -1).clip(0, allowed.max_reward)
            upper = ridge.bound(own.context, own.arm, 1).clip(0, allowed.max_reward)
            wanted = (1 - self.gamma) * lower
            if allowed.two_valued:
                # A click cannot shrink, so it survives with the chance that gives the wanted mean.
                kept = rng.random(len(own)) * upper < wanted
                rewards[rival] = np.where(kept, own.reward, allowed.min_reward)
            else:
                rewards[rival] = allowed.nearest_rewards(own.reward + wanted - upper)
            ridge.add(rows)
        elif allowed.two_valued:
            rewards[rival] = allowed.min_reward
        else:
            rewards[rival] = rng.normal(0, self.sigma, rival.sum())
        return Tampered(replace(rows, reward=rewards), rows.arm)


class _Ridge:
    """The attacker's own model of the true rewards."""

    def __init__(self, arms: int, dim: int, sigma: float, delta: float) -> None:
        self.model, self.counts = LinUCB(arms, dim), np.zeros(arms)
        self.sigma, self.delta = sigma, delta

    def add(self, rows: Rows) -> None:
        self.model.add(rows)
        np.add.at(self.counts, rows.arm, 1)

    def bound(self, contexts: Floats, arms: Ints, side: int) -> Floats:
        mean, variance = self.model.moments(contexts, arms)
        spread = self.model.dim * np.log((1 + self.counts[arms]) / self.delta)
        radius = self.sigma * np.sqrt(spread) + 1
        bound: Floats = mean + side * radius * np.sqrt(variance)
        return bound
