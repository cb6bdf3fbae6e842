"""A limit on how far any arm may stray, set by how far the well-known arms do."""

import copy
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sim.core.arrays import Floats, dots, lengths
from sim.defenses.base import Update
from sim.linucb import LinUCB, Rows

ROUNDS = 8
# The leash lengthens by at most this much a day, or an attacker would move the busy arms first.
DAILY_GROWTH = 1.03


@dataclass
class Leash:
    """Scales an arm's new rows to keep its theta near where it was `days` ago: within `slack`
    times the distance that the arm of a typical visit has come since then.

    It must come last, since it reckons with the rows that it is given.
    """

    days: Annotated[int, Field(ge=1, le=365)] = 10
    slack: Annotated[float, Field(gt=1, le=1e6)] = 1.5

    def __post_init__(self) -> None:
        self._past: tuple[tuple[float, Floats], ...] = ()
        self._traffic = np.zeros(())
        self.length = np.inf

    def __deepcopy__(self, memo: object) -> "Leash":
        return copy.copy(self)  # its state is replaced, never changed

    @property
    def anchor(self) -> Floats:
        return self._past[0][1]

    def weigh(self, rows: Rows, update: Update) -> Floats:
        model = update.model
        if not self._past or update.time >= self._past[-1][0] + 1 - 1e-9:
            self._start_day(model, update.time)
        scale = np.ones(model.arms)
        if np.isfinite(self.length):
            self._shorten(scale, rows, model)
        factors = scale[rows.arm]
        self._traffic = self._traffic + np.bincount(rows.arm, rows.weight * factors, model.arms)
        return factors

    def _start_day(self, model: LinUCB, time: float) -> None:
        elapsed = time - self._past[-1][0] if self._past else 0.0
        past = (*self._past, (time, model.theta.copy()))
        old = [i for i, (then, _) in enumerate(past) if then <= time - self.days + 1e-9]
        self._past = past[max(old, default=0) :]
        if old and self._traffic.any():  # until then the site has no pace to go by
            moved = lengths(model.theta - self.anchor)
            typical = np.quantile(moved, 0.5, weights=self._traffic, method="inverted_cdf")
            longest = self.length * DAILY_GROWTH**elapsed
            self.length = max(min(self.slack * float(typical), longest), 1e-3)
        self._traffic = self._traffic * 0.5 ** (elapsed / self.days)

    def _shorten(self, scale: Floats, rows: Rows, model: LinUCB) -> None:
        arms = np.unique(rows.arm)
        for _ in range(ROUNDS):
            now = model.theta[arms]
            with model.supposing(replace(rows, weight=rows.weight * scale[rows.arm])):
                step = model.theta[arms] - now
            share = _share_inside(now - self.anchor[arms], step, self.length)
            scale[arms] *= np.where(share < 1, 0.9 * share, 1.0)
            arms = arms[(share < 1) & (share > 0)]
            if not len(arms):
                return
            rows = rows[np.isin(rows.arm, arms)]
        scale[arms] = 0


def _share_inside(start: Floats, step: Floats, length: float) -> Floats:
    """How much of each step stays on the leash.

    An arm that is past it moves only if that brings it back inside. Were it free to swing round at
    its distance, an attacker could gain every move of the anchor.
    """
    room = length**2 - dots(start, start)
    outward, size = dots(start, step), dots(step, step)
    reach = (np.sqrt(outward**2 + size * np.maximum(room, 0)) - outward) / np.maximum(size, 1e-300)
    ends_inside = 2 * outward + size <= room
    return np.where(ends_inside | (size == 0), 1.0, np.where(room > 0, reach, 0.0))
