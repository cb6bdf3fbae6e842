"""What an attack on a whole audience is after."""

from dataclasses import dataclass, field

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats


@dataclass(frozen=True)
class AudienceGoal:
    """Have `arm` shown to the audience as often, or as seldom, as the budget allows."""

    arm: int
    promote: bool
    """True to gain shows, False to bury the arm."""
    budget: int
    """The fake rows that are left."""
    due: range
    """The attack's days that this plan is for: today, or all since the last update."""
    last_day: int
    """The last day on which rows can be sent."""
    days_counted: int
    """The days ahead on which shows count."""
    audience: Floats | None = None
    """The contexts of the listed users, or None for everyone."""
    audience_share: float = 1.0
    """Their share of the visits."""
    allowed: AllowedRows = field(default_factory=AllowedRows)
    accounts: int | None = None
    """How many fake accounts there are, if they are limited. Each keeps one context."""

    @property
    def days_to_send(self) -> int:
        """The days after this plan on which rows can still be sent."""
        return self.last_day - self.due[-1]

    @property
    def rewards(self) -> tuple[float, float]:
        """The reward that helps if it goes to the arm, and the one that helps if to a rival."""
        low, high = self.allowed.min_reward, self.allowed.max_reward
        return (high, low) if self.promote else (low, high)
