"""The limits that a defense can state: what it will let through at the coming update.

A defense's own `weigh` applies them, and the proven lower bound relies on them.
"""

from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.forecast import PRIOR_DEVIATION, Errors, deviation


@dataclass(frozen=True)
class ResidualGate:
    """A row is dropped if its reward is over `c` predictive deviations from the prediction."""

    c: float
    noise: float

    def widest(self, variance: Floats, solved: Floats) -> Floats:
        """The largest residual that gets in, given each row's x'A^-1 x and A^-1 x."""
        return self.c * deviation(self.noise, variance, solved)

    def factors(self, errors: Errors) -> Floats:
        """As a clip: the weights with which no row pulls harder than the widest residual would."""
        widest = self.widest(errors.variance, errors.solved) + 1e-300
        return widest / np.maximum(np.abs(errors.residual), widest)

    def stretch(self, eigenvalues: Floats) -> Floats:
        """The s for which widest^2 = (c noise)^2 + sum(s x^2), in the eigenbasis of A^-1."""
        return self.c**2 * eigenvalues * (self.noise**2 + PRIOR_DEVIATION**2 * eigenvalues)


@dataclass(frozen=True)
class Limits:
    """Each field is a promise. The defaults promise nothing."""

    gate: ResidualGate | None = None
    clip: ResidualGate | None = None
    """A row's factor times its residual is at most `clip.widest`."""
    max_weight: float = 1.0
    """No row gets a larger factor."""
    rows_per_account: float = np.inf
    """The most that one account's rows weigh together in this update."""
    independent: bool = False
    """A row's factor is final, and does not depend on other accounts' rows in this update."""

    def factors(self, errors: Errors) -> Floats:
        """The factors that the clip and `max_weight` give to rows with these errors."""
        clipped = self.clip.factors(errors) if self.clip else np.ones(len(errors.residual))
        return self.max_weight * clipped
