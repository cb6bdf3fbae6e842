"""What a defense is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, cast

import numpy as np

from sim.core.arrays import Bools, Floats
from sim.defenses.limits import Limits
from sim.linucb import LinUCB, Rows
from sim.policies.base import Capability, SitePolicy, Withheld


class Stage(StrEnum):
    """Which rows a defense is asked about."""

    GATE = "gate"
    """Each new row, once."""
    REFIT = "refit"
    """Every row, old and new, of each arm that has new rows. A dropped row may come back."""
    FORGET = "forget"
    """Every row at every update. A dropped row is gone for good."""


GATE, REFIT, FORGET = Stage
NO_POLICY = cast(SitePolicy, Withheld("This update was made without a policy."))

LATER = np.nan
"""A gate's answer for a row that it wants to be asked about again at the next update."""


@dataclass(frozen=True)
class Update:
    """The site's own state at an update."""

    model: LinUCB
    """The serving model, without the new rows. A defense must leave it as it found it."""
    time: float
    """Days since the run began, or with a warm start, since the log did."""
    age: Floats
    """For each row, the days since the update at which it was first offered."""
    rng: np.random.Generator
    policy: SitePolicy = NO_POLICY
    """The serving policy. Unlike `model`, it is there whatever `site.policy` is."""
    revisiting: bool = True
    """False if the old rows are left out this time, as `Defense.revisit_growth` allows."""


class Defense(ABC):
    """Gives each logged row a weight before the model learns from it.

    Your own class needs only `weigh`. It gets the other defaults without inheriting from this one.
    """

    stage: ClassVar[str] = GATE
    needs: ClassVar[Capability] = Capability.NONE
    """What the site's policy must offer. A stage other than the gate needs RIDGE in any case."""
    revisit_growth: ClassVar[float] = 0.0
    """Past the gate stage: it need see the old rows again only once they have grown by this share.
    Above 0, a run's time grows in proportion to its days and not to their square."""
    must_be_last: ClassVar[bool] = False
    """Whether it counts on no later defense changing the weights."""
    holds_rows_back: ClassVar[bool] = False
    judges_fresh_rows: ClassVar[bool] = False
    """Whether it would misjudge rows that an earlier defense has held back."""

    @abstractmethod
    def weigh(self, rows: Rows, update: Update) -> Floats | Bools:
        """A factor for each row's weight: 1 or True keeps it, 0 or False drops it."""

    def limits(self, update: Update) -> Limits:
        """The limits that `weigh` will enforce on any rows at the coming update, from which a lower
        bound on an attack's rows is proven. Calling it must not change the defense."""
        return Limits()

    def __init_subclass__(cls) -> None:
        # A parent's promises are about the parent's `weigh`.
        if "weigh" in vars(cls) and "limits" not in vars(cls):
            cls.limits = Defense.limits  # type: ignore[method-assign]
