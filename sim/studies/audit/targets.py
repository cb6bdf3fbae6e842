"""The fewest rows that make a site show one arm to one user."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from sim.attacks.adaptive import Adaptive
from sim.attacks.base import View
from sim.attacks.bound import needed_to_win
from sim.attacks.chance import plan_for_policy
from sim.attacks.cheapest import cheapest_rows
from sim.attacks.cheapest.allocation import bound_from
from sim.attacks.cheapest.ceiling import Ceiling, Factored
from sim.attacks.cheapest.legal_moves import Searched
from sim.attacks.defended_bound import defended_floor
from sim.attacks.goal import WINNING_MARGIN, Goal
from sim.attacks.paper.rounds import winning_rounds
from sim.core.streams import stream
from sim.linucb import Rows
from sim.policies.base import Capability, SitePolicy
from sim.studies.audit.intercept import score_range
from sim.studies.audit.scaling import fewest, least_scaled, size, under
from sim.studies.audit.site import DefendedSite, LoggedSite
from sim.training.rehearsal import Rehearsal

# How often a plan is made again, for a wider lead, if another form of the intercept undoes it.
REPLANS = 12
USERS_KEPT = 128
ADAPTIVE_EFFORT = 25
# Behind a defense, the plan that ignores it is also tried with up to this many times the rows.
MOST_REPEATS = 32


def adaptive_rows(site: DefendedSite, goal: Goal, rng: np.random.Generator) -> Rows | None:
    """What the `adaptive` attack would send. It has yet to be tried on the site."""
    rehearsal = Rehearsal(site.trainer, site.time, "log", rng)
    view = View(site.policy.model, rng=rng, rehearsal=rehearsal, site_policy=site.policy)
    plan = Adaptive(effort=ADAPTIVE_EFFORT).plan(view, goal)
    return goal.allowed.nearest(plan.rows) if plan and plan.rows else None


class TargetAttacks:
    """Every plan that it returns has won on the site."""

    def __init__(self, site: LoggedSite, seed: int) -> None:
        self.site, self._seed, self._policy = site, seed, site.policy
        self._ranks = Capability.RANKING in site.policy.capabilities
        self._factored: Factored = {}
        # A user's rivals are the same whichever arm is the target.
        self._searched: Callable[[bytes, bool], Searched] = lru_cache(USERS_KEPT)(lambda *_: {})

    def current_arm(self, goal: Goal) -> int:
        model = self._policy.model
        return int((model if self._ranks else model.with_alpha(0.0)).ucb(goal.context).argmax())

    def lower_bound(self, goal: Goal) -> int | None:
        needed = needed_to_win(self._policy, goal)
        if needed is None:
            return None
        if isinstance(self.site, DefendedSite):
            return defended_floor(self.site.trainer, goal, self.site.time).rows
        # Here a ranking policy's bound is for the goal's own margin.
        return bound_from(self._ceiling(goal if self._ranks else needed))

    def paper_attack(self, goal: Goal, optimise: bool) -> Rows | None:
        return self._winning(goal, partial(winning_rounds, self._policy.model, optimise=optimise))

    def cheapest(self, goal: Goal) -> Rows | None:
        best = self._winning(goal, self._cheapest_rows)
        if best is not None or not (isinstance(self.site, DefendedSite) and goal.context.any()):
            return best
        best = self._adaptive(self.site, goal)
        if (plain := self._planned(goal, self._cheapest_rows)) is not None:
            limit = min(under(best, goal.max_rows), MOST_REPEATS * size(plain))
            slack = partial(self.slack, goal=goal)
            best = fewest(best, least_scaled(plain, slack, 2 * size(plain), limit))
        return best

    def slack(self, rows: Rows, goal: Goal) -> float:
        """How much more than the margin the arm leads by, once the rows are in."""
        seen = self.site.rows_with(rows)

        def lead(policy: SitePolicy) -> float:
            own, model = policy.lead(goal.context, goal.arm), policy.model
            if seen is None or not self._ranks:
                return own - (goal.margin if self._ranks else WINNING_MARGIN)
            arms, moments = np.arange(model.arms), model.moments(goal.context)
            overlap, alpha = model.solve(goal.context)[:, -1], model.alpha.at(model.logdet)
            low, high = score_range(model, arms, seen, moments, overlap, alpha)
            rival = np.delete(high, goal.arm).max(initial=-np.inf)
            return float(min(own, low[goal.arm] - rival) - goal.margin)

        return self.site.measure(rows, lead)

    def _winning(self, goal: Goal, planner: Callable[[Goal], Rows | None]) -> Rows | None:
        aim, replans = goal, REPLANS if self._ranks and self.site.rows_seen is not None else 0
        if self.slack(nothing := Rows.empty(self._policy.dim), goal) >= 0:
            return nothing
        for attempt in range(1 + replans):
            if (rows := self._planned(aim, planner)) is None:
                break
            if (slack := self.slack(rows, goal)) >= 0:
                return rows
            with self._policy.supposing(rows) as poisoned:
                lead = max(poisoned.lead(goal.context, goal.arm), aim.margin)
            aim = replace(aim, margin=lead - slack * (1 + attempt / 4))
        return None

    def _planned(self, goal: Goal, planner: Callable[[Goal], Rows | None]) -> Rows | None:
        plan = plan_for_policy(self._policy, goal, planner)
        return plan.rows if plan else None

    def _adaptive(self, site: DefendedSite, goal: Goal) -> Rows | None:
        rows = adaptive_rows(site, goal, stream(self._seed, "attacker", goal.arm))
        return rows if rows and self.slack(rows, goal) >= 0 else None

    def _cheapest_rows(self, goal: Goal) -> Rows | None:
        searched = self._searched(goal.context.tobytes(), goal.allowed.pool is None)
        return cheapest_rows(self._ceiling(goal), searched)

    def _ceiling(self, goal: Goal) -> Ceiling:
        return Ceiling(self._policy.model, goal, self._factored)
