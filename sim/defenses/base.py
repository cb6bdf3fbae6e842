"""What a defense is given, and what it gives back."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sim.core.arrays import Bools, Floats
from sim.linucb import LinUCB, Rows

# A defense's `stage` says which rows it is asked about.
GATE = "gate"
"""Each new row, once. This is the default."""
REFIT = "refit"
"""Every row, old and new, of each arm that has new rows. A dropped row may come back."""
FORGET = "forget"
"""Every row at every update. A dropped row is gone for good."""

LATER = np.nan
"""A gate's answer for a row that it wants to be asked about again at the next update."""


@dataclass(frozen=True)
class Update:
    """The site's own state at an update."""

    model: LinUCB
    """The serving model, without the new rows. A defense must leave it as it found it."""
    time: float
    """Days since the run began."""
    age: Floats
    """For each row, the days since the update at which it was first offered."""
    rng: np.random.Generator


class Defense(Protocol):
    def weigh(self, rows: Rows, update: Update) -> Floats | Bools:
        """A factor for each row's weight: 1 or True keeps it, 0 or False drops it."""
