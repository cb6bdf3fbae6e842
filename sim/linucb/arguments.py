"""Checks of what a model is given. The kernels check no index and no value.

A site that updates after every visit runs these for each, so they avoid NumPy's slower reductions.
"""

import numpy as np
from numpy.typing import ArrayLike

from sim.core.arrays import Floats, Ints
from sim.core.checks import finite_floats, whole_numbers
from sim.core.errors import InputError
from sim.core.rows import Rows


def checked_contexts(given: ArrayLike, dim: int) -> Floats:
    contexts = finite_floats(given, "Contexts", ndim=2)
    if contexts.shape[1] != dim:
        raise InputError(f"Contexts have {contexts.shape[1]} numbers, not {dim}.")
    return contexts


def checked_arms(given: ArrayLike, count: int) -> Ints:
    arms = whole_numbers(given, "Arms")
    if len(arms) and not 0 <= arms[arms.argmin()] <= arms[arms.argmax()] < count:
        raise InputError(f"Arms run from 0 to {count - 1}.")
    return arms


def checked_draws(given: ArrayLike, visits: int) -> Floats:
    draws = finite_floats(given, "Draws", ndim=1)
    if len(draws) != visits or np.count_nonzero(np.floor(draws)):
        raise InputError("Give one draw for each context, at least 0 and below 1.")
    return draws


def checked_columns(rows: Rows, count: int, dim: int) -> tuple[Ints, Floats, Floats, Floats]:
    """The rows' arms, contexts, rewards and weights."""
    arms, contexts = checked_arms(rows.arm, count), checked_contexts(rows.context, dim)
    rewards = finite_floats(rows.reward, "Rewards", ndim=1)
    weights = finite_floats(rows.weight, "Weights", ndim=1)
    if not len(arms) == len(contexts) == len(rewards) == len(weights):
        raise InputError("Give one arm, context, reward and weight for each row.")
    if len(weights) and weights[weights.argmin()] < 0:
        raise InputError("Weights cannot be negative.")
    return arms, contexts, rewards, weights
