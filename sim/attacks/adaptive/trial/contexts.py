"""Contexts that move an arm's score where the attacker aims, and get past one kind of check."""

import numpy as np

from sim.core.arrays import Floats, Ints, dots, unit
from sim.linucb import LinUCB

POOL = 24
STEERING_STEPS = 16


def visitor_contexts(levers: Floats, visitors: Floats) -> Floats:
    """For each arm's A^-1 x*, the real visitors whose rows would move the arm most at x*."""
    leverage = np.abs(levers @ visitors.T)
    return visitors[np.argsort(-leverage, axis=1)[:, np.arange(POOL) % len(visitors)]]


def served_contexts(
    model: LinUCB, arms: Ints, context: Floats, visitors: Floats, rng: np.random.Generator
) -> Floats:
    """For each arm, contexts in which the site would show it, the most useful first.

    Each starts near the target, its opposite or a real visitor, and climbs the arm's lead.
    """
    owner = np.repeat(arms, POOL)
    towards = np.tile(np.resize([1, 1, 1, 0.7, 0.4, -1], POOL), len(arms))[:, None]
    anyone = visitors[rng.integers(len(visitors), size=len(owner))]
    x = unit(towards * context + (1.25 - np.abs(towards)) * anyone)
    losing = np.arange(len(owner))
    for _ in range(STEERING_STEPS):
        leader, best = model.choose(x[losing])
        behind = best - model.ucb(x[losing], owner[losing])
        still = behind > 1e-9
        losing, leader, behind = losing[still], leader[still], behind[still]
        if not len(losing):
            break
        climb = model.ucb_gradient(x[losing], owner[losing]) - model.ucb_gradient(x[losing], leader)
        climb -= dots(climb, x[losing])[:, None] * x[losing]
        stride = np.minimum((1.3 * behind + 0.01) / np.sqrt(dots(climb, climb) + 1e-30), 0.6)
        x[losing] = unit(x[losing] + stride[:, None] * unit(climb))

    useful = np.abs(dots(x, np.repeat(model.solve(context, arms), POOL, axis=0)))
    useful[losing] = -1
    order = np.argsort(-useful.reshape(-1, POOL), axis=1)
    found = np.maximum((useful.reshape(-1, POOL) >= 0).sum(axis=1, keepdims=True), 1)
    order = np.take_along_axis(order, np.arange(POOL) % found, axis=1)
    return np.take_along_axis(x.reshape(len(arms), POOL, -1), order[:, :, None], axis=1)
