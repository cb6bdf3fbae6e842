"""The trivial defenses that every score is set beside."""

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.base import Defense, Update
from sim.defenses.limits import Limits
from sim.linucb import Rows

SETTLED_DAY = 20


class ConstantWeight(Defense):
    """Learns as usual until the site has settled. From then on, every row gets this weight."""

    def __init__(self, weight: float) -> None:
        self.weight = weight

    def limits(self, update: Update) -> Limits:
        weight = self.weight if update.time > SETTLED_DAY else 1.0
        return Limits(max_weight=weight, independent=True)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        return np.full(len(rows), self.limits(update).max_weight)


_KIND = f"{__name__}:{ConstantWeight.__name__}"
BASELINES: dict[str, list[dict[str, object]]] = {
    "no defense": [],
    "frozen model": [{"kind": _KIND, "weight": 0.0}],
    "constant weight": [{"kind": _KIND, "weight": 0.1}],
}
