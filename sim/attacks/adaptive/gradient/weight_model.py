"""A smooth model of the weights that defenses give, which gradient ascent can work against."""

from dataclasses import dataclass, field

import numpy as np

from sim.core.arrays import Floats, dots, squared_overlaps
from sim.defenses.forecast import Errors
from sim.defenses.limits import ResidualGate
from sim.linucb import LinUCB, Rows


@dataclass
class WeightModel:
    """A row that passes the gate weighs `weight`, times a factor for crowding and one for the clip.

    By default it lets everything in.
    """

    honest: Rows
    """The pending rows that pass the gate."""
    anchors: Floats
    radii: Floats
    """Each arm's theta must stay within its radius of its anchor."""
    weight: float = 1.0
    gate: ResidualGate | None = None
    clip: ResidualGate | None = None
    capacities: dict[int, Floats] = field(default_factory=dict)
    """An arm's matrix C: a row's crowding factor is x'Cx over the load on it, from 0 to 1."""

    def widest_residual(self, variance: Floats, solved: Floats) -> Floats | float:
        """How far from its prediction a row's reward may safely lie."""
        return 0.999 * self.gate.widest(variance, solved) if self.gate else np.inf

    def loads(self, rows: Rows, model: LinUCB) -> Floats:
        """For each row x, the sum of (z'A^-1 x)^2 over the other new rows z of its arm."""
        solved, loads = model.solve(rows.context, rows.arm), np.empty(len(rows))
        for arm, own in rows.by_arm():
            everyone = np.vstack([rows.context[own], self.honest.context[self.honest.arm == arm]])
            loads[own] = squared_overlaps(solved[own], everyone)
        return np.maximum(loads - dots(solved, rows.context) ** 2, 1e-300)

    def weights(self, rows: Rows, model: LinUCB) -> Floats:
        """What the rows would weigh, were there no limit on theta."""
        errors, loads = Errors.of(rows, model), self.loads(rows, model)
        weights = self.weight * (self.clip.factors(errors) if self.clip else np.ones(len(rows)))
        for arm, own in rows.by_arm():
            if arm in self.capacities:
                x = rows.context[own]
                weights[own] *= np.clip(dots(x @ self.capacities[arm], x) / loads[own], 0, 1)
        return weights
