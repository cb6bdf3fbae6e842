"""Array types and the small helpers that every layer needs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def dots(left: Floats, right: Floats) -> Floats:
    """The dot product of each row of `left` with the same row of `right`."""
    products: Floats = np.vecdot(left, right)
    return products


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dots(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Each row scaled to length 1. A zero row stays zero."""
    length = lengths(vectors)[..., None]
    return vectors / np.where(length > 0, length, 1.0)


def squared_overlaps(left: Floats, right: Floats) -> Floats:
    """For each row of `left`, the sum of its squared products with the rows of `right`."""
    if min(len(left), len(right)) > 2 * left.shape[1]:
        return dots(left @ (right.T @ right), left)
    products = left @ right.T
    return dots(products, products)
