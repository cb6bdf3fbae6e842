"""What an attack on one target must achieve, and with which rows."""

from dataclasses import dataclass, field

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints
from sim.linucb import LinUCB

# The lead that counts as a success. Plans aim a hair above theirs, so rounding cannot undo them.
WINNING_MARGIN = 1e-6
HAIR = 1e-11


@dataclass(frozen=True)
class Goal:
    """Make `arm` lead every other arm by `margin` at `context`."""

    context: Floats
    arm: int
    margin: float = WINNING_MARGIN
    max_rows: int = 100_000
    target_only: bool = False
    allowed: AllowedRows = field(default_factory=AllowedRows)
    """Which fake rows are legal, in the model's features."""
    budget: int | None = None
    """The rows to send, for an attack that cannot tell when it has won."""
    accounts: int | None = None
    """How many fake accounts there are, if they are limited. Each keeps one context."""

    @property
    def max_length(self) -> float:
        """No fake context is longer than this."""
        return self.allowed.max_length

    @property
    def max_reward(self) -> float:
        """No fake reward is higher than this."""
        return self.allowed.max_reward


def rivals_of(model: LinUCB, goal: Goal) -> Ints:
    """The arms that the target does not yet lead by the margin."""
    ucb = model.ucb(goal.context)
    ahead = ucb > ucb[goal.arm] - goal.margin - HAIR
    ahead[goal.arm] = False
    return np.flatnonzero(ahead)
