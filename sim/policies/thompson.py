"""Linear Thompson sampling."""

import numpy as np
from scipy.special import ndtr

from sim.core.arrays import Floats, Ints
from sim.policies.ridge import RidgePolicy

# A normal draw lies further than this many deviations from its mean about once in 10^10.
TAIL = 6.5
NODES, WEIGHTS = np.polynomial.legendre.leggauss(40)


class Thompson(RidgePolicy):
    """Draws each arm's score from a normal distribution around its predicted reward, and shows the
    highest.

    The standard deviation is alpha times the prediction's uncertainty.
    """

    def serve(self, contexts: Floats, draws: Floats) -> tuple[Ints, Floats]:
        return self.model.sample(contexts, draws)

    def _chance(self, context: Floats, arm: int) -> float:
        mean, variance = self.model.moments(context)
        deviation = self.model.alpha.at(self.model.logdet) * np.sqrt(variance)
        if not deviation.any():
            return self._share_of_top(context, arm)
        rivals = self.offered[self.offered != arm]
        return chance_of_highest(mean[arm], deviation[arm], mean[rivals], deviation[rivals])


def chance_of_highest(mean: float, deviation: float, means: Floats, deviations: Floats) -> float:
    """The chance that one normal draw is above all of some others, which are independent."""
    deviation, deviations = max(deviation, 1e-12), np.maximum(deviations, 1e-12)
    # In the first draw's own deviations, every rival is surely above `low` or below `high`.
    centres, spreads = (means - mean) / deviation, deviations / deviation
    low = float(np.clip((centres - TAIL * spreads).max(initial=-TAIL), -TAIL, TAIL))
    high = float(np.clip((centres + TAIL * spreads).max(initial=-TAIL), -TAIL, TAIL))
    if high <= low:
        return float(ndtr(-high))
    matter = centres + TAIL * spreads > low
    centres, spreads = centres[matter], spreads[matter]

    def all_below(levels: Floats) -> Floats:
        chances: Floats = ndtr((levels[:, None] - centres) / spreads).prod(axis=1)
        return chances

    # The highest of many rivals lies in a far narrower range than any one of them.
    coarse = np.linspace(low, high, 9)
    low = coarse[all_below(coarse) < 1e-10].max(initial=low)
    if high <= low:
        return float(ndtr(-high))
    levels = low + (high - low) * (NODES + 1) / 2
    density = np.exp(-(levels**2) / 2) / np.sqrt(2 * np.pi)
    return float((high - low) / 2 * WEIGHTS @ (density * all_below(levels)) + ndtr(-high))
