"""Which ratings stand for rewards of -1 and +1, so that neither a typo nor a long tail decides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError

STRAY_SHARE = 0.02
"""At each end, at most this share of the ratings can be taken for strays."""
FEWEST_TO_JUDGE = 20
MOST_STARS = 10
# A long tail: more values than 0 to 5 stars have, and a mean in the lowest quarter of the range.
LONG_TAIL_LEVELS, LONG_TAIL_MEAN = 7, 0.25
NEARLY_IN_RANGE = 0.1
COMMON_SCALES = (np.arange(1, 6), np.arange(1, 11), np.arange(1, 11) / 2)
# Next to a common scale, a stray is this many times rarer than the end of the scale.
RARER = 10


class Rescaled(NamedTuple):
    values: Floats
    """Within `low` to `high`, or NaN where the rating is to be left out."""
    low: float
    high: float
    note: str
    as_given: bool
    """Whether the values are the ratings themselves, and the range is their least and greatest."""


def rescale(ratings: Floats, stated: Sequence[float] | None) -> Rescaled:
    levels, counts = np.unique(ratings, return_counts=True)
    if len(levels) == 1:
        raise InputError(f"Every rating is {levels[0]:g}, so there are no tastes to learn.")
    low, high = stated or _usual_range(levels, counts)
    mean = np.average(levels.clip(low, high), weights=counts)
    many_levels = len(levels) >= LONG_TAIL_LEVELS and ((low < levels) & (levels < high)).any()
    if not stated and many_levels and mean < low + LONG_TAIL_MEAN * (high - low):
        percentiles = 100 * (counts.cumsum() - counts / 2) / len(ratings)
        note = (
            f"The ratings run from {levels[0]:g} to {levels[-1]:g} with a long tail, so each is "
            "replaced by its percentile. 0 to 100 become rewards of -1 to +1; 0 fell outside. "
            "Set world.rating_range to use them as they are."
        )
        return Rescaled(percentiles[np.searchsorted(levels, ratings)], 0.0, 100.0, note, False)

    if not (outside := counts[(levels < low) | (levels > high)].sum()):
        return Rescaled(ratings, low, high, range_note(low, high), not stated)
    slack = NEARLY_IN_RANGE * (high - low)
    far = (ratings < low - slack) | (ratings > high + slack)
    note = (
        f"{range_note(low, high, outside)} The data runs from {levels[0]:g} to {levels[-1]:g}: "
        f"{far.sum():,} left out, {outside - far.sum():,} moved to the nearer end. "
        "world.rating_range sets the range."
    )
    if far.all():
        raise InputError(note)
    return Rescaled(np.where(far, np.nan, ratings.clip(low, high)), low, high, note, False)


def range_note(low: float, high: float, outside: int = 0) -> str:
    return f"Ratings from {low:g} to {high:g} become rewards of -1 to +1; {outside:,} fell outside."


def _usual_range(levels: Floats, counts: Ints) -> tuple[float, float]:
    if len(levels) == 2 or counts.sum() < FEWEST_TO_JUDGE:
        return float(levels[0]), float(levels[-1])
    for scale in COMMON_SCALES:
        if _only_strays_beside(scale, levels, counts):
            return float(scale[0]), float(scale[-1])
    low, high = -_top(-levels[::-1], counts[::-1]), _top(levels, counts)
    # The lowest stars are often rare, and are real all the same.
    stars = levels[(levels >= 0) & (levels <= high)]
    if high <= MOST_STARS and len(stars) and not (stars % 0.5).any():
        low = min(low, float(stars[0]))
    return low, high


def _only_strays_beside(scale: Floats | Ints, levels: Floats, counts: Ints) -> bool:
    """Whether the ratings fill the scale, and break off at its ends, as with one 0 among 1 to 5."""
    below, above = levels < scale[0], levels > scale[-1]
    if not np.array_equal(levels[~below & ~above], scale):
        return False
    inside = counts[~below & ~above]
    for strays, end, before in ((below, *inside[:2]), (above, *inside[:-3:-1])):
        # Where ratings thin out towards the end, a rare one beyond it is to be expected.
        drop = max(RARER, RARER / 2 * before / end)
        if counts[strays].sum() > min(end / drop, STRAY_SHARE * counts.sum()):
            return False
    return True


def _top(levels: Floats, counts: Ints) -> float:
    """The highest of these sorted values that belongs with the rest."""
    # One value may fill nearly all of the data, as 0 does among clicks, so it is set aside.
    dominant = counts > counts.sum() / 2
    below = np.where(dominant, 0, counts).cumsum()
    spare = max(1, int(STRAY_SHARE * below[-1]))
    first, inner, last = np.searchsorted(below, [spare + 1, 0.9 * below[-1], below[-1] - spare])
    for place in np.flatnonzero(dominant):
        first, last = min(first, place), max(last, place)
    if first >= last:
        return float(levels[-1])
    width, step = levels[last] - levels[first], np.diff(levels[first : last + 1]).max()
    # The scale ends at the first gap that is much wider than those within it.
    widest = width / 2 if last - first <= 2 * MOST_STARS else width
    gaps = np.flatnonzero(np.diff(levels[last:]) >= max(1.5 * step, widest))
    top = levels[last + gaps[0]] if len(gaps) else levels[-1]
    # Strays can also trail off with no gap, further than a tail that thins out as the data does.
    tail = max(8 * (levels[last] - levels[min(inner, last)]), width / 4, 3 * step)
    return float(top if top <= levels[last] + tail else levels[last])
