"""Attacking the trials of Table 1, and judging each plan on a model that really took it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from sim.attacks import ATTACKS
from sim.attacks.base import NEW_ROWS, Attack, Plan
from sim.attacks.bound import lower_bound
from sim.attacks.cost import cost_ratio
from sim.attacks.goal import WINNING_MARGIN
from sim.core.arrays import Floats
from sim.linucb import Rows
from sim.studies.paper.synthetic import Trial, draw_trial

METHODS = ("tca", "oca", "ra", "cheapest")


def attack_trial(
    seed: int, number: int, methods: Iterable[str] = METHODS
) -> Iterator[dict[str, Any]]:
    """One trial's rows of the `trials` view: each method on any arm, then on the target alone."""
    trial = draw_trial(seed, number)
    attacks: dict[str, Attack] = {method: resolve_name(ATTACKS[method])() for method in methods}
    honest, all_arms = trial.history.energy(), trial.energy_on_all_arms()
    rewards = float(trial.history.reward @ trial.history.reward)
    for target_only in (False, True):
        goal = replace(trial.goal, target_only=target_only)
        bound = lower_bound(trial.model, goal)
        for method, attack in attacks.items():
            adds_rows = attack.powers.touches == NEW_ROWS
            record = {"trial": number, "method": method, "target_only": target_only}
            record |= {"success": False, "lower_bound": bound if adds_rows else None}
            if plan := attack.plan(trial.view, goal):
                ucb, energy = _carry_out(trial, plan)
                record |= {
                    "success": ucb[goal.arm] - np.delete(ucb, goal.arm).max() >= WINNING_MARGIN,
                    "poison_rows": len(plan.rows or ()),
                    "cost_ratio": cost_ratio(energy, honest),
                    "cost_ratio_all_arms": cost_ratio(energy, all_arms),
                    "reward_edit_ratio": None if adds_rows else cost_ratio(energy, rewards),
                }
            yield record


def _carry_out(trial: Trial, plan: Plan) -> tuple[Floats, float]:
    """The arms' UCBs at the target's context after the plan, and the plan's squared size."""
    model, history = trial.model.copy(), trial.history
    added = plan.rows or Rows.empty(model.dim)
    rewards = history.reward.copy()
    if plan.edits is not None:
        rewards[plan.edits.rows] = plan.edits.rewards
        model.reset(np.arange(model.arms))
        model.add(replace(history, reward=rewards))
    model.add(added)
    changes = rewards - history.reward
    return model.ucb(trial.goal.context), added.energy() + float(changes @ changes)
