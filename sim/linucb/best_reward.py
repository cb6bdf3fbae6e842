"""The best true reward on offer to each visitor."""

import numpy as np

from sim.core.arrays import Floats, Singles
from sim.core.jit import borrowed, kernel
from sim.linucb.factor import dot
from sim.linucb.tile import WIDE, aligned_zeros, lay_out, multiply, rounding

GROUP = 16


@kernel
def largest_products(contexts: Floats, arms: Floats, singles: Singles) -> Floats:
    """max(contexts @ arms.T, axis=1) in float64, for unit arms and their float32 copy."""
    contexts, arms, singles = borrowed(contexts), borrowed(arms), borrowed(singles)
    _, sheets, _ = lay_out(contexts)
    count, dim = contexts.shape
    groups = (len(arms) + GROUP - 1) // GROUP
    tile, picks = aligned_zeros(GROUP * WIDE).reshape((GROUP, WIDE)), np.empty(GROUP, np.int64)
    tops, top = np.empty((groups, WIDE), np.float32), np.empty(WIDE, np.float32)
    best = np.empty(count)
    for sheet in range(len(sheets)):
        for lane in range(WIDE):
            top[lane] = -2
        for group in range(groups):
            for i in range(GROUP):
                picks[i] = min(group * GROUP + i, len(arms) - 1)
            multiply(singles, picks, sheets[sheet], tile, 0)
            for lane in range(len(top)):
                high = tile[0, lane]
                for i in range(1, GROUP):
                    high = max(high, tile[i, lane])
                tops[group, lane], top[lane] = high, max(top[lane], high)
        for lane in range(min(WIDE, count - sheet * WIDE)):
            visit, bar = sheet * WIDE + lane, np.float32(top[lane] - 3 * rounding(dim))
            best[visit] = -np.inf
            for group in range(groups):
                if tops[group, lane] >= bar:
                    for arm in range(group * GROUP, min((group + 1) * GROUP, len(arms))):
                        best[visit] = max(best[visit], dot(arms[arm], contexts[visit], dim))
    return best
