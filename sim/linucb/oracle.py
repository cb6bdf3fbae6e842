"""The best true reward on offer to each visitor."""

import numpy as np

from sim.arrays import Floats, Singles
from sim.linucb.compiled import borrowed, kernel
from sim.linucb.factor import dot
from sim.linucb.tile import LANES, ROWS, lay_out, multiply, rounding


@kernel
def largest_products(contexts: Floats, arms: Floats, singles: Singles) -> Floats:
    """max(contexts @ arms.T, axis=1) in float64, for unit arms and their float32 copy."""
    contexts, arms, singles = borrowed(contexts), borrowed(arms), borrowed(singles)
    _, columns, _ = lay_out(contexts)
    count, dim = contexts.shape
    groups = (len(arms) + ROWS - 1) // ROWS
    tile, picks = np.empty((ROWS, LANES), np.float32), np.empty(ROWS, np.int64)
    tops, top = np.empty((groups, LANES), np.float32), np.empty(LANES, np.float32)
    best = np.empty(count)
    for panel in range(len(columns)):
        for lane in range(LANES):
            top[lane] = -2
        for group in range(groups):
            for i in range(ROWS):
                picks[i] = min(group * ROWS + i, len(arms) - 1)
            multiply(singles, picks, columns[panel], dim, tile)
            for lane in range(len(top)):
                high = tile[0, lane]
                for i in range(1, ROWS):
                    high = max(high, tile[i, lane])
                tops[group, lane], top[lane] = high, max(top[lane], high)
        for lane in range(min(LANES, count - panel * LANES)):
            visit, bar = panel * LANES + lane, np.float32(top[lane] - 3 * rounding(dim))
            best[visit] = -np.inf
            for group in range(groups):
                if tops[group, lane] >= bar:
                    for arm in range(group * ROWS, min((group + 1) * ROWS, len(arms))):
                        best[visit] = max(best[visit], dot(arms[arm], contexts[visit], dim))
    return best
