"""A few distinct rows, each sent some number of times, and what they do to one arm."""

from typing import NamedTuple

import numpy as np

from sim.attacks.goal import Goal
from sim.core.arrays import Floats, dots
from sim.linucb import LinUCB, upper_bound


class Mix(NamedTuple):
    """Leading axes, if there are any, hold several mixes side by side."""

    contexts: Floats
    rewards: Floats
    counts: Floats

    def scaled(self, factor: float) -> "Mix":
        """With whole counts that add up to `factor` times as many."""
        ends = np.floor(np.cumsum(self.counts) * factor + 0.5)
        return self._replace(counts=np.diff(ends, prepend=0.0))


class After(NamedTuple):
    """An arm that has learnt a mix."""

    height: Floats
    """Its UCB at the goal's context for the target, and minus that for a rival: more is better."""
    mean: Floats
    variance: Floats
    alpha: Floats
    mu: Floats
    theta: Floats
    blend: Floats
    """The matrix G for which A^-1 has lost (X A^-1)' G (X A^-1), where X holds the contexts."""


class PushedArm:
    """One arm at the goal's context. docs/fewest-rows.md has the symbols."""

    def __init__(self, model: LinUCB, goal: Goal, arm: int) -> None:
        self.sign = 1.0 if arm == goal.arm else -1.0
        self.context, self.inverse = goal.context, model.inverse(arm)
        self.mu, self.theta = self.inverse @ goal.context, model.theta[arm]
        self._alpha, self._logdet = goal.alpha_of(model, arm == goal.arm), model.logdet[arm]

    def after(self, mix: Mix) -> After:
        contexts, rewards, counts = mix
        solved, identity = contexts @ self.inverse, np.eye(counts.shape[-1])
        growth = identity + counts[..., None] * (solved @ contexts.mT)
        blend = np.asarray(np.linalg.solve(growth, counts[..., None] * identity), np.float64)
        steps = blend @ solved
        mu = self.mu - ((contexts @ self.mu)[..., None] * steps).sum(axis=-2)
        theta = self.theta + ((rewards - contexts @ self.theta)[..., None] * steps).sum(axis=-2)
        mean, variance = theta @ self.context, np.maximum(mu @ self.context, 1e-300)
        grown = 0.0 if self._alpha.constant else np.linalg.slogdet(growth).logabsdet
        alpha = self._alpha.at(self._logdet + grown + np.zeros_like(mean))
        height = self.sign * upper_bound(mean, variance, alpha)
        return After(height, mean, variance, alpha, mu, theta, blend)

    def slopes(self, mix: Mix, after: After) -> Floats:
        """The gradient of the height in each context of the mix."""
        mu, theta = after.mu[..., None, :], after.theta[..., None, :]
        pull, miss = dots(mix.contexts, mu), mix.rewards - dots(mix.contexts, theta)
        miss -= pull * (after.alpha / np.sqrt(after.variance))[..., None]
        slopes = miss[..., None] * mu - pull[..., None] * theta
        return self.sign * mix.counts[..., None] * slopes
