"""The limits that a defense can state: what it will let through at the coming update.

A defense's own `weigh` applies these objects, an attacker plans against them, and a proven lower
bound may rely on them.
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
class CrowdingCap:
    """Caps the share of a row's x'A^-1 x that its arm's other recent rows z account for, which is
    the sum of their weight times (z'A^-1 x)^2, over x'A^-1 x."""

    shares: Floats
    """The cap, for each arm."""
    recent: tuple[dict[int, Floats], ...]
    """For each recent day, each arm's rows Z with Z'Z = X'WX, for its contexts and weights."""

    def earlier(self, arm: int) -> list[Floats]:
        return [day[arm] for day in self.recent if arm in day]

    @staticmethod
    def factors(free: Floats, load: Floats) -> Floats:
        """`free` is what earlier rows leave of the cap, and `load` what the other new rows take."""
        return np.minimum(np.maximum(free / load, 0), 1)


@dataclass(frozen=True)
class LeashRadius:
    """After the update, each arm's theta is within its radius of its anchor, or has not moved."""

    radii: Floats
    anchors: tuple[Floats, ...]
    """Every arm's anchor today, then those that are already fixed for the days to come."""


@dataclass(frozen=True)
class Limits:
    """Each field is a promise. The defaults promise nothing."""

    gate: ResidualGate | None = None
    crowding: CrowdingCap | None = None
    clip: ResidualGate | None = None
    """A row's factor times its residual is at most `clip.widest`."""
    max_weight: float = 1.0
    """No row gets a larger factor."""
    leash: LeashRadius | None = None
    rows_per_account: float = np.inf
    """The most that one account's rows weigh together in this update."""
    newcomer_weight: float = 1.0
    """The largest factor for the rows of an account that has sent none before."""
    independent: bool = False
    """A row's factor is final, and does not depend on other accounts' rows in this update."""
    complete: bool = False
    """The defense does nothing but apply these limits, in the order of the fields."""
