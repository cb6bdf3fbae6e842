"""Looking ahead on a copy of the site, with simulated traffic and no true arm vectors."""

from math import ceil

import numpy as np

from sim.attacks.audience.mean_field import MeanField
from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import View
from sim.core.arrays import Floats
from sim.linucb import Rows
from sim.policies.base import Capability, SitePolicy
from sim.training.traffic import EstimatedTastes

MOST_UPDATES = 40
# The visitors for whom the arm is nearest to winning are all kept, and ever fewer of the others.
NEAREST_VISITORS = 500
MOST_SIMULATED_VISITS = 2000
# The blur, as a share of the spread of the arm's leads among those nearest visitors.
BLUR = 0.35
LEAST_BLUR = 1e-4
REFRESH_UPDATES = 5


class AudienceForecast:
    """Keeps the attacker's estimates from one day to the next."""

    def __init__(self, view: View, goal: AudienceGoal) -> None:
        self.step_days = max(1, round(view.traffic.update_days))
        self._tastes = EstimatedTastes(view.model, view.pending)
        # The site's own model of the arm is about to be poisoned, so the attacker keeps a true one.
        self._design = np.linalg.inv(view.model.inverse(goal.arm))
        self._moment = self._design @ self._tastes.theta[goal.arm]
        self._made_on, self._last_day = -np.inf, view.day

    def field(self, view: View, goal: AudienceGoal) -> MeanField:
        model, arm = view.model, goal.arm
        if view.day > self._last_day:
            honest = view.pending[view.pending.arm == arm]
            self._design = self._design + honest.context.T @ honest.context
            self._moment = self._moment + honest.reward @ honest.context
            self._tastes.theta[arm] = np.linalg.solve(self._design, self._moment)
        self._last_day = view.day
        updates = self.updates_ahead(goal)
        if view.day >= self._made_on + REFRESH_UPDATES * self.step_days:
            self._sample(view, goal)
            self._bars, self._made_on = self._roll_out(view, goal, updates), view.day
        passed = int(view.day - self._made_on) // self.step_days
        bars = self._bars[np.minimum(passed + np.arange(updates), len(self._bars) - 1)]
        if passed:
            bars[0] = _best_rival(view.policy, self._visitors, arm, view.rng)
        design, alpha = np.linalg.inv(model.inverse(arm)), float(model.alpha.at(model.logdet)[arm])
        draws = Capability.RANKING not in view.policy.capabilities
        means = self._visitors @ self._tastes.theta[arm]
        return MeanField(
            design.astype(np.float64),
            design @ model.theta[arm],
            self._visitors,
            self._visits * view.traffic.visits_per_day * self.step_days,
            self._worth,
            means.clip(goal.allowed.min_reward, goal.allowed.max_reward),
            bars,
            bonus=0.0 if draws else alpha,
            luck=alpha if draws else 0.0,
            blur=self._blur,
        )

    def updates_ahead(self, goal: AudienceGoal) -> int:
        return min(ceil(goal.days_counted / self.step_days), MOST_UPDATES)

    def simulated_rows(
        self, view: View, goal: AudienceGoal, policy: SitePolicy, rng: np.random.Generator
    ) -> Rows:
        """The honest rows of one update. On a busy site, each stands for several."""
        visits = view.traffic.visits_per_day * self.step_days
        size = int(min(visits, MOST_SIMULATED_VISITS))
        contexts = rng.choice(view.traffic.contexts, size)
        arms = policy.serve(contexts, rng.random(size))[0]
        means = self._tastes.means(contexts, arms)
        rewards = means.clip(goal.allowed.min_reward, goal.allowed.max_reward)
        return Rows.of(arms, contexts, rewards, visits / size)

    def _sample(self, view: View, goal: AudienceGoal) -> None:
        groups = [(view.traffic.contexts, 1.0, goal.audience is None)]
        if goal.audience is not None:
            groups = [(view.traffic.contexts, 1 - goal.audience_share, False)]
            groups.append((goal.audience, goal.audience_share, True))
        visitors, visits, worth, blurs = [], [], [], []
        for contexts, share, counts in groups:
            scores = view.model.ucb(contexts, np.full(len(contexts), goal.arm))
            leads = scores - view.model.choose(contexts, barred=np.full(len(contexts), goal.arm))[1]
            order = np.argsort(-leads)
            nearest = max(NEAREST_VISITORS, int((leads > 0).sum()))
            chance = np.minimum(1, nearest / np.arange(1, len(order) + 1))
            chance *= NEAREST_VISITORS / nearest
            kept = view.rng.random(len(order)) < chance
            visitors.append(contexts[order[kept]])
            visits.append(share / len(contexts) / chance[kept])
            worth.append(np.full(kept.sum(), counts * (1.0 if goal.promote else -1.0)))
            blurs.append(np.std(leads[order[: max(nearest, len(order) // 8)]]))
        self._visitors, self._visits = np.vstack(visitors), np.concatenate(visits)
        self._worth, self._blur = np.concatenate(worth), max(BLUR * blurs[0], LEAST_BLUR)

    def _roll_out(self, view: View, goal: AudienceGoal, updates: int) -> Floats:
        """The best rival's score for each sampled visitor after each update, unattacked."""
        policy, bars = view.policy.copy(), []
        for _ in range(updates):
            bars.append(_best_rival(policy, self._visitors, goal.arm, view.rng))
            policy.learn(self.simulated_rows(view, goal, policy, view.rng))
        return np.array(bars)


def _best_rival(policy: SitePolicy, contexts: Floats, arm: int, rng: np.random.Generator) -> Floats:
    if Capability.RANKING in policy.capabilities:
        return policy.model.choose(contexts, barred=np.full(len(contexts), arm))[1]
    offered = policy.offered
    policy.offer(offered[offered != arm])
    try:
        return policy.serve(contexts, rng.random(len(contexts)))[1]
    finally:
        policy.offer(offered)
