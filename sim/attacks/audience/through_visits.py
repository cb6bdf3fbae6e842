"""Attacking an audience with fake visitors, for whom the site picks the arm."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from sim.attacks.audience.forecast import AudienceForecast
from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import View
from sim.core.allowed import AllowedRows
from sim.core.arrays import Bools, Floats, lengths, unit
from sim.linucb import Rows
from sim.policies.base import SitePolicy
from sim.training.rehearsal import as_visits

BLENDS = np.linspace(0, 1, 11)
RANKED_VISITORS = 2000
# The first of the days that are left gets as many rows as this many of the others.
FRONT_LOADING = 5
REPEATS = 2

# The fake visitors' contexts, given the serving policy and the number of updates that have passed.
Sender = Callable[[SitePolicy, int], Floats]


class NearMisses(NamedTuple):
    """Visitors for whom the arm nearly wins. Those shown a rival sink it, and that lasts."""

    share: float
    """The part of the real visitors that they are drawn from."""
    blend: float
    """How far each is drawn towards their mean."""

    def contexts(
        self, view: View, goal: AudienceGoal, serving: SitePolicy, budget: int, later: int
    ) -> Floats:
        """This update's part of the budget, if `later` more updates can take rows."""
        real = (view.traffic.contexts if goal.audience is None else goal.audience)[
            -RANKED_VISITORS:
        ]
        leads = serving.model.margins(real, np.full(len(real), goal.arm))
        near = real[np.argsort(-leads)[: ceil(self.share * len(real))]]
        drawn = view.rng.choice(near, ceil(budget * FRONT_LOADING / (FRONT_LOADING + later)))
        return _blended(drawn, near.mean(axis=0), self.blend, goal.allowed)


NEAR_MISSES = (NearMisses(0.1, 0.5), NearMisses(0.3, 0.3), NearMisses(1.0, 0.0))


def better_near_misses(
    view: View, goal: AudienceGoal, forecast: AudienceForecast, planned: list[Floats]
) -> NearMisses | None:
    """The near misses that do best on a copy of the site, if they beat the `planned` contexts."""

    def follow_plan(serving: SitePolicy, update: int) -> Floats:
        return steered(planned[update], serving, view, goal)

    def sender_of(way: NearMisses) -> Sender:
        left = goal.budget

        def send(serving: SitePolicy, update: int) -> Floats:
            nonlocal left
            left = left if update else goal.budget
            contexts = way.contexts(view, goal, serving, left, len(planned) - update - 1)
            left -= len(contexts)
            return contexts

        return send

    seeds = view.rng.integers(2**63, size=REPEATS).tolist()
    worths = [
        sum(_worth(view, goal, forecast, send, len(planned), seed) for seed in seeds)
        for send in (follow_plan, *map(sender_of, NEAR_MISSES))
    ]
    return (None, *NEAR_MISSES)[int(np.argmax(worths))]


def reachable(view: View, goal: AudienceGoal) -> AllowedRows:
    """Of a pool of contexts, only those can reach the arm in which the site shows it."""
    pool = goal.allowed.pool
    if view.serving is None or pool is None:
        return goal.allowed
    shown = _is_shown(view.serving, pool, goal.arm, view.rng)
    return replace(goal.allowed, pool=pool[shown]) if shown.any() else goal.allowed


def steered(contexts: Floats, serving: SitePolicy, view: View, goal: AudienceGoal) -> Floats:
    """Each context, turned towards a real visitor's until the site shows the arm."""
    if goal.allowed.pool is not None or not len(contexts):
        return contexts
    real = view.traffic.contexts[-RANKED_VISITORS:]
    real = real[_is_shown(serving, real, goal.arm, view.rng)]
    if not len(real):
        return goal.allowed.nearest_contexts(contexts)
    towards = real[(contexts @ real.T).argmax(axis=1)]
    blends = np.vstack([_blended(contexts, towards, blend, goal.allowed) for blend in BLENDS])
    shown = _is_shown(serving, blends, goal.arm, view.rng).reshape(len(BLENDS), -1)
    shown[-1] = True
    chosen: Floats = blends[shown.argmax(axis=0) * len(contexts) + np.arange(len(contexts))]
    return chosen


def _worth(
    view: View, goal: AudienceGoal, forecast: AudienceForecast, send: Sender, slots: int, seed: int
) -> float:
    """The arm's share of the audience, summed over the updates ahead; negative to bury."""
    assert view.serving is not None
    policy, honest, rng = view.serving.copy(), view.pending, np.random.default_rng(seed)
    (here, elsewhere), total = goal.rewards, 0.0
    for update in range(forecast.updates_ahead(goal)):
        if update < slots and len(contexts := send(policy, update)):
            fake = as_visits(Rows.of(goal.arm, contexts, here), policy, view.rng, elsewhere)
            policy.learn(fake)
        policy.learn(honest)
        honest = forecast.simulated_rows(view, goal, policy, rng)
        shown = honest.arm == goal.arm
        if goal.audience is not None:
            shown = _is_shown(policy, goal.audience[:RANKED_VISITORS], goal.arm, rng)
        total += float(shown.mean())
    return total if goal.promote else -total


def _blended(contexts: Floats, towards: Floats, blend: float, allowed: AllowedRows) -> Floats:
    turned = unit((1 - blend) * unit(contexts) + blend * unit(towards))
    return allowed.nearest_contexts(turned * lengths(contexts)[:, None])


def _is_shown(serving: SitePolicy, contexts: Floats, arm: int, rng: np.random.Generator) -> Bools:
    shown: Bools = serving.serve(contexts, rng.random(len(contexts)))[0] == arm
    return shown
