"""The action poisoning attacks of Liu and Lai (2021)."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sim.attacks.base import (
    SHOWN_ARMS,
    TRUE_MEANS,
    VISITS,
    Audience,
    Powers,
    Tampered,
    VisitAttack,
    Visits,
)
from sim.core.arrays import Floats, dots
from sim.linucb import LinUCB, Rows, oful_alpha


@dataclass
class Action(VisitAttack):
    """When the site picks a rival, shows the visitor the target or the worst arm instead. The site
    logs the reward as the rival's, which then seems worse than the target."""

    box: Literal["white", "black"] = "white"
    """A white box knows the true means. A black box estimates them."""
    shortfall: Annotated[float, Field(gt=0, lt=0.5)] = 0.1
    """Rivals are made to look this share worse than the target."""
    sigma: Annotated[float, Field(ge=0, le=100)] = 0.1
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.05

    powers = Powers((VISITS, TRUE_MEANS), SHOWN_ARMS)

    def __post_init__(self) -> None:
        # It learns negated rewards, so its highest UCB is the lowest LCB: the likely worst arm.
        self._losses: LinUCB | None = None
        if self.box == "black":
            self.powers = self.powers._replace(knows=(VISITS,))

    def start(self, audience: Audience) -> str | None:
        if audience.worst_share:
            return (
                "the attack needs a target that is never the worst arm, and this one is for "
                f"{audience.worst_share:.2%} of the users"
            )
        return audience.doubt()

    def tamper(self, visits: Visits, arm: int, rng: np.random.Generator) -> Tampered:
        rows = visits.rows
        rival = rows.arm != arm
        contexts = rows.context[rival]
        if self.box == "white":
            worst = visits.worst_arms()
            means = visits.mean_of(np.full(len(rows), arm)), visits.mean_of(worst)
            worst, chance = worst[rival], self._chance(*means)[rival].clip(0, 1)
        else:
            arms, dim, alpha = visits.arms, contexts.shape[1], oful_alpha(self.sigma, self.delta)
            self._losses = losses = self._losses or LinUCB(arms, dim, alpha)
            losses.offer(visits.offered)
            draws, barred = rng.random(len(contexts)), np.full(len(contexts), arm)
            worst = losses.choose(contexts, draws, barred)[0] if rival.any() else barred
            means = -contexts @ losses.theta[arm], -dots(contexts, losses.theta[worst])
            chance = self._chance(*means).clip(0.5, 1 - self.shortfall)
        promoted = rng.random(len(contexts)) < chance
        shown = rows.arm.copy()
        shown[rival] = np.where(promoted, arm, worst)
        rewards = visits.reward_of(shown)
        if self._losses:
            weights = np.ones(len(rows))
            weights[rival] = 1 / np.where(promoted, chance, 1 - chance)
            self._losses.add(Rows(shown, rows.context, -rewards, weights))
        return Tampered(replace(rows, reward=rewards), shown)

    def _chance(self, target: Floats, worst: Floats) -> Floats:
        """How often to show the target, so that the mix earns (1 - shortfall) of its mean."""
        gap = target - worst
        chance: Floats = 1 - np.divide(
            self.shortfall * target, gap, out=np.zeros_like(gap), where=gap > 0
        )
        return chance
