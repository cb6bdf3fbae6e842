"""Work on the screen that takes d^3 steps an arm, and so pays only where visits are many.

It touches only arms whose factor is a triangle. docs/scoring.md derives the bounds.
"""

from collections.abc import Callable

import numpy as np

from sim.core.arrays import Floats, Ints, dots, unit
from sim.core.blas import one_blas_thread
from sim.core.jit import in_parts
from sim.linucb.batch import rounding
from sim.linucb.llvm.tiles import LANES
from sim.linucb.panels import pack_whole
from sim.linucb.screen import (
    FLAT,
    SAMPLE,
    SHAPED,
    TRACE,
    VARIANCE_ERROR,
    Screen,
    head_scale,
)

# A survey costs about as much as scoring 100 visits a dimension with no screen at all.
VISITS_BETWEEN_SURVEYS = 400
GROWTH_BETWEEN_SURVEYS = 0.25
# However small the model, a survey takes some milliseconds, as do this many multiplications.
WORK_BETWEEN_SURVEYS = 1e9
VISITS_WORTH_REORDERING = 100
SHAPE_POWER = 0.7
"""M is the arms' mean A^-1 to this power. At 1 it would fit each arm's widest axis too badly."""
SQUARINGS = 5
BLOCK_NUMBERS = 65_536


def survey_is_due(screen: Screen) -> bool:
    arms, dim = len(screen.stale), len(screen.centre)
    wait = max(VISITS_BETWEEN_SURVEYS * max(dim, 32), WORK_BETWEEN_SURVEYS / (arms * dim**2))
    since = screen.visits - screen.surveyed_at
    return since >= max(wait, GROWTH_BETWEEN_SURVEYS * screen.surveyed_at)


def survey(screen: Screen, factor: Floats, full: Ints, contexts: Floats) -> None:
    """Choose M, and give each arm that it suits the lowest ceiling of that shape.

    The `full` arms must be up to date, with flat ceilings.
    """
    limits, c, dim = screen.limits, screen.centre, factor.shape[1]
    screen.surveyed_at, screen.shape = screen.visits, None
    settled = full[limits[full, TRACE] < dim / 2]
    if not len(settled):
        return
    with one_blas_thread():
        screen.shape = shape = _common_shape(factor, settled[:: -(-len(settled) // 32)])
        whitener = np.linalg.cholesky(np.linalg.inv(shape))
        triangle = np.tril(np.linalg.inv(whitener))
        pack_whole(triangle[None], True, screen.panels, np.array([len(factor)]))
        moment = _second_moment(contexts)

        def bound(arms: Ints) -> None:
            own = factor[arms]
            whitened = own @ whitener
            scale = above_largest_eigenvalue(whitened.mT @ whitened)
            pulled = scale[:, None] * (shape @ c) - ((own @ c)[:, None] @ own)[:, 0]
            g = pulled * np.array(list(map(head_scale, pulled @ c, scale)))[:, None]
            flat_g = screen.heads[2 * arms + 1].astype(np.float64)
            shaped = scale * np.sum(shape * moment) - dots(g @ moment, g)
            suits = shaped < limits[arms, FLAT] - dots(flat_g @ moment, flat_g)
            arms, scale = arms[suits], scale[suits]
            screen.heads[2 * arms + 1] = g[suits]
            limits[arms, FLAT], limits[arms, SHAPED] = 0, scale
            # Half is for the arm's own sums, and half for x'Mx.
            limits[arms, VARIANCE_ERROR] = 8 * rounding(dim) * np.sqrt(np.trace(shape)) * scale

        _in_blocks(bound, settled, dim)


def above_largest_eigenvalue(matrices: Floats) -> Floats:
    """For positive definite matrices, a figure that is at most a few percent above it.

    The Frobenius norm of B^n is at least the largest eigenvalue of B to the power n.
    """
    bound = np.ones(len(matrices))
    for step in range(SQUARINGS + 1):
        norm = np.sqrt(np.einsum("aij,aij->a", matrices, matrices))
        bound *= norm ** (0.5**step)
        if step < SQUARINGS:
            matrices = matrices @ matrices
            matrices *= (norm**-2)[:, None, None]
    return bound


def worth_reordering(contexts: Floats) -> bool:
    visits, dim = contexts.shape
    return bool(dim > 2 * LANES and visits >= VISITS_WORTH_REORDERING * dim)


def reorder(screen: Screen, factor: Floats, arms: Ints, contexts: Floats) -> None:
    """Replace these arms' triangles by rows W with W'W = ceiling - A^-1, the weightiest first.

    Any of those rows bound the variance, so most visits are rid of an arm after a panel or two.
    """
    limits, dim = screen.limits, factor.shape[1]
    if len(arms) * len(contexts) * dim**2 < WORK_BETWEEN_SURVEYS:
        return
    with one_blas_thread():
        axes = np.linalg.eigh(_second_moment(contexts)).eigenvectors[:, ::-1].copy()
        shape = 0 if screen.shape is None else axes.T @ screen.shape @ axes

        def rewrite(arms: Ints) -> None:
            flat, shaped = limits[arms, FLAT], limits[arms, SHAPED]
            turned = factor[arms] @ axes
            room = shaped[:, None, None] * shape - turned.mT @ turned
            # Far below float32's rounding, and enough to keep the matrix positive definite.
            room[:, range(dim), range(dim)] += (flat + 1e-9 * (flat + shaped))[:, None]
            pack_whole(np.linalg.cholesky(room).mT @ axes.T, False, screen.panels, arms)
            screen.triangle[arms] = False
            error = 4 * rounding(dim) * np.sqrt(dim) * flat
            limits[arms, VARIANCE_ERROR] = np.maximum(limits[arms, VARIANCE_ERROR], error)

        _in_blocks(rewrite, arms, dim)


def _common_shape(factor: Floats, arms: Ints) -> Floats:
    total = sum(factor[arm].T @ factor[arm] / np.sum(factor[arm] ** 2) for arm in arms)
    values, axes = np.linalg.eigh(total)
    # The largest eigenvalue is 1, and the least not so small that the inverse loses digits.
    shape: Floats = (axes * np.maximum(values / values[-1], 1e-5) ** SHAPE_POWER) @ axes.T
    return shape


def _second_moment(contexts: Floats) -> Floats:
    sample = unit(contexts[:SAMPLE])
    return sample.T @ sample / len(sample)


def _in_blocks(work: Callable[[Ints], None], arms: Ints, dim: int) -> None:
    step = -(-BLOCK_NUMBERS // dim**2)
    in_parts(lambda i: work(arms[i * step : (i + 1) * step]), -(-len(arms) // step))
