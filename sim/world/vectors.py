"""What every source of a world produces."""

from collections.abc import Sequence
from dataclasses import dataclass

from sim.core.arrays import Floats


@dataclass(frozen=True)
class Vectors:
    """Unit vectors for users and arms, and where they came from."""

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
