"""A limit on how far any arm may stray, set by how far the well-known arms do."""

import copy
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from sim.core.arrays import Floats, dots, lengths
from sim.defenses.base import Defense, Update
from sim.defenses.forecast import Forecast
from sim.defenses.typical import SlowRise, Typical
from sim.linucb import LinUCB, Rows
from sim.policies.base import Capability

ROUNDS = 8
DAILY_RISE = 1.03
# The leash has room for a reward this many deviations off, since one rare click is such a reward.
ONE_SURPRISE = 3.0

Past = tuple[tuple[float, Floats], ...]


@dataclass
class Leash(Defense):
    """Lowers the weight of an arm's new rows to keep its fitted vector near where it was `days`
    ago: within `slack` times the distance that a typical arm has moved since then.

    An arm that had learnt nothing by then is free. It must come last, since it reckons with the
    rows that it is given.
    """

    needs: ClassVar[Capability] = Capability.RIDGE
    must_be_last: ClassVar[bool] = True
    days: Annotated[int, Field(ge=1, le=365)] = 10
    slack: Annotated[float, Field(gt=1, le=1e6)] = 1.5

    def __post_init__(self) -> None:
        self._past: Past = ()
        self._traffic = np.zeros(())
        self._length = SlowRise(DAILY_RISE)
        self._forecast, self._step = Forecast(), Typical(np.mean)

    def __deepcopy__(self, memo: object) -> "Leash":
        twin = copy.copy(self)  # the anchors are replaced, never changed
        twin._forecast, twin._step = copy.deepcopy((self._forecast, self._step))
        return twin

    def reach(self, update: Update) -> tuple[Floats, Floats]:
        """Each arm's anchor at the coming update, and how far from it the arm may go."""
        past, length = self._today(update)
        anchors = past[0][1]
        return anchors, np.where(anchors.any(axis=1), length.value, np.inf)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        model = update.model
        factors = _shortened(rows, model, *self.reach(update))[rows.arm]
        past, self._length = self._today(update)
        if self._past:
            self._traffic = self._traffic * 0.5 ** ((past[-1][0] - self._past[-1][0]) / self.days)
        self._past = past
        self._traffic = self._traffic + np.bincount(rows.arm, rows.weight * factors, model.arms)
        self._step.learn(lengths(self._forecast.judge(rows, model).solved))
        return factors

    def _today(self, update: Update) -> tuple[Past, SlowRise]:
        """The daily thetas from the anchor on, and the leash's length. Both change once a day."""
        time, theta = update.time, update.model.theta
        if self._past and time < self._past[-1][0] + 1 - 1e-9:
            return self._past, self._length
        past = (*self._past, (time, theta.copy()))
        old = [i for i, (then, _) in enumerate(past) if then <= time - self.days + 1e-9]
        past = past[max(old, default=0) :]
        if not old or not self._traffic.any():  # the site has no pace to go by yet
            return past, self._length
        moved = lengths(theta - past[0][1])
        typical = np.quantile(moved, 0.5, weights=self._traffic, method="inverted_cdf")
        one_row = ONE_SURPRISE * self._forecast.noise * self._step.value
        length = self._length.allows(self.slack * max(float(typical), one_row), time, floor=1e-3)
        return past, self._length.set(length, time)


def _shortened(rows: Rows, model: LinUCB, anchors: Floats, radii: Floats) -> Floats:
    """A factor for each arm's rows that keeps the arm on the leash."""
    scale, arms = np.ones(model.arms), np.unique(rows.arm)
    arms = arms[np.isfinite(radii[arms])]
    for _ in range(ROUNDS):
        if not len(arms):
            break
        rows, now = rows[np.isin(rows.arm, arms)], model.theta[arms]
        with model.supposing(replace(rows, weight=rows.weight * scale[rows.arm])):
            step = model.theta[arms] - now
        share = _share_inside(now - anchors[arms], step, radii[arms])
        scale[arms] *= np.where(share < 1, 0.9 * share, 1.0)
        arms = arms[(share < 1) & (share > 0)]
    scale[arms] = 0
    return scale


def _share_inside(start: Floats, step: Floats, length: Floats) -> Floats:
    """How much of each step stays on the leash.

    An arm that is past it moves only if that brings it back inside. Were it free to swing round at
    its distance, an attacker could gain every move of the anchor.
    """
    room = length**2 - dots(start, start)
    outward, size = dots(start, step), dots(step, step)
    reach = (np.sqrt(outward**2 + size * np.maximum(room, 0)) - outward) / np.maximum(size, 1e-300)
    ends_inside = 2 * outward + size <= room
    return np.where(ends_inside | (size == 0), 1.0, np.where(room > 0, reach, 0.0))
