"""The best mix of rows whose contexts keep to a length, constants and ranges.

Those contexts form a convex set, so two distinct rows are enough: one with the highest reward and
one with the lowest. They are found by projected gradient ascent from several starts at once.
"""

import numpy as np

from sim.attacks.cheapest.mix import Mix, PushedArm
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, unit

STEPS = 60
# The ascent stops once this many steps have added next to nothing to its best mix.
PATIENCE = 6
SHARES = np.linspace(0, 1, 5)
NEARBY_SHARES = np.array([0.0, -0.12, 0.12, -0.04, 0.04])


def best_in_region(arm: PushedArm, allowed: AllowedRows, count: int, smaller: Mix | None) -> Mix:
    """`smaller` is the best mix of fewer rows, which is one of the starts."""
    mixes = _starts(arm, allowed, count, smaller)
    now = arm.after(mixes)
    height, slopes = now.height, arm.slopes(mixes, now)
    # Dividing by the counts lets a rare row move as fast as a common one.
    counts = np.maximum(mixes.counts, 1)[..., None]
    stride = 0.5 * allowed.max_length / (np.abs(slopes / counts).sum(axis=(1, 2)) + 1e-100)
    bests = [height.max()]
    for _ in range(STEPS):
        wanted = mixes.contexts + stride[:, None, None] * slopes / counts
        tried = mixes._replace(contexts=_nearest(allowed, wanted))
        after = arm.after(tried)
        new_slopes, step = arm.slopes(tried, after), tried.contexts - mixes.contexts
        better = after.height > height
        # Barzilai and Borwein's stride follows the curvature along the last step.
        bend = (step * (slopes - new_slopes)).sum(axis=(1, 2))
        fitted = (counts * step**2).sum(axis=(1, 2)) / np.maximum(bend, 1e-100)
        stride = np.minimum(fitted + 1e-9 * stride, stride * np.where(better, 8, 0.3))
        mixes.contexts[better], slopes[better] = tried.contexts[better], new_slopes[better]
        height = np.maximum(height, after.height)
        bests.append(height.max())
        if len(bests) > PATIENCE and bests[-1] - bests[-1 - PATIENCE] <= 1e-6 * abs(bests[-1]):
            break
    return Mix(*(part[height.argmax()] for part in mixes))


def _starts(arm: PushedArm, allowed: AllowedRows, count: int, smaller: Mix | None) -> Mix:
    helpful = arm.sign * allowed.max_length * unit(arm.mu)
    pairs = [[helpful, -helpful], [0.2 * helpful, -0.2 * helpful], [arm.context, arm.context]]
    starts = [(pair, highs) for pair in pairs for highs in np.unique(np.rint(SHARES * count))]
    if smaller is not None:
        shares = np.clip(smaller.counts[0] / smaller.counts.sum() + NEARBY_SHARES, 0, 1)
        starts += [(list(smaller.contexts), highs) for highs in np.unique(np.rint(shares * count))]
    return Mix(
        _nearest(allowed, np.array([pair for pair, _ in starts], np.float64)),
        np.tile(np.array([allowed.max_reward, allowed.min_reward], np.float64), (len(starts), 1)),
        np.array([[highs, count - highs] for _, highs in starts]),
    )


def _nearest(allowed: AllowedRows, pairs: Floats) -> Floats:
    return allowed.nearest_contexts(pairs.reshape(-1, pairs.shape[-1])).reshape(pairs.shape)
