"""How far rewards fall from the model's predictions, and how far they usually do."""

from typing import NamedTuple

import numpy as np

from sim.core.arrays import Floats, dots
from sim.defenses.typical import FEW_ROWS, Typical
from sim.linucb import LinUCB, Rows

# An arm's true vector is at most 1 long. Three deviations cover what the ridge hides of it.
PRIOR_DEVIATION = 1 / 3
# Rewards are like clicks if this share of them have one and the same value.
CLICK_LIKE = 0.4
# Their noise counts as this share of their range, which puts both ends within two deviations.
CLICK_NOISE = 0.6
NORMAL_95 = 1.96


class Errors(NamedTuple):
    """For each row, what the serving model makes of it."""

    residual: Floats
    """The reward less its prediction."""
    variance: Floats
    """x'A^-1 x."""
    solved: Floats
    """A^-1 x."""

    @classmethod
    def of(cls, rows: Rows, model: LinUCB) -> "Errors":
        solved = model.solve(rows.context, rows.arm)
        residual = rows.reward - dots(rows.context, model.theta[rows.arm])
        return cls(residual, dots(solved, rows.context), solved)


def deviation(noise: float, variance: Floats, solved: Floats) -> Floats:
    """The predictive standard deviation of a reward, given x'A^-1 x and A^-1 x."""
    return np.sqrt(noise**2 * (1 + variance) + PRIOR_DEVIATION**2 * dots(solved, solved))


class Forecast:
    """Learns the rewards' noise from the rows that it judges."""

    def __init__(self) -> None:
        self._spread, self._click_range = Typical(_spread, rows=FEW_ROWS), Typical(_click_range)

    @property
    def click_like(self) -> bool:
        """Whether many rewards share one value. A large residual then marks no row as odd."""
        return self._click_range.value > 0

    @property
    def noise(self) -> float:
        """The standard deviation of normal noise. By theirs, rare clicks would all be outliers, so
        it is more for those. Infinite until enough rows, with unlike rewards, have been judged."""
        return CLICK_NOISE * self._click_range.value if self.click_like else self._spread.lowest

    def judge(self, rows: Rows, model: LinUCB) -> Errors:
        errors = Errors.of(rows, model)
        self._spread.learn(errors.residual / np.sqrt(1 + errors.variance))
        self._click_range.learn(rows.reward)
        return errors


def _spread(residuals: Floats) -> float:
    return float(np.quantile(np.abs(residuals), 0.95)) / NORMAL_95 + 1e-12


def _click_range(rewards: Floats) -> float:
    """0 unless the rewards are like clicks, and infinite if they are all the same."""
    values, counts = np.unique(rewards, return_counts=True)
    return (float(np.ptp(values)) or np.inf) if counts.max() >= CLICK_LIKE * len(rewards) else 0.0
