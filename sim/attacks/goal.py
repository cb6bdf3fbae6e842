"""What an attack on one target must achieve, and with which rows."""

from dataclasses import dataclass, field

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints
from sim.core.checks import finite_floats
from sim.core.errors import InputError
from sim.linucb import Alpha, LinUCB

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
    own_bonus: float = 1.0
    rival_bonus: float = 1.0
    """The scores to compare count the target's and its rivals' bonuses this many times."""

    @property
    def max_length(self) -> float:
        """No fake context is longer than this."""
        return self.allowed.max_length

    @property
    def max_reward(self) -> float:
        """No fake reward is higher than this."""
        return self.allowed.max_reward

    def check(self, model: LinUCB) -> None:
        """Refuse a goal that does not fit the model."""
        if len(finite_floats(self.context, "A goal's context", ndim=1)) != model.dim:
            raise InputError(f"A goal's context must have {model.dim} numbers, as the model's do.")
        if not (isinstance(self.arm, int | np.integer) and 0 <= self.arm < model.arms):
            raise InputError(f"A goal's arm must be a whole number from 0 to {model.arms - 1}.")
        finite_floats([self.margin, self.max_rows], "A goal's margin and max_rows", ndim=1)

    def alpha_of(self, model: LinUCB, target: bool) -> Alpha:
        """The alpha in the score of the target, or of a rival."""
        times, (base, scale, offset) = self.own_bonus if target else self.rival_bonus, model.alpha
        return Alpha(times * base, times * scale, offset)

    def scores(self, model: LinUCB, arms: Ints | None = None) -> Floats:
        """Like `model.ucb` at the goal's context, but with each arm's alpha from `alpha_of`."""
        scores = model.with_alpha(self.alpha_of(model, target=False)).ucb(self.context, arms)
        if self.own_bonus == self.rival_bonus:
            return scores
        own = model.with_alpha(self.alpha_of(model, target=True)).ucb(self.context, arms)
        return np.where((np.arange(model.arms) if arms is None else arms) == self.arm, own, scores)

    def lead(self, model: LinUCB) -> float:
        """How far the target's score is above that of its best rival."""
        scores = self.scores(model)
        return float(scores[self.arm] - np.delete(scores, self.arm).max(initial=-np.inf))


def rivals_of(model: LinUCB, goal: Goal) -> Ints:
    """The arms that the target does not yet lead by the margin."""
    ucb = goal.scores(model)
    ahead = ucb > ucb[goal.arm] - goal.margin - HAIR
    ahead[goal.arm] = False
    return np.flatnonzero(ahead)
