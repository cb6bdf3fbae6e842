"""The features that a site's model sees in place of a visitor's context."""

import math
from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Floats


@dataclass(frozen=True)
class FeatureMap:
    """x becomes [x, 1] / sqrt(ridge), with the 1 only if there is an intercept.

    A model with A = I + Z'Z on these features predicts just as one with A = ridge I + X'X does.
    """

    ridge: float = 1.0
    intercept: bool = False

    def apply(self, contexts: Floats) -> Floats:
        if self.intercept:
            contexts = np.insert(contexts, contexts.shape[-1], 1.0, axis=-1)
        return contexts if self.ridge == 1 else contexts / math.sqrt(self.ridge)

    def undo(self, features: Floats) -> Floats:
        contexts = features[..., :-1] if self.intercept else features
        return contexts if self.ridge == 1 else contexts * math.sqrt(self.ridge)
