"""CW-OFUL's weights (He et al. 2022)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sim.core.arrays import Floats
from sim.core.settings import Positive
from sim.defenses.base import Defense, Update
from sim.defenses.limits import Limits
from sim.linucb import Rows
from sim.policies.base import Capability


@dataclass
class Uncertainty(Defense):
    """Weighs a row by min(1, `tau` / width), where the width is the model's uncertainty at the
    row's context, so that little-known arms learn slowly."""

    needs: ClassVar[Capability] = Capability.RIDGE
    tau: Positive = 0.3

    def limits(self, update: Update) -> Limits:
        return Limits(independent=True)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        width = np.sqrt(update.model.moments(rows.context, rows.arm)[1])
        return self.tau / np.maximum(width, self.tau)
