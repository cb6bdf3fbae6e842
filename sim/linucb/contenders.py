"""A float32 pass that rules out, with proof, nearly every arm for each visit.

It first bounds each arm's UCB from two products, then works out the width of the pairs that are
left. Every figure carries its worst rounding error, so the float64 winner and all that tie with
it always survive. docs/architecture.md derives the bounds.
"""

import numpy as np
from numpy.typing import NDArray

from sim.core.arrays import Floats, Ints, Singles
from sim.core.jit import borrowed, kernel
from sim.linucb.decide import TIE
from sim.linucb.screen import LARGEST_VARIANCE, MEAN_ERROR, VARIANCE_ERROR
from sim.linucb.tile import (
    LANES,
    QUAD,
    ROWS,
    WIDE,
    add_quad_squares,
    add_squares,
    aligned_zeros,
    lay_out,
    multiply,
)

GROUP = 8
"""Arms whose two products are taken together, while a sheet of visits is in the nearest cache."""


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
    heads, panels, limits = borrowed(heads), borrowed(panels), borrowed(limits)
    rows, sheets, length = lay_out(contexts)
    count, dim = contexts.shape
    padded = len(sheets) * WIDE
    # `bar` is a UCB that the visit's winner is proven to reach, less the width of a tie.
    slack = np.empty(count)
    bar = np.empty(padded, np.float32)
    for visit in range(padded):
        bar[visit] = 3e38
        if visit < count:
            slack[visit] = min(2 * TIE / length[visit], 1e30)
            bar[visit] = floor - slack[visit] - 1e-6 * abs(floor)
    products = aligned_zeros(2 * GROUP * padded).reshape((2 * GROUP, padded))
    picks = np.empty(2 * GROUP, np.int64)
    alive = np.zeros(padded + ROWS, np.int64)
    needed = np.empty(padded, np.float32)  # the variance with which an arm would reach the bar
    passed = np.zeros(padded, np.uint8)
    squares = aligned_zeros(padded + 1)
    found = [(0, 0, 0.0) for _ in range(0)]
    costly, before, left = False, 0, 0

    for group in range(0, len(order), GROUP):
        for i in range(2 * GROUP):
            picks[i] = 2 * order[min(group + i // 2, len(order) - 1)] + i % 2
        for sheet in range(len(sheets)):
            multiply(heads, picks, sheets[sheet], products, sheet * WIDE)

        for member in range(min(GROUP, len(order) - group)):
            arm = order[group + member]
            mean, along = products[2 * member], products[2 * member + 1]
            alpha, full = np.float32(alphas[arm]), rank[arm] == dim
            error = np.float32(limits[arm, VARIANCE_ERROR])
            ceiling = np.float32(limits[arm, LARGEST_VARIANCE]) + error
            # The second term covers the float32 sums and roots below.
            blur = np.float32(2 * limits[arm, MEAN_ERROR] + 2e-6 * alphas[arm])
            # Poison leaves many arms with the very same rows. What is left of one serves them all.
            if not (costly and _alike(heads, panels, limits, rank, alphas, before, arm)):
                per_alpha = np.float32(1 / max(alphas[arm], 1e-30))
                for visit in range(padded):
                    width = max(bar[visit] - mean[visit] - blur, np.float32(0)) * per_alpha
                    needed[visit] = width * width
                    passed[visit] = max(ceiling - along[visit] ** 2, np.float32(0)) >= needed[visit]
                left = _list_passed(passed, alive)
                costly = left > ROWS
                for visit in range(padded if left else 0):
                    squares[visit] = 0
                for panel in range(-(-rank[arm] // LANES) if left else 0):
                    block = panels[arm, panel]
                    _add_panel(block, panel, rank[arm], rows, sheets, alive, left, squares)
                    if not full:  # any rows of W give an upper bound
                        left = _keep_reaching(alive, left, ceiling, squares, needed)
            before = arm

            for i in range(left):
                visit = alive[i]
                variance = squares[visit] if full else np.float32(1) - squares[visit]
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


@kernel
def _alike(
    heads: Singles, panels: Singles, limits: Floats, rank: Ints, alphas: Floats, a: int, b: int
) -> bool:
    """Whether the screen holds the same numbers for both arms."""
    used = -(-rank[a] // LANES)
    return (
        rank[a] == rank[b]
        and alphas[a] == alphas[b]
        and _equal(limits[a], limits[b])
        and _equal(heads[2 * a], heads[2 * b])
        and _equal(panels[a, :used].ravel(), panels[b, :used].ravel())
    )


@kernel
def _equal(one: Floats | Singles, other: Floats | Singles) -> bool:
    differences = 0
    for i in range(len(one)):
        differences += one[i] != other[i]
    return differences == 0


@kernel
def _list_passed(passed: NDArray[np.uint8], alive: Ints) -> int:
    left, words = 0, passed.view(np.uint64)
    for word in range(len(words)):
        if words[word]:
            for visit in range(8 * word, 8 * word + 8):
                alive[np.uint64(left)] = visit
                left += passed[np.uint64(visit)]
    return left


@kernel
def _keep_reaching(
    alive: Ints, left: int, ceiling: np.float32, squares: Singles, needed: Singles
) -> int:
    kept = 0
    for i in range(left):
        visit = alive[np.uint64(kept)] = np.uint64(alive[i])
        kept += ceiling - squares[visit] >= needed[visit]
    return kept


@kernel
def _add_panel(
    panel: Singles,
    number: int,
    rank: int,
    rows: Singles,
    sheets: Singles,
    alive: Ints,
    left: int,
    squares: Singles,
) -> None:
    """Add the squared products with a panel's rows, for the first `left` visits of `alive`."""
    sheets, alive, squares = borrowed(sheets), borrowed(alive), borrowed(squares)
    dim = rows.shape[1]
    start = number * LANES - (-dim % LANES if rank == dim else 0)  # the row in lane 0
    low, high = max(-start, 0) // QUAD, -(-min(rank - start, LANES) // QUAD)
    # Whole sheets go at a higher rate than picked visits, and skip the unused lanes.
    if 3 * left * LANES > 2 * len(sheets) * WIDE * (high - low) * QUAD:
        for sheet in range(len(sheets)):
            for lane in range(low * QUAD, high * QUAD, QUAD):
                depth = start + lane + QUAD if rank == dim else dim
                add_quad_squares(panel, sheets[sheet], squares[sheet * WIDE :], lane, depth)
    else:
        for i in range(left, left + ROWS):
            alive[i] = len(rows) - 1
        for first in range(0, left, ROWS):
            add_squares(rows, alive[first:], panel, squares, start + LANES if rank == dim else dim)
