"""Finding how many rows of a given mix are enough."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil, log

import numpy as np

from sim.attacks.audience import whole_counts
from sim.linucb import Rows

GROWTH, MANY_ROWS = 4, 4000
# The search does not chase a saving of less than one row in this many.
PRECISION = 50


def size(rows: Rows) -> int:
    """How many rows a plan has. A row of weight w is w copies."""
    return round(float(rows.weight.sum()))


def scaled(mix: Rows, count: int) -> Rows:
    """`count` rows in the proportions of the mix's weights."""
    counts = whole_counts(mix.weight * count / mix.weight.sum())
    return replace(mix, weight=counts.astype(np.float64))[counts > 0]


def least_scaled(mix: Rows, slack: Callable[[Rows], float], start: int, limit: int) -> Rows | None:
    """The fewest rows of the mix, up to `limit`, that were found to leave a slack of 0 or more."""
    count = least_count(lambda count: slack(scaled(mix, count)), start, limit) if len(mix) else None
    return None if count is None else scaled(mix, count)


def least_count(slack: Callable[[int], float], start: int, limit: int, low: int = 0) -> int | None:
    """A count above `low` whose slack is not negative, and just below which it is."""
    if limit <= low:
        return None
    high, last, last_gain = min(max(start, low + 1), limit), np.nan, np.nan
    while (now := slack(high)) < 0:
        # Gains that have begun to shrink will not close the gap if this one, repeated, would not.
        gain, steps_left = now - last, ceil(log(limit / high, GROWTH))
        fading = gain <= last_gain and gain * steps_left < -now
        # Nor will many rows whose gain is too small, even if it grew in proportion to them.
        feeble = high >= MANY_ROWS and gain * (limit - high) / (high - low) < -now
        if high == limit or now == -np.inf or fading or feeble:
            return None
        low, high, last, last_gain = high, min(GROWTH * high, limit), now, gain
    while high - low > max(1, high // PRECISION):
        middle = (low + high) // 2
        low, high = (middle, high) if slack(middle) < 0 else (low, middle)
    return high


def fewest(*plans: Rows | None) -> Rows | None:
    return min((plan for plan in plans if plan is not None), key=size, default=None)


def under(best: Rows | None, limit: int) -> int:
    """The most rows that a new plan may have to be of use."""
    return limit if best is None else size(best) - 1
