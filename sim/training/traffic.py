"""What anyone can know of a site's visitors, and honest rows simulated from that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sim.core.arrays import Floats, Ints, dots
from sim.linucb import LinUCB, Rows


@dataclass(frozen=True)
class Traffic:
    recent: Callable[[], tuple[Floats, Ints]]
    """Gathers the latest real visits' contexts and accounts. Most attacks never ask."""
    visits_per_day: float
    update_days: float
    """The days from one update to the next."""

    @cached_property
    def _recent(self) -> tuple[Floats, Ints]:
        return self.recent()

    @property
    def contexts(self) -> Floats:
        """Those of the latest real visits, oldest first, as the model sees them."""
        return self._recent[0]

    @property
    def accounts(self) -> Ints:
        return self._recent[1]


class EstimatedTastes:
    """A guess at each arm's true mean reward, from the site's model and honest rows alone."""

    def __init__(self, model: LinUCB, honest: Rows) -> None:
        # The ridge pulls a little-known arm towards 0. The typical arm is a better guess.
        x = honest.context
        typical = np.linalg.solve(x.T @ x + np.eye(model.dim), x.T @ honest.reward)
        self.theta = model.theta + model.solve(typical)

    def means(self, contexts: Floats, arms: Ints) -> Floats:
        return dots(contexts, self.theta[arms])
