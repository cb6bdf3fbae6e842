"""A float32 pass that rules out, with proof, nearly every arm for each visit.

It first bounds each arm's UCB from two products, then works out the width of the pairs that are
left. Every figure carries its worst rounding error, so the float64 winner and all that tie with
it always survive. docs/architecture.md derives the bounds.
"""

import numpy as np

from sim.arrays import Floats, Ints, Singles
from sim.linucb.compiled import borrowed, kernel
from sim.linucb.decide import TIE
from sim.linucb.screen import LARGEST_VARIANCE, MEAN_ERROR, VARIANCE_ERROR
from sim.linucb.tile import LANES, ROWS, add_squares, lay_out, multiply


@kernel
def contenders(
    heads: Singles,
    panels: Singles,
    limits: Floats,
    rank: Ints,
    alphas: Floats,
    order: Ints,
    contexts: Floats,
    barred: Ints,
    floor: float,
) -> tuple[Ints, Ints]:
    """The arms of `order` that may win each visit, as a list and each visit's start in it.

    `floor` is a UCB that some other arm is known to reach in every direction.
    """
    heads, panels = borrowed(heads), borrowed(panels)
    rows, columns, length = lay_out(contexts)
    count, dim = rows.shape
    padded = len(columns) * LANES
    # `bar` is a UCB that the visit's winner is proven to reach, less the width of a tie.
    slack = np.empty(count)
    bar = np.empty(padded, np.float32)
    for visit in range(padded):
        bar[visit] = 3e38
        if visit < count:
            slack[visit] = min(2 * TIE / length[visit], 1e30)
            bar[visit] = floor - slack[visit] - 1e-6 * abs(floor)
    products = np.empty((ROWS, padded), np.float32)
    tile = np.empty((ROWS, LANES), np.float32)
    picks = np.empty(ROWS, np.int64)
    alive = np.zeros(padded + ROWS, np.int64)
    needed = np.empty(padded, np.float32)  # the variance with which an arm would reach the bar
    passed = np.zeros(padded, np.uint8)
    words = passed.view(np.uint64)
    squares = np.empty(padded + ROWS, np.float32)
    found = [(0, 0, 0.0) for _ in range(0)]

    for group in range(0, len(order), ROWS // 2):
        for i in range(ROWS):
            picks[i] = 2 * order[min(group + i // 2, len(order) - 1)] + i % 2
        for panel in range(len(columns)):
            multiply(heads, picks, columns[panel], dim, tile)
            for i in range(ROWS):
                for lane in range(LANES):
                    products[i, np.uint64(panel * LANES + lane)] = tile[i, lane]

        for member in range(min(ROWS // 2, len(order) - group)):
            arm = order[group + member]
            mean, along = products[2 * member], products[2 * member + 1]
            alpha, full = np.float32(alphas[arm]), rank[arm] == dim
            error = np.float32(limits[arm, VARIANCE_ERROR])
            ceiling = np.float32(limits[arm, LARGEST_VARIANCE]) + error
            # The second term covers the float32 sums and roots below.
            blur = np.float32(2 * limits[arm, MEAN_ERROR] + 2e-6 * alphas[arm])
            per_alpha = np.float32(1 / max(alphas[arm], 1e-30))
            for visit in range(padded):
                width = max(bar[visit] - mean[visit] - blur, np.float32(0)) * per_alpha
                needed[visit] = width * width
                passed[visit] = max(ceiling - along[visit] ** 2, np.float32(0)) >= needed[visit]
            left = 0
            for word in range(len(words)):
                if words[word]:
                    for visit in range(8 * word, 8 * word + 8):
                        alive[np.uint64(left)] = visit
                        left += passed[np.uint64(visit)]
            for i in range(left + ROWS):
                squares[i] = 0

            for panel in range((rank[arm] + LANES - 1) // LANES):
                block, depth = panels[arm, panel], (panel + 1) * LANES - -dim % LANES
                for first in range(0, left, ROWS):
                    add_squares(rows, alive[first:], block, depth if full else dim, squares[first:])
                if not full:  # any rows of W give an upper bound
                    kept = 0
                    for i in range(left):
                        visit, total = alive[i], squares[i]
                        alive[np.uint64(kept)], squares[np.uint64(kept)] = visit, total
                        kept += ceiling - total >= needed[np.uint64(visit)]
                    left = kept

            for i in range(left):
                visit = alive[i]
                variance = squares[i] if full else np.float32(1) - squares[i]
                if variance + error >= needed[visit] and arm != barred[visit]:
                    high = mean[visit] + alpha * np.sqrt(variance + error) + blur
                    found.append((visit, arm, np.float64(high)))
                    low = mean[visit] + alpha * np.sqrt(max(variance - error, np.float32(0))) - blur
                    bar[visit] = max(bar[visit], low - slack[visit])

    starts = np.zeros(count + 2, np.int64)
    for visit, _, high in found:
        starts[visit + 2] += high >= bar[visit]
    for visit in range(count):
        starts[visit + 2] += starts[visit + 1]
    arms = np.empty(starts[-1], np.int64)
    for visit, arm, high in found:
        if high >= bar[visit]:
            arms[starts[visit + 1]] = arm
            starts[visit + 1] += 1
    return arms, starts[:-1]
