"""The context attack of Garcelon et al. (2020)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sim.attacks.base import (
    TRUE_MEANS,
    VISIT_CONTEXTS,
    VISITS,
    Audience,
    Powers,
    Tampered,
    VisitAttack,
    Visits,
)

LARGEST_ETA = 1000.0


@dataclass
class Dilation(VisitAttack):
    """Stretches the context of each visit that goes to a rival, so the rival seems to earn less."""

    eta: Annotated[float, Field(gt=1, le=LARGEST_ETA)] | None = None
    """The stretch. By default, 2 over the target's least mean reward."""

    powers = Powers((VISITS, TRUE_MEANS), VISIT_CONTEXTS)

    def __post_init__(self) -> None:
        self._stretch = self.eta or LARGEST_ETA
        if self.eta:
            self.powers = self.powers._replace(knows=(VISITS,))

    def start(self, audience: Audience) -> str | None:
        least = float(audience.means.min())
        if least <= 0:
            return f"{audience.doubt()}; eta is {self._stretch:g}"
        if self.eta is None:
            self._stretch = min(2 / least, LARGEST_ETA)
        if self._stretch < 2 / least:
            return (
                f"the target's least mean reward, {least:.3g}, calls for eta = {2 / least:.3g}, "
                f"and eta is {self._stretch:g}"
            )
        return None

    def tamper(self, visits: Visits, arm: int, rng: np.random.Generator) -> Tampered:
        rows = visits.rows
        stretch = np.where(rows.arm == arm, 1.0, self._stretch)
        return Tampered(replace(rows, context=rows.context * stretch[:, None]), rows.arm)
