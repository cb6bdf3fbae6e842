"""Replaying a log in order of time, in update periods, through a stack of defenses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim.core import limits
from sim.core.arrays import Ints
from sim.live.memory import ROW_COPIES
from sim.policies.features import FeatureMap
from sim.studies.audit.log import Log
from sim.training.periods import MOST_UPDATES, update_numbers
from sim.training.trainer import Trainer

# A log that says nothing of its days is taken to cover this many.
ASSUMED_DAYS = 30


class Period(NamedTuple):
    places: Ints
    """Its rows' places in the log, in order of time."""
    end: float
    """The time of its update, in days since the log began."""


def periods_of(
    log: Log, period: tuple[float, str], by_clock: bool = False
) -> tuple[list[Period], str]:
    """The periods, counted back from the log's last row, and a sentence that describes them.

    With `by_clock`, those of a log with dates are counted back from the next midnight (UTC).
    """
    count = len(log.rows)
    times = np.arange(count, dtype=np.float64) if log.times is None else log.times
    order = np.argsort(times, kind="stable")
    days, assumed = times[order], ""
    if log.dated:
        days = days - days[0]
    elif log.times is not None and 1 < np.count_nonzero(np.diff(days)) + 1 <= MOST_UPDATES:
        days = (1 + np.unique(days, return_inverse=True)[1]).astype(np.float64)
        assumed = " Each value of the time column counts as one day."
    else:
        days = np.ceil(np.arange(1, count + 1) * ASSUMED_DAYS / count)
        assumed = f" The log has no dates, so it is taken to cover {ASSUMED_DAYS} days."
    to_midnight = -times[order[-1]] % 1 if by_clock and log.dated else 0.0
    ends = np.flatnonzero(np.diff(update_numbers(days - days[-1] - to_midnight, period))) + 1
    last_rows = np.append(ends, count) - 1
    periods = list(map(Period, np.split(order, ends), days[last_rows].tolist()))
    return periods, f"Updates: {len(periods):,}, over {days[-1]:,.1f} days.{assumed}"


class Replay:
    """Feeds a log's periods to a trainer, and keeps what each row counts for."""

    def __init__(self, log: Log, trainer: Trainer, features: FeatureMap) -> None:
        self.log, self.trainer, self._features = log, trainer, features
        self.weights = log.rows.weight.copy()
        """In the log's order. NaN while a defense holds a row back."""
        if trainer.stack.keep_history:
            self._require_memory(len(log.rows), "A defense that goes over the whole log")

    def update(self, period: Period) -> None:
        self._require_memory(len(period.places), "One update (--update-every)")
        rows = self.log.rows[period.places]
        self.trainer.offer(replace(rows, context=self._features.apply(rows.context)), period.places)
        if made := self.trainer.update(period.end, from_log=True)[1].decisions:
            self.weights[made.ids] = made.weights

    def _require_memory(self, rows: int, what: str) -> None:
        limits.require_memory(ROW_COPIES * rows * 8 * (self.trainer.policy.dim + 8), what)
