"""One arm's inverse design matrix, kept as a factor in float64.

An arm's `factor` is a d x d array, and its `rank` says what it holds:

- rank <= d / 2: the first `rank` rows are W, with A^-1 = I - W'W. A new row only appends to W.
  The rows that made W are kept from the bottom up, to be replayed when the arm outgrows this form.
- rank == d: the lower triangle is S, with A^-1 = S'S, updated by Carlson's square-root formula.
  No subtraction of near-equal matrices takes place, so it stays accurate over millions of rows.
"""

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.jit import borrowed, kernel

# Past this squared length, |x|^2 - |Wx|^2 would lose digits that the triangle keeps.
LONG_ROW = 1e3


@kernel
def dot(left: Floats, right: Floats, size: int) -> float:
    total = 0.0
    for k in range(size):
        total += left[k] * right[k]
    return total


@kernel
def variance(factor: Floats, rank: int, x: Floats) -> float:
    """x'A^-1 x."""
    dim = len(x)
    total = 0.0
    # Four rows at a time share the loads of x. The triangle's upper half holds zeros.
    whole = rank - rank % 4
    for j in range(0, whole, 4):
        first = second = third = fourth = 0.0
        for k in range(min(dim, (j + 11) // 8 * 8) if rank == dim else dim):
            first += factor[j, k] * x[k]
            second += factor[j + 1, k] * x[k]
            third += factor[j + 2, k] * x[k]
            fourth += factor[j + 3, k] * x[k]
        total += first * first + second * second + third * third + fourth * fourth
    for j in range(whole, rank):
        total += dot(factor[j], x, dim) ** 2
    return total if rank == dim else max(dot(x, x, dim) - total, 0.0)


@kernel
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


@kernel
def _rotation(before: float, along: float) -> tuple[float, float, float]:
    after = before + along * along
    scale = 1.0 / np.sqrt(before * after)
    return after, before * scale, along * scale


@kernel
def _shrink_triangle(factor: Floats, x: Floats, solved: Floats) -> float:
    """Take in the row x. Leaves the old A^-1 x in `solved`, and returns 1 + x'A^-1 x."""
    dim, growth = len(x), 1.0
    for k in range(dim):
        solved[k] = 0.0
    if dim % 2:
        along = factor[0, 0] * x[0]
        growth, keep, _ = _rotation(growth, along)
        solved[0], factor[0, 0] = along * factor[0, 0], keep * factor[0, 0]
    # Two rows at a time, in whole vectors: the zeros above the diagonal stay zeros.
    for j in range(dim % 2, dim, 2):
        upper, lower, size = factor[j], factor[j + 1], min(dim, (j + 9) // 8 * 8)
        along = next_along = 0.0
        for k in range(size):
            along += upper[k] * x[k]
            next_along += lower[k] * x[k]
        growth, keep, remove = _rotation(growth, along)
        growth, next_keep, next_remove = _rotation(growth, next_along)
        for k in range(size):
            old, next_old, total = upper[k], lower[k], solved[k]
            upper[k] = keep * old - remove * total
            total += along * old
            lower[k] = next_keep * next_old - next_remove * total
            solved[k] = total + next_along * next_old
    return growth


@kernel
def _become_triangle(factor: Floats, rank: int, scratch: Floats) -> None:
    dim = len(factor)
    rows = factor[dim - rank :].copy()
    for j in range(dim):
        for k in range(dim):
            factor[j, k] = 1.0 if j == k else 0.0
    for j in range(rank):
        _shrink_triangle(factor, rows[j], scratch)


@kernel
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
) -> None:
    """Learn the rows listed in `order`."""
    factor, theta, contexts = borrowed(factor), borrowed(theta), borrowed(contexts)
    dim = contexts.shape[1]
    x, solved = np.empty(dim), np.empty(dim)
    for row in order:
        if not weights[row] > 0:
            continue
        arm, root = arms[row], np.sqrt(weights[row])
        own = factor[arm]
        for k in range(dim):
            x[k] = root * contexts[row, k]
        if rank[arm] < dim and (rank[arm] == dim // 2 or dot(x, x, dim) > LONG_ROW):
            _become_triangle(own, rank[arm], solved)
            rank[arm] = dim
        if rank[arm] == dim:
            growth = _shrink_triangle(own, x, solved)
        else:
            solve(own, rank[arm], x, solved)
            growth = 1.0 + dot(x, solved, dim)
            shrink = 1.0 / np.sqrt(growth)
            for k in range(dim):
                own[rank[arm], k] = solved[k] * shrink
                own[dim - 1 - rank[arm], k] = x[k]
            rank[arm] += 1
        step = (root * rewards[row] - dot(theta[arm], x, dim)) / growth
        for k in range(dim):
            theta[arm, k] += step * solved[k]
        logdet[arm] += np.log(growth)


@kernel
def solve_pairs(factor: Floats, rank: Ints, arms: Ints, contexts: Floats) -> Floats:
    """A^-1 x for each arm, with its own context or with the only one."""
    factor, contexts = borrowed(factor), borrowed(contexts)
    out = np.empty((len(arms), contexts.shape[1]))
    for pair, arm in enumerate(arms):
        solve(factor[arm], rank[arm], contexts[pair % len(contexts)], out[pair])
    return out


@kernel
def moments(factor: Floats, rank: Ints, theta: Floats, arms: Ints, contexts: Floats) -> Floats:
    """x.theta and x'A^-1 x for each arm, with its own context or with the only one."""
    factor, theta, contexts = borrowed(factor), borrowed(theta), borrowed(contexts)
    out = np.empty((2, len(arms)))
    for pair, arm in enumerate(arms):
        x = contexts[pair % len(contexts)]
        out[0, pair] = dot(theta[arm], x, len(x))
        out[1, pair] = variance(factor[arm], rank[arm], x)
    return out


@kernel
def copy_factors(source: Floats, rank: Ints, target: Floats) -> None:
    """Copy only the rows in use, so that the rest of `target` never takes up memory."""
    dim = source.shape[1]
    for arm in range(len(rank)):
        for j in range(dim):
            if j < rank[arm] or j >= dim - rank[arm]:
                for k in range(dim):
                    target[arm, j, k] = source[arm, j, k]
