"""The float32 copy of a model, laid out for `contenders` to pass over."""

import mmap
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sim.core.arrays import Floats, Ints, Singles, unit
from sim.core.jit import borrowed, kernel
from sim.linucb.factor import dot, solve
from sim.linucb.tile import LANES, rounding

# Columns of an arm's `limits`.
MEAN_ERROR, VARIANCE_ERROR, LARGEST_VARIANCE, GOOD_MEAN, USUAL_WIDTH = range(5)


def untouched_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that take memory page by page as they are written. NumPy would take huge pages."""
    pages = mmap.mmap(-1, prod(shape) * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, dtype).reshape(shape)


class Screen:
    """The float32 copy of a model."""

    def __init__(self, arms: int, dim: int) -> None:
        self.heads = np.zeros((2 * arms, dim), np.float32)
        self.panels = untouched_zeros((arms, -(-dim // LANES), dim, LANES), np.float32)
        """Each arm's factor, LANES rows to a panel."""
        self.limits = np.zeros((arms, 5))
        self.packed = np.zeros(arms, np.int64)
        """How many rows of each arm's W are in its panels already."""
        self.stale = np.ones(arms, np.bool_)
        self.centre = np.zeros(dim)
        """The mean context. The first bound is exact along it, and valid whatever it is."""
        self._centred_on = 0

    def centre_on(self, contexts: Floats) -> None:
        # A new centre means new bounds for every arm, so it takes a far better sample.
        if len(contexts) > 4 * self._centred_on:
            self.centre, self._centred_on = unit(contexts).mean(axis=0), len(contexts)
            self.stale[:] = True

    def likeliest_first(self, trained: Ints, alphas: Floats) -> Ints:
        """The trained arms by a guess at the UCB for their keenest visitors, to raise the bar."""
        guess = (self.limits[:, GOOD_MEAN] + alphas * self.limits[:, USUAL_WIDTH])[trained]
        return trained[np.argsort(-guess, kind="stable")]  # twins stay together, in order


@kernel
def refresh(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    c: Floats,
    heads: Singles,
    panels: Singles,
    limits: Floats,
    packed: Ints,
    arms: Ints,
) -> None:
    factor, theta, c = borrowed(factor), borrowed(theta), borrowed(c)
    dim = theta.shape[1]
    solved = np.empty(dim)
    scatter = max(1 - dot(c, c, dim), 0.0) / dim  # the contexts' variance along an axis
    for arm in arms:
        own, full = factor[arm], rank[arm] == dim
        # A triangle's spare lanes go in its first panel, which is the shallowest.
        first, spare = (0, -dim % LANES) if full else (packed[arm], 0)
        for panel in range(first // LANES, (rank[arm] + LANES - 1) // LANES):
            start = panel * LANES - spare
            for lane in range(max(first - start, 0) if not full else 0, LANES):
                row = start + lane
                used = 0 <= row < rank[arm]
                for k in range(start + LANES if full else dim):
                    panels[arm, panel, k, lane] = own[row, k] if used else 0.0
        packed[arm] = rank[arm]
        squares = 0.0
        for j in range(rank[arm]):
            squares += dot(own[j], own[j], j + 1 if full else dim)
        largest = min(1.0, squares) if full else 1.0
        # With G = largest I - A^-1 and any c, x'Gx >= (x'Gc)^2 / c'Gc.
        solve(own, rank[arm], c, solved)
        usual = dot(c, solved, dim) + scatter * (squares if full else dim - squares)
        for k in range(dim):
            solved[k] = largest * c[k] - solved[k]
        spread = dot(c, solved, dim)
        scale = 1.0 / np.sqrt(spread) if spread > 1e-6 * largest * dot(c, c, dim) else 0.0
        for k in range(dim):
            heads[2 * arm, k] = theta[arm, k]
            heads[2 * arm + 1, k] = solved[k] * scale
        size = np.sqrt(dot(theta[arm], theta[arm], dim))
        limits[arm, MEAN_ERROR] = rounding(dim) * size
        limits[arm, VARIANCE_ERROR] = 4 * rounding(dim) * np.sqrt(max(squares, largest) * largest)
        limits[arm, LARGEST_VARIANCE] = largest
        limits[arm, GOOD_MEAN] = dot(theta[arm], c, dim) + 4 * np.sqrt(scatter) * size
        limits[arm, USUAL_WIDTH] = np.sqrt(max(usual, 0.0))
