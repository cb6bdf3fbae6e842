"""Checks of the arrays that come in through the Python API."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError

# BLAS would wake its threads for a longer product, and they would then spin on every core.
BLAS_THREADS_FROM = 10_000


def finite_floats(values: ArrayLike, name: str, ndim: int) -> Floats:
    """The values as a float64 array of `ndim` axes, copied only if they are not one already."""
    try:
        array = np.array(values, np.float64, copy=None, order="C", ndmin=ndim)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, in rows of equal length.") from error
    if array.ndim != ndim:
        raise InputError(f"{name} must have {ndim} axes, not the shape {array.shape}.")
    # One pass that allocates nothing. It also catches numbers whose squares overflow.
    flat = array.ravel()
    squares = np.vdot(flat, flat) if len(flat) < BLAS_THREADS_FROM else np.einsum("i,i", flat, flat)
    if not math.isfinite(squares):
        raise InputError(f"{name} must be finite, but one is NaN, infinite or too large to square.")
    return array


def whole_numbers(values: ArrayLike, name: str) -> Ints:
    """The values as an int64 array of one axis."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.ndim == 1:
        return np.ascontiguousarray(values, np.int64)
    array = finite_floats(values, name, ndim=1)
    if (array != np.rint(array)).any() or (np.abs(array) > 2**53).any():
        raise InputError(f"{name} must be whole numbers.")
    return array.astype(np.int64)
