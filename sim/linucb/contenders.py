"""A float32 pass that rules out, with proof, nearly every arm for each visit.

It first bounds each arm's UCB from two products, then works out the width of the pairs that are
left. Every figure carries its worst rounding error, so the float64 winner and all that tie with
it always survive. docs/scoring.md derives the bounds.
"""

import numpy as np

from sim.core.arrays import Bools, Floats, Ints, Singles
from sim.core.jit import bare_kernel, subroutine
from sim.linucb.batch import Batch, aligned_empty
from sim.linucb.decide import TIE
from sim.linucb.formula import upper_bound
from sim.linucb.llvm.flags import WORD, list_set
from sim.linucb.llvm.tiles import ROWS
from sim.linucb.panels import add_panel, panel_count
from sim.linucb.screen import (
    FLAT,
    HEADS_AT_ONCE,
    MEAN_ERROR,
    SHAPED,
    VARIANCE_ERROR,
    Screen,
    multiply_heads,
)

PAIRS_PER_VISIT = 64
"""Room for the pairs that are at some time in the lead. Only mass ties need more."""
ZERO = np.float32(0)


def contenders(
    screen: Screen,
    batch: Batch,
    order: Ints,
    alphas: Floats,
    barred: Ints,
    floor: float,
    widths: bool,
) -> Ints:
    """The pairs of a visit and an arm of `order` that may win, each as arm * visits + visit.

    `floor` is a UCB that some other arm is known to reach in every direction.
    """
    padded, room = batch.padded, PAIRS_PER_VISIT * batch.padded
    # The bar is a UCB that the visit's winner is proven to reach, less the width of a tie.
    slack = 2 * TIE / np.maximum(batch.length, 1e-38)
    bar = np.full(padded, 3e38, np.float32)
    shape = screen.shape_at(batch) if widths else np.zeros(padded, np.float32)
    model = (screen.heads, screen.panels, screen.limits, screen.packed, screen.triangle, alphas)
    visits = (batch.rows, batch.sheets, shape, barred, slack, bar)
    sums = aligned_empty(HEADS_AT_ONCE + 2, padded + 16)
    passed = np.zeros(WORD * -(-padded // WORD), np.bool_)
    scratch = (sums, passed, np.empty(padded + ROWS, np.int64), np.empty(HEADS_AT_ONCE, np.int64))
    while True:
        bar[: len(slack)] = floor - 1e-6 * abs(floor) - slack
        pairs, highs = np.empty(room, np.int64), np.empty(room, np.float32)
        found = _screen(*model, order, widths, *visits, *scratch, pairs, highs)
        if found >= 0:
            return pairs[:found]
        room *= 8


@bare_kernel
def _screen(
    heads: Singles,
    panels: Singles,
    limits: Floats,
    packed: Ints,
    triangles: Bools,
    alphas: Floats,
    order: Ints,
    widths: bool,
    rows: Singles,
    sheets: Singles,
    shape: Singles,
    barred: Ints,
    slack: Floats,
    bar: Singles,
    sums: Singles,
    passed: Bools,
    alive: Ints,
    picks: Ints,
    pairs: Ints,
    highs: Singles,
) -> int:
    """Fill `pairs` and count them, or give -1 if they do not fit."""
    count, each, found = len(slack), 2 if widths else 1, 0
    # `needed` is the variance with which an arm would reach the bar.
    needed, squares = sums[HEADS_AT_ONCE], sums[HEADS_AT_ONCE + 1]
    for place, arm in enumerate(order):
        head = place * each % HEADS_AT_ONCE
        if not head:
            multiply_heads(heads, order[place:], each, sheets, picks, sums)
        limit, mean, along = limits[arm], sums[head], sums[head + each - 1]
        alpha, per_alpha = np.float32(alphas[arm]), np.float32(1 / (alphas[arm] + 1e-30))
        flat, shaped = np.float32(limit[FLAT]), np.float32(limit[SHAPED])
        error = np.float32(limit[VARIANCE_ERROR])
        # The second term covers the float32 sums and roots below.
        blur = np.float32(2 * limit[MEAN_ERROR] + 2e-6 * alphas[arm])
        for visit in range(len(bar)):
            width = _positive(bar[visit] - mean[visit] - blur) * per_alpha
            most = flat + error + shaped * shape[visit] - along[visit] * along[visit]
            needed[visit] = width * width
            passed[visit] = _positive(most) >= width * width
        left = list_set(passed, alive)
        if not left:
            continue

        # The variance will be base + sign * squares.
        triangle = triangles[arm]
        base, sign = (ZERO, np.float32(1)) if triangle else (flat, np.float32(-1))
        start = ZERO if triangle else -shaped
        for visit in range(len(bar)):
            squares[visit] = start * shape[visit]
        own, used = panels[arm], packed[arm] if widths else 0
        for panel in range(panel_count(used)):
            add_panel(own[panel], panel, used, triangle, rows, sheets, alive, left, squares)
            if not triangle or panel == len(own) - 1:  # any rows of W give an upper bound
                left = _keep_reaching(alive, left, base + error, sign, squares, needed)
                if not left:
                    break

        if found + left > len(pairs):
            return -1
        for i in range(left):
            visit = alive[i]
            variance = base + sign * squares[visit]
            if arm != barred[visit]:
                pairs[found] = arm * count + visit
                highs[found] = upper_bound(mean[visit], _positive(variance + error), alpha) + blur
                low = upper_bound(mean[visit], _positive(variance - error), alpha) - blur
                bar[visit] = max(bar[visit], low - slack[visit])
                found += 1

    kept = 0
    for i in range(found):
        pairs[kept] = pairs[i]
        kept += highs[i] >= bar[pairs[i] % count]
    return kept


@subroutine
def _positive(value: np.float32) -> np.float32:
    return value if value > ZERO else ZERO


@subroutine
def _keep_reaching(
    alive: Ints, left: int, base: np.float32, sign: np.float32, squares: Singles, needed: Singles
) -> int:
    kept = 0
    for i in range(left):
        visit = alive[np.uint64(kept)] = np.uint64(alive[i])
        kept += base + sign * squares[visit] >= needed[visit]
    return kept
