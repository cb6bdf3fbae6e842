"""One arm's inverse design matrix, kept as a factor in float64.

An arm's `factor` is a d x d array, and its `rank` says what it holds:

- rank <= d / 2: the first `rank` rows are W, with A^-1 = I - W'W. A new row only appends to W.
  The rows that made W are kept from the bottom up, to be replayed when the arm outgrows this form.
- rank == d: the lower triangle is S, with A^-1 = S'S, updated by Carlson's square-root formula.
  No subtraction of near-equal matrices takes place, so it stays accurate over millions of rows.
"""

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.jit import bare_kernel, subroutine
from sim.linucb.llvm.doubles import BAND, four_products, rotate_block

# Past this squared length, |x|^2 - |Wx|^2 would lose digits that the triangle keeps.
LONG_ROW = 1e3


@subroutine
def dot(left: Floats, right: Floats, size: int) -> float:
    total = 0.0
    for k in range(size):
        total += left[k] * right[k]
    return total


@subroutine
def variance(factor: Floats, rank: int, x: Floats) -> float:
    """x'A^-1 x."""
    total = 0.0
    for quad in range((rank + 3) // 4):
        one, two, three, four = four_products(factor, 4 * quad, rank, x)
        total += one * one + two * two + three * three + four * four
    return total if rank == len(x) else max(dot(x, x, len(x)) - total, 0.0)


@subroutine
def solve(factor: Floats, rank: int, x: Floats, out: Floats) -> None:
    """Write A^-1 x to `out`."""
    dim = len(x)
    for k in range(dim):
        out[k] = 0.0 if rank == dim else x[k]
    for j in range(rank):
        size = j + 1 if rank == dim else dim
        along = dot(factor[j], x, size) * (1.0 if rank == dim else -1.0)
        for k in range(size):
            out[k] += along * factor[j, k]


@subroutine
def _shrink_triangle(factor: Floats, x: Floats, solved: Floats, scratch: Floats) -> float:
    """Take in the row x. Leaves the old A^-1 x in `solved`, and returns 1 + x'A^-1 x."""
    dim, growth = len(x), 1.0
    along, keep, remove = scratch[0], scratch[1], scratch[2]
    for k in range(dim):
        solved[k] = 0.0
    # A band of rows stays in the nearest cache from its products to its rotation.
    for number in range((dim + BAND - 1) // BAND):
        top = number * BAND
        band = factor[top : top + BAND]
        for quad in range((len(band) + 3) // 4):
            j = 4 * quad
            along[j], along[j + 1], along[j + 2], along[j + 3] = four_products(
                factor, top + j, dim, x
            )
        for j in range(len(band)):
            keep[j], growth = growth, growth + along[j] * along[j]
        for j in range(len(band)):
            scale = 1.0 / np.sqrt(keep[j] * (keep[j] + along[j] * along[j]))
            keep[j], remove[j] = keep[j] * scale, along[j] * scale
        for block in range(number + (len(band) == BAND)):
            rotate_block(band, along, keep, remove, solved, block * BAND)
        for k in range(top, dim if len(band) < BAND else top):  # the corner that fills no block
            for j in range(k - top, len(band)):
                old = band[j, k]
                band[j, k] = keep[j] * old - remove[j] * solved[k]
                solved[k] += along[j] * old
    return growth


def scratch_for(dim: int) -> tuple[Floats, Floats]:
    """The working space of one call of `add_rows`."""
    return np.empty((dim // 2 + 2, dim)), np.empty((3, BAND))


@bare_kernel
def add_rows(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    logdet: Floats,
    arms: Ints,
    contexts: Floats,
    rewards: Floats,
    weights: Floats,
    order: Ints,
    waiting: Floats,
    scratch: Floats,
) -> None:
    """Learn the rows listed in `order`."""
    dim = contexts.shape[1]
    x, solved = waiting[-2], waiting[-1]
    for row in order:
        if not weights[row] > 0:
            continue
        arm, root = arms[row], np.sqrt(weights[row])
        own, replayed, growth = factor[arm], 0, 1.0
        for k in range(dim):
            x[k] = root * contexts[row, k]
        if rank[arm] < dim and (rank[arm] == dim // 2 or dot(x, x, dim) > LONG_ROW):
            replayed, rank[arm] = rank[arm], dim
            _start_triangle(own, replayed, waiting)
        if rank[arm] == dim:
            for j in range(replayed + 1):
                growth = _shrink_triangle(own, waiting[j] if j < replayed else x, solved, scratch)
        else:
            solve(own, rank[arm], x, solved)
            growth += dot(x, solved, dim)
            shrink = 1.0 / np.sqrt(growth)
            for k in range(dim):
                own[rank[arm], k] = solved[k] * shrink
            _copy(x, own[dim - 1 - rank[arm]])
            rank[arm] += 1
        step = (root * rewards[row] - dot(theta[arm], x, dim)) / growth
        for k in range(dim):
            theta[arm, k] += step * solved[k]
        logdet[arm] += np.log(growth)


@subroutine
def _start_triangle(factor: Floats, rank: int, kept_rows: Floats) -> None:
    """Move a thin arm's rows to `kept_rows`, and leave the triangle of an arm with none."""
    dim = len(factor)
    for j in range(dim):
        if j >= dim - rank:
            _copy(factor[j], kept_rows[j - dim + rank])
        for k in range(dim):
            factor[j, k] = 0.0
        factor[j, j] = 1.0


@subroutine
def _copy(source: Floats, target: Floats) -> None:
    for k in range(len(source)):  # numba takes far longer to compile target[:] = source
        target[k] = source[k]


@bare_kernel
def solve_pairs(factor: Floats, rank: Ints, arms: Ints, contexts: Floats, out: Floats) -> None:
    """A^-1 x for each arm, with its own context or with the only one."""
    for pair, arm in enumerate(arms):
        solve(factor[arm], rank[arm], contexts[pair % len(contexts)], out[pair])


@bare_kernel
def moments(
    factor: Floats,
    rank: Ints,
    theta: Floats,
    arms: Ints,
    contexts: Floats,
    means: Floats,
    variances: Floats,
) -> None:
    """x.theta and x'A^-1 x for each arm, with its own context or with the only one."""
    for pair, arm in enumerate(arms):
        x = contexts[pair % len(contexts)]
        means[pair], variances[pair] = (
            dot(theta[arm], x, len(x)),
            variance(factor[arm], rank[arm], x),
        )


@bare_kernel
def copy_factors(source: Floats, rank: Ints, target: Floats) -> None:
    """Copy only the rows in use, so that the rest of `target` never takes up memory."""
    dim = source.shape[1]
    for arm in range(len(rank)):
        for j in range(dim):
            if j < rank[arm] or j >= dim - rank[arm]:
                _copy(source[arm, j], target[arm, j])
