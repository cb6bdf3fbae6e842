"""The attacker's copy of the site, for trying rows against the defenses."""

from dataclasses import replace

import numpy as np

from sim.defenses.learner import Learner
from sim.linucb import LinUCB, Rows


def as_visits(rows: Rows, model: LinUCB, rng: np.random.Generator) -> Rows:
    """What the site logs when these contexts come as visitors: it picks the arms itself."""
    return replace(rows, arm=model.choose(rows.context, rng.random(len(rows)))[0])


class Rehearsal:
    def __init__(
        self, learner: Learner, time: float, channel: str, rng: np.random.Generator
    ) -> None:
        self.learner = learner.copy(rng)
