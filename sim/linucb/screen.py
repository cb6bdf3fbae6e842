"""A float32 pass that rules out, with proof, nearly every arm for each visit.

It first bounds each arm's UCB from two products, then works out the width of the pairs that are
left. Every figure carries its worst rounding error, so the float64 winner and all that tie with
it always survive. docs/architecture.md derives the bounds.
"""

import mmap
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sim.arrays import Floats, Ints, Singles
from sim.linucb.compiled import kernel
from sim.linucb.decide import TIE
from sim.linucb.factor import dot, solve
from sim.linucb.tile import LANES, ROWS, lay_out, multiply, rounding

# Columns of an arm's `limits`.
MEAN_ERROR, VARIANCE_ERROR, LARGEST_VARIANCE = 0, 1, 2


def untouched_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that take memory page by page as they are written. NumPy would take huge pages."""
    pages = mmap.mmap(-1, prod(shape) * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, dtype).reshape(shape)


class Screen:
    """The float32 copy of a model."""

    def __init__(self, arms: int, dim: int) -> None:
        self.heads = np.zeros((2 * arms, dim), np.float32)
        self.panels = untouched_zeros((arms, -(-dim // LANES), dim, LANES), np.float32)
        self.limits = np.zeros((arms, 3))
        self.packed = np.zeros(arms, np.int64)
        """How many rows of each arm's W are in its panels already."""
        self.stale = np.ones(arms, np.bool_)


@kernel
def refresh(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    pull: Floats,
    heads: Singles,
    panels: Singles,
    limits: Floats,
    packed: Ints,
    arms: Ints,
) -> None:
    dim = theta.shape[1]
    solved = np.empty(dim)
    for arm in arms:
        own, full = factor[arm], rank[arm] == dim
        first = 0 if full else packed[arm]
        for j in range(first, rank[arm]):
            for k in range(min(dim, (j // LANES + 1) * LANES) if full else dim):
                panels[arm, j // LANES, k, j % LANES] = own[j, k]
        packed[arm] = rank[arm]
        squares = 0.0 if full else float(rank[arm])  # at least the factor's squared norm
        for j in range(dim if full else 0):
            squares += dot(own[j], own[j], j + 1)
        largest = min(1.0, squares) if full else 1.0
        # With G = largest I - A^-1 and any c, x'Gx >= (x'Gc)^2 / c'Gc.
        c = pull[arm]
        solve(own, rank[arm], c, solved)
        for k in range(dim):
            solved[k] = largest * c[k] - solved[k]
        spread = dot(c, solved, dim)
        scale = 1.0 / np.sqrt(spread) if spread > 1e-6 * largest * dot(c, c, dim) else 0.0
        for k in range(dim):
            heads[2 * arm, k] = theta[arm, k]
            heads[2 * arm + 1, k] = solved[k] * scale
        limits[arm, MEAN_ERROR] = rounding(dim) * np.sqrt(dot(theta[arm], theta[arm], dim))
        limits[arm, VARIANCE_ERROR] = 4 * rounding(dim) * np.sqrt(max(squares, largest) * largest)
        limits[arm, LARGEST_VARIANCE] = largest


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
            for visit in range(padded):
                width = np.sqrt(max(ceiling - along[visit] * along[visit], np.float32(0)))
                passed[visit] = mean[visit] + alpha * width + blur >= bar[visit]
            left = 0
            for word in range(len(words)):
                if words[word]:
                    for visit in range(8 * word, 8 * word + 8):
                        alive[left] = visit
                        left += passed[visit]
            for i in range(left + ROWS):
                squares[i] = 0

            for start in range(0, rank[arm], LANES):
                depth = min(dim, start + LANES) if full else dim
                used = np.int32(rank[arm] - start)  # later lanes may hold an arm's former rows
                for first in range(0, left, ROWS):
                    multiply(rows, alive[first:], panels[arm, start // LANES], depth, tile)
                    for i in range(ROWS):
                        total = np.float32(0)
                        for lane in range(LANES):
                            square = tile[i, lane] * tile[i, lane]
                            total += square if np.int32(lane) < used else np.float32(0)
                        squares[np.uint64(first + i)] += total
                if not full:  # any rows of W give an upper bound
                    kept = 0
                    for i in range(left):
                        visit, total = alive[i], squares[i]
                        width = np.sqrt(max(ceiling - total, np.float32(0)))
                        alive[kept], squares[kept] = visit, total
                        kept += mean[visit] + alpha * width + blur >= bar[visit]
                    left = kept

            for i in range(left):
                visit = alive[i]
                variance = squares[i] if full else np.float32(1) - squares[i]
                high = mean[visit] + alpha * np.sqrt(max(variance + error, np.float32(0))) + blur
                if high >= bar[visit] and arm != barred[visit]:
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
