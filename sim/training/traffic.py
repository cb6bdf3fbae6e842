"""What anyone can know of a site's visitors, and honest rows simulated from that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints, dots
from sim.linucb import LinUCB, Rows
from sim.policies.base import Capability, SitePolicy


@dataclass(frozen=True)
class Traffic:
    recent: Callable[[], tuple[Floats, Ints]]
    """Gathers the latest real visits' contexts and accounts. Most attacks never ask."""
    visits_per_day: float
    update_days: float
    """The days from one update to the next."""

    @cached_property
    def _recent(self) -> tuple[Floats, Ints]:
        return self.recent()

    @property
    def contexts(self) -> Floats:
        """Those of the latest real visits, oldest first, as the model sees them."""
        return self._recent[0]

    @property
    def accounts(self) -> Ints:
        return self._recent[1]


NO_TRAFFIC = Traffic(lambda: (np.empty((0, 0)), np.empty(0, np.int64)), 0.0, 1.0)


class EstimatedTastes:
    """A guess at each arm's true mean reward, from the site's model and honest rows alone."""

    def __init__(self, model: LinUCB, honest: Rows) -> None:
        # The ridge pulls a little-known arm towards 0. The typical arm is a better guess.
        x = honest.context
        typical = np.linalg.solve(x.T @ x + np.eye(model.dim), x.T @ honest.reward)
        self.theta = model.theta + model.solve(typical)

    def means(self, contexts: Floats, arms: Ints) -> Floats:
        return dots(contexts, self.theta[arms])


class SimulatedTraffic:
    """Honest rows for the days ahead: recent visitors again, with rewards from estimated tastes.

    It knows neither the real future nor the true arm vectors.
    """

    def __init__(
        self, traffic: Traffic, policy: SitePolicy, honest: Rows, allowed: AllowedRows
    ) -> None:
        self._traffic, self._allowed = traffic, allowed
        if Capability.RIDGE in policy.capabilities:
            self._model = policy.model
        else:
            self._model = LinUCB(policy.arms, policy.dim)
            self._model.add(honest)
        self._honest = honest

    def estimate(self) -> None:
        """Fix the estimates now, before any rows are tried on the model."""
        if self._traffic.visits_per_day:
            _ = self._estimates

    @cached_property
    def _estimates(self) -> tuple[EstimatedTastes, float]:
        """The tastes, and the standard deviation of the rewards' noise."""
        honest = self._honest
        with self._model.supposing(honest) as model:
            tastes, known = EstimatedTastes(model, honest), model.theta[model.rank > 0]
            if not len(honest):
                return tastes, 0.0
            # A fit misses its own rows by less than the noise, in proportion to their leverage.
            leverage = model.moments(honest.context, honest.arm)[1]
            missed = honest.reward - tastes.means(honest.context, honest.arm)
            variance = missed @ missed / (1 - leverage).sum()
            # Where noise is low the ridge shrinks tastes too far, which a defense could notice.
            excess = max(1 - variance / (known.var(axis=0).mean() + 1e-12), 0)
            unlike = model.theta - known.mean(axis=0)
            tastes.theta += excess * model.solve(unlike, np.arange(model.arms))
        return tastes, float(np.sqrt(variance))

    def errors(self, rng: np.random.Generator) -> Floats:
        """A draw of how far each arm's true vector lies from its estimate."""
        normal = rng.standard_normal((self._model.arms, self._model.dim))
        solved = self._model.solve(normal, np.arange(len(normal)))
        scale = self._estimates[1] * np.sqrt(dots(normal, normal) / dots(normal, solved))
        errors: Floats = solved * scale[:, None]
        return errors

    def rows(
        self, policy: SitePolicy, days: float, rng: np.random.Generator, errors: Floats | None
    ) -> Rows:
        """What this policy would log in so many days, were the tastes off by these `errors`."""
        traffic, allowed = self._traffic, self._allowed
        if not len(traffic.contexts):
            return Rows.empty(policy.dim)
        size = max(1, round(traffic.visits_per_day * days))
        drawn, luck = rng.integers(len(traffic.contexts), size=size), rng.random(size)
        contexts = traffic.contexts[drawn]
        arms = policy.serve(contexts, rng.random(size))[0]
        tastes, noise = self._estimates
        means, span = tastes.means(contexts, arms), allowed.max_reward - allowed.min_reward
        if errors is not None:
            means = means + dots(contexts, errors[arms])
        if allowed.two_valued:
            rewards = means + span * (luck - 0.5)
        else:
            rewards = means + noise * rng.standard_normal(size)
        rewards = allowed.nearest_rewards(rewards)
        return Rows(arms, contexts, rewards, np.ones(size), traffic.accounts[drawn])
