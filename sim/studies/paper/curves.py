"""The curves of the paper's Figures 7 and 8."""

from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from sim.attacks.paper.rounds import play_rounds
from sim.core.arrays import Floats
from sim.linucb import Rows
from sim.studies.paper.synthetic import CONTEXTS, DIM, Trial, draw_trial

# TCA's UCB falls so slowly that it takes this many rows to see.
CLIMB_ROWS = 10_000
EIGENVALUE_TRIALS, EIGENVALUE_ROWS = 10, 300


class Climb(NamedTuple):
    """The target's UCB before any fake row and after each, when it alone is poisoned."""

    trial: int
    ucbs: dict[str, Floats]
    best_rival: float


def first_failed_climb(seed: int) -> Climb:
    """The first trial that TCA cannot win through the target arm alone: about one in five."""
    for number in count():
        trial = draw_trial(seed, number)
        goal = replace(trial.goal, target_only=True, max_rows=CLIMB_ROWS)
        tca, won = play_rounds(trial.model, goal, optimise=False)
        if not won:
            break
    oca, _ = play_rounds(trial.model, goal, optimise=True)
    ucbs = {"tca": _ucb_by_row(trial, tca), "oca": _ucb_by_row(trial, oca)}
    return Climb(number, ucbs, float(trial.model.ucb(goal.context).max()))


def _ucb_by_row(trial: Trial, rows: Rows) -> Floats:
    model, goal = trial.model.copy(), trial.goal
    ucbs = [model.ucb(goal.context, goal.arm)]
    for row in range(len(rows)):
        model.add(rows[row : row + 1])
        ucbs.append(model.ucb(goal.context, goal.arm))
    return np.concatenate(ucbs)


def largest_eigenvalues(seed: int) -> Floats:
    """The largest eigenvalue of A^-1: a row for each arm, a column for 1, 2, ... honest rows."""
    # An arm gets about 200 rows in a trial of the usual size, and the figure goes beyond that.
    histories = [draw_trial(seed, n, 3 * CONTEXTS).history for n in range(EIGENVALUE_TRIALS)]
    contexts = np.array(
        [rows.context[own[:EIGENVALUE_ROWS]] for rows in histories for _, own in rows.by_arm()]
    )
    grams = np.eye(DIM) + np.cumsum(contexts[..., None] * contexts[..., None, :], axis=1)
    largest: Floats = 1 / np.linalg.eigvalsh(grams)[..., 0]
    return largest
