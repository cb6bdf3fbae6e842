"""The float32 copy of a model, with what is needed to bound each arm's variance x'A^-1 x.

For a unit context x, the arm's *ceiling* FLAT + SHAPED * x'Mx is never below its variance. M is one
matrix for all arms, which `survey.py` chooses. docs/scoring.md derives the bounds.
"""

import mmap
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sim.core.arrays import Bools, Floats, Ints, Singles, unit
from sim.core.jit import bare_kernel, subroutine
from sim.linucb.batch import Batch, rounding
from sim.linucb.factor import dot, solve
from sim.linucb.llvm.tiles import LANES, ROWS, WIDE, multiply
from sim.linucb.panels import add_triangle, pack, panel_count

# Columns of an arm's `limits`.
MEAN_ERROR, VARIANCE_ERROR, FLAT, SHAPED, TRACE, GOOD_MEAN, USUAL_WIDTH = range(7)
# What is out of date in an arm. Scoring with no exploration leaves the widths as they are.
FRESH, WIDTH, MEAN_AND_WIDTH = range(3)
HEADS_AT_ONCE = 16
"""Rows of `heads` that are multiplied while a sheet of visits is in the nearest cache."""
SAMPLE = 2048
"""This many contexts tell enough about where the visitors lie."""


def untouched_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that take memory page by page as they are written. NumPy would take huge pages."""
    pages = mmap.mmap(-1, prod(shape) * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, dtype).reshape(shape)


class Screen:
    def __init__(self, arms: int, dim: int) -> None:
        self.heads = np.zeros((2 * arms, dim), np.float32)
        """Each arm's theta, then a vector g such that its variance is below ceiling - (g.x)^2."""
        self.panels = untouched_zeros((arms + 1, panel_count(dim), dim, LANES), np.float32)
        """Each arm's factor, and last a triangle S with M = S'S."""
        self.packed = np.zeros(arms, np.int64)
        """How many rows each arm's panels hold."""
        self.triangle = np.zeros(arms, np.bool_)
        """If so the rows' squared products add up to the variance, else to ceiling - variance."""
        self.limits = np.zeros((arms, 7))
        self.stale = np.full(arms, MEAN_AND_WIDTH, np.int8)
        self.twin_label = np.zeros(arms, np.int64)
        """Arms with the same label, other than 0, are known to be identical."""
        self.centre = np.zeros(dim)
        """The mean context. The bound from g is exact along it, and valid whatever it is."""
        self.shape: Floats | None = None
        """M, once there has been a survey."""
        self.visits = self.surveyed_at = self._centred_on = 0
        self._ranking = np.arange(arms)

    def outdate(self, arms: Ints) -> None:
        """These arms have changed. Their ceilings still hold if they have only gained rows."""
        self.stale[arms], self.twin_label[arms] = MEAN_AND_WIDTH, 0

    def forget(self, arms: Ints) -> None:
        """Nothing that is known of these arms holds any longer."""
        self.outdate(arms)
        self.packed[arms] = self.limits[arms, SHAPED] = 0

    def centre_on(self, contexts: Floats) -> None:
        # A new centre means new bounds for every arm, so it takes a far better sample.
        sample = contexts[:SAMPLE]
        if len(sample) > 4 * self._centred_on:
            self.centre, self._centred_on = unit(sample).mean(axis=0), len(sample)
            self.stale[:] = MEAN_AND_WIDTH

    def likeliest_first(self, wanted: Bools, alphas: Floats) -> Ints:
        """The wanted arms by a guess at the UCB for their keenest visitors, to raise the bar."""
        guess = self.limits[:, GOOD_MEAN] + alphas * self.limits[:, USUAL_WIDTH]
        # The last ranking is nearly right, which makes this sort quick.
        self._ranking = self._ranking[np.argsort(-guess[self._ranking], kind="stable")]
        return self._ranking[wanted[self._ranking]]

    def shape_at(self, batch: Batch) -> Singles:
        """x'Mx for each visit."""
        values = np.zeros(batch.padded + 1, np.float32)
        if self.shape is not None:
            every = np.arange(batch.padded + ROWS)
            add_triangle(self.panels[-1], batch.rows, batch.sheets, every, values)
        return values


@bare_kernel
def refresh(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    c: Floats,
    heads: Singles,
    panels: Singles,
    limits: Floats,
    packed: Ints,
    triangle: Bools,
    arms: Ints,
    widths: bool,
    solved: Floats,
) -> None:
    """Bring these arms up to date: their means, and their widths if asked."""
    dim = theta.shape[1]
    scatter = max(1 - dot(c, c, dim), 0.0) / dim  # the contexts' variance along an axis
    for arm in arms:
        own, limit, full = factor[arm], limits[arm], rank[arm] == dim
        for k in range(dim):
            heads[2 * arm, k] = theta[arm, k]
        size = np.sqrt(dot(theta[arm], theta[arm], dim))
        limit[MEAN_ERROR] = rounding(dim) * size
        limit[GOOD_MEAN] = dot(theta[arm], c, dim) + 4 * np.sqrt(scatter) * size
        if not widths:
            continue
        pack(own, 0 if full else packed[arm], rank[arm], full, panels[arm])
        packed[arm], triangle[arm] = rank[arm], full
        if limit[SHAPED] > 0:  # the survey's bounds hold as long as the arm only gains rows
            continue
        squares = 0.0
        for j in range(rank[arm]):
            squares += dot(own[j], own[j], j + 1 if full else dim)
        flat = squares if full and squares < 1 else 1.0
        limit[FLAT], limit[TRACE] = flat, squares if full else dim - squares
        limit[VARIANCE_ERROR] = 4 * rounding(dim) * np.sqrt(max(squares, flat) * flat)
        solve(own, rank[arm], c, solved)
        limit[USUAL_WIDTH] = np.sqrt(abs(dot(c, solved, dim) + scatter * limit[TRACE]))
        for k in range(dim):
            solved[k] = flat * c[k] - solved[k]
        scale = head_scale(dot(c, solved, dim), flat)
        for k in range(dim):
            heads[2 * arm + 1, k] = solved[k] * scale


@subroutine
def head_scale(spread: float, highest: float) -> float:
    """With G = ceiling - A^-1, x'Gx >= (x'Gc)^2 / c'Gc. So g is Gc times this, of `spread` = c'Gc.

    It is 0 where rounding may have spoilt the spread, given the highest value of the ceiling.
    """
    return 1.0 / np.sqrt(spread) if spread > 1e-7 * highest else 0.0


@subroutine
def multiply_heads(
    heads: Singles, arms: Ints, each: int, sheets: Singles, picks: Ints, products: Singles
) -> None:
    """Fill `products` from the first of `arms`, with `each` rows an arm: x.theta, then g.x."""
    for i in range(HEADS_AT_ONCE):
        picks[i] = 2 * arms[min(i // each, len(arms) - 1)] + i % each
    for sheet in range(len(sheets)):
        multiply(heads, picks, sheets[sheet], products, sheet * WIDE)
