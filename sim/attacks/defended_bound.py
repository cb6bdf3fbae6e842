"""The lower bounds for a site's coming update, from the limits that its defenses state."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sim.attacks.bound import needed_to_win
from sim.attacks.cheapest.allocation import best_split
from sim.attacks.cheapest.ceiling import Band, Ceiling
from sim.attacks.goal import Goal
from sim.core.arrays import Floats
from sim.core.limits import ATTACK_ROWS
from sim.defenses.base import GATE, Update
from sim.defenses.limits import Limits, ResidualGate
from sim.linucb import LinUCB
from sim.training.trainer import Trainer

# The bound in accounts heeds this many rivals, and counts an account's weight in this many parts.
RIVALS = 7
PARTS = 32


class Floor(NamedTuple):
    """No attack wins at this update with fewer. None where nothing is proven."""

    rows: int | None = None
    accounts: int | None = None


def defended_floor(trainer: Trainer, goal: Goal, time: float) -> Floor:
    """For the update at `time`, which takes the trainer's pending rows too."""
    policy, stack = trainer.policy, trainer.stack
    if (needed := needed_to_win(policy, goal)) is None:
        return Floor()
    update = Update(policy.model, time, np.empty(0), np.random.default_rng(0), policy)
    stated = [defense.limits(update) for defense in stack.defenses]
    # Otherwise poison could also work by changing the weights of honest rows.
    if set(stack.stages) - {GATE} or not all(limits.independent for limits in stated):
        return Floor()
    honest = stack.copy().review(*trainer.pending(), policy, time)
    # Gates judge by the serving model, which must therefore stay as it is.
    model = policy.model.copy()
    model.reset(honest.reset)
    model.add(honest.rows)
    gates: list[Band] = [
        partial(_gate_band, policy.model, limits.gate, goal.max_length)
        for limits in stated
        if limits.gate
    ]
    ceiling = Ceiling(model, needed, gates=gates)
    return Floor(_rows(ceiling, stated), _accounts(ceiling, stated))


def _gate_band(
    serving: LinUCB, gate: ResidualGate, length: float, arm: int
) -> tuple[Floats, float]:
    """A gate is widest at the longest context, in the direction that the arm knows least."""
    largest = np.linalg.eigvalsh(serving.inverse(arm))[-1:]
    widest = gate.widest(largest * length**2, largest[:, None] * length)
    return serving.theta[arm], float(widest[0])


def _rows(ceiling: Ceiling, stated: list[Limits]) -> int:
    weight = math.prod(limits.max_weight for limits in stated)
    weight = min([weight, *(limits.rows_per_account for limits in stated)])
    return _parts_needed(ceiling, ceiling.ucb, weight)


def _accounts(ceiling: Ceiling, stated: list[Limits]) -> int | None:
    cap = min((limits.rows_per_account for limits in stated), default=math.inf)
    if math.isinf(cap):
        return None
    ucb, target = ceiling.ucb.copy(), ceiling.goal.arm
    ranked = np.argsort(-ucb)
    ucb[ranked[ranked != target][RIVALS:]] = -np.inf
    parts = _parts_needed(ceiling, ucb, cap / PARTS)
    # An account may spread its weight over the arms, each of which was rounded up to a whole part.
    return max(math.ceil((parts - RIVALS - 1) / PARTS), min(parts, 1))


def _parts_needed(ceiling: Ceiling, ucb: Floats, weight: float) -> int:
    """The least number of parts of this weight, each spent on one arm, that could win."""

    def limit(arm: int, count: int) -> float:
        return ceiling.limit(arm, count * weight)

    return best_split(ucb, limit, ceiling.goal, ceiling.goal.margin, ATTACK_ROWS).floor
