"""Cutting a log into the updates that would have taken its rows in."""

import numpy as np

from sim.core.arrays import Floats, Ints

# Some defenses go over all earlier rows at each update, so a long log is taken in longer steps.
MOST_UPDATES = 100


def update_numbers(days: Floats, period: tuple[float, str]) -> Ints:
    """For each row, the number of its update. `days` are in order, and the last one is 0."""
    amount, unit = period
    before_end = np.arange(len(days))[::-1] / amount if unit == "visits" else -days * 24 / amount
    steps = np.unique(-np.floor(before_end), return_inverse=True)[1]
    merged: Ints = steps // (1 + steps[-1] // MOST_UPDATES)
    return merged
