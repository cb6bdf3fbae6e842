"""How far each row's arm was from being the model's choice, by a replay of the log.

It only puts rows in order for a test of their rewards, so a model that is not quite the site's
costs sensitivity and raises no alarm.
"""

from collections.abc import Sequence

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.core.rows import Rows
from sim.linucb import Alpha, LinUCB
from sim.policies.features import FeatureMap

# Each period takes the alpha that best explains a sample of its choices.
ALPHAS = [Alpha(alpha) for alpha in (0.0, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0)]
SAMPLE_ROWS = 100
PART_ROWS = 100_000


def learn(model: LinUCB, features: FeatureMap, rows: Rows, places: Ints, weights: Floats) -> None:
    """Add the rows at these places, a part at a time to spare the memory."""
    for part in np.array_split(places, 1 + len(places) // PART_ROWS):
        contexts = features.apply(rows.context[part])
        model.add(Rows(rows.arm[part], contexts, rows.reward[part], weights[part]))


def shortfalls(
    rows: Rows, periods: Sequence[Ints], model: LinUCB, features: FeatureMap, wanted: Bools
) -> Floats:
    """The best rival's UCB less the arm's, for the wanted rows. It is 0 if the arm led.

    `model` starts empty.
    """

    def behind(alpha: Alpha, places: Ints) -> Floats:
        contexts = features.apply(rows.context[places])
        return -model.with_alpha(alpha).margins(contexts, rows.arm[places]).clip(max=0)

    gaps = np.zeros(len(rows))
    for own in periods:
        shown = np.bincount(rows.arm[own], minlength=model.arms) > 0
        if len(asked := own[wanted[own]]) and shown.sum() > 1:
            model.offer(shown)
            sample = own[:: 1 + len(own) // SAMPLE_ROWS]
            alpha = min([model.alpha, *ALPHAS], key=lambda a: np.sum(behind(a, sample) > 1e-9))
            gaps[asked] = behind(alpha, asked)
        learn(model, features, rows, own, rows.weight)
    return gaps
