"""What every source of a world produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sim.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Vectors:
    """Vectors for users and arms, and where they came from.

    They have length 1, unless they were fitted to an interaction log. Then each row of the log
    is a user, and the fields from `offsets` on are set.
    """

    name: str
    """Short, for `runs.world`. It starts with "generated" if and only if the data is."""
    checksum: str
    """Changes whenever the data or the settings that shaped it do."""
    users: Floats
    arms: Floats
    labels: Sequence[str] | None = None
    user_keys: Sequence[str] | None = None
    """The data's own id of each user."""
    arm_keys: Sequence[str] | None = None
    ratings: Floats | None = None
    """Users by arms, scaled to [-1, 1], where every rating is known."""
    notes: Sequence[str] = ()
    """Sentences for the run's summary: rows left out and why, credit that is due."""
    scale_checked: bool = False
    """Whether fitted ratings were searched for stray values, which version 0.1 did not do."""
    defaults: Mapping[str, str | float] = field(default_factory=dict)
    """`[world]` settings that the data implies, such as its click rate, where none is set."""
    offsets: Floats | None = None
    """An arm's expected reward is context . arm + its offset, clipped to `reward_range`."""
    reward_range: Sequence[float] = (-1.0, 1.0)
    accounts: Ints | None = None
    """Each user's account, from 0 and below the number of users. By default each has their own."""
    logged_arms: Ints | None = None
    """The arm that the log showed each user."""
    logged_rewards: Floats | None = None
    logged_times: Floats | None = None
    dated: bool = False
    """Whether `logged_times` are in days. If not, they only order the rows."""

    @property
    def from_log(self) -> bool:
        return self.offsets is not None

    def arm_name(self, arm: int) -> str:
        """What messages call the arm."""
        return str(arm) if self.labels is None else self.labels[arm]
