"""The best true reward on offer to each visitor."""

import numpy as np

from sim.core.arrays import Floats, Ints, Singles
from sim.core.jit import bare_kernel
from sim.linucb.batch import aligned_empty, lay_out, rounding
from sim.linucb.factor import dot
from sim.linucb.llvm.tiles import WIDE, multiply

GROUP = 16
CHUNK = 64 * WIDE


def largest_products(contexts: Floats, arms: Floats, singles: Singles) -> Floats:
    """max(contexts @ arms.T, axis=1) in float64, for unit arms and their float32 copy."""
    groups = -(-len(arms) // GROUP)
    picks = np.minimum(np.arange(groups * GROUP), len(arms) - 1).reshape(groups, GROUP)
    tile, tops = aligned_empty(GROUP, WIDE), aligned_empty(groups + 1, WIDE)
    best = np.empty(len(contexts))
    for start in range(0, len(contexts), CHUNK):
        own = contexts[start : start + CHUNK]
        _largest(own, lay_out(own).sheets, arms, singles, picks, tile, tops, best[start:])
    return best


@bare_kernel
def _largest(
    contexts: Floats,
    sheets: Singles,
    arms: Floats,
    singles: Singles,
    picks: Ints,
    tile: Singles,
    tops: Singles,
    best: Floats,
) -> None:
    """Find each group's largest product in float32, and work out the best groups in float64."""
    count, dim = contexts.shape
    top = tops[len(picks)]
    for sheet in range(len(sheets)):
        for lane in range(len(top)):
            top[lane] = -2
        for group in range(len(picks)):
            multiply(singles, picks[group], sheets[sheet], tile, 0)
            for lane in range(len(top)):
                high = tile[0, lane]
                for i in range(1, GROUP):
                    high = tile[i, lane] if tile[i, lane] > high else high
                tops[group, lane], top[lane] = high, high if high > top[lane] else top[lane]
        for lane in range(min(WIDE, count - sheet * WIDE)):
            visit, bar = sheet * WIDE + lane, np.float32(top[lane] - 3 * rounding(dim))
            best[visit] = -np.inf
            for group in range(len(picks)):
                if tops[group, lane] >= bar:
                    for arm in picks[group]:
                        best[visit] = max(best[visit], dot(arms[arm], contexts[visit], dim))
