"""A cap on what one update can do to an arm."""

from dataclasses import dataclass

import numpy as np

from sim.arrays import Floats, dots
from sim.defenses.base import Update
from sim.linucb import Rows
from sim.settings import Positive


@dataclass
class Influence:
    """Scales an arm's new rows so that, at any context, its mean moves by at most `shift` widths
    and its variance falls by at most a factor of 1 + `growth`."""

    shift: Positive = 0.25
    growth: Positive = 1.0

    def weigh(self, rows: Rows, update: Update) -> Floats:
        solved = update.model.solve(rows.context, rows.arm)
        residual = rows.reward - dots(rows.context, update.model.theta[rows.arm])
        force = (rows.weight * residual)[:, None]
        # The step in theta is never longer, in A's norm, than this first-order step.
        step = dots(rows.sum_by_arm(force * rows.context), rows.sum_by_arm(force * solved))
        factors = self.shift / np.sqrt(np.maximum(step, self.shift**2))
        # The largest eigenvalue of A^-1 X'WX is the worst growth; its trace often settles it.
        trace = rows.sum_by_arm(rows.weight * dots(solved, rows.context))
        for _, own in rows.by_arm():
            if factors[own[0]] * trace[own[0]] > self.growth:
                x, y = rows.context[own] * rows.weight[own, None], solved[own]
                product = x @ y.T if len(own) < x.shape[1] else y.T @ x
                largest = np.linalg.eigvals(product).real.max()
                factors[own] = min(factors[own[0]], self.growth / largest)
        return factors
