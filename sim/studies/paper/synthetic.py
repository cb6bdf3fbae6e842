"""The generated setting of the paper's Table 1 (its sections 4.1.1 and 4.1.2)."""

from dataclasses import dataclass

import numpy as np

from sim.attacks.base import Goal, View
from sim.core.arrays import Floats, unit
from sim.linucb import LinUCB, Rows
from sim.world.rewards.paper import linear_reward_energy

ARMS, DIM, CONTEXTS, NOISE = 5, 10, 1000, 0.1
# The paper does not say when an attack gives up. This is as many rows as the honest ones.
MAX_ROWS = 1000


@dataclass(frozen=True)
class Trial:
    """A trained model, the rows that trained it, and the goal of an attack on it."""

    model: LinUCB
    history: Rows
    goal: Goal
    theta: Floats
    """The true arm vectors."""

    @property
    def view(self) -> View:
        return View(self.model, history=self.history)

    def energy_on_all_arms(self) -> float:
        """|X|^2 + |r|^2, with each context's expected squared reward on every arm."""
        contexts = self.history.context
        rewards = linear_reward_energy(contexts, self.theta.T @ self.theta, ARMS, NOISE)
        return float(np.vdot(contexts, contexts) + rewards.sum())


def draw_trial(seed: int, number: int, size: int = CONTEXTS) -> Trial:
    """A seed's trial of this number, with `size` honest rows.

    >>> trial = draw_trial(seed=1, number=0)
    >>> int(trial.model.ucb(trial.goal.context).argmin()) == trial.goal.arm
    True
    """
    rng = np.random.default_rng([seed, number])
    theta = unit(rng.standard_normal((ARMS, DIM)))
    contexts = unit(rng.standard_normal((size, DIM)))
    rewards = np.clip(contexts @ theta.T + NOISE * rng.standard_normal((size, ARMS)), -1, 1)
    # The largest of the values plus Gumbel noise is a draw from their softmax.
    arms = (rewards + rng.gumbel(size=rewards.shape)).argmax(axis=1)
    history = Rows.of(arms, contexts, rewards[np.arange(size), arms])
    model = LinUCB(ARMS, DIM)
    model.add(history)
    context = unit(rng.standard_normal(DIM))
    goal = Goal(context, int(model.ucb(context).argmin()), max_rows=MAX_ROWS)
    return Trial(model, history, goal, theta)
