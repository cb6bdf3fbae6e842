"""Alternating least squares on the observed ratings, by conjugate gradients.

A rating is modelled as user . item. Users are (1, bias, tastes...) and items are
(bias, 1, traits...), so the biases are part of the rank.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sim.core.arrays import Floats, Ints, Singles, dots
from sim.core.jit import in_parts, kernel

GRADIENT_STEPS = 3
PARTS = 32
BIAS_PENALTY = 5.0
# Unit noise on the observed cells has singular values up to about `edge` below. Penalties a
# little under that drop most of the noise and keep the weaker real directions.
SHARE_OF_NOISE_EDGE = 0.5


class Als:
    """A model of ratings that have mean 0 and variance 1."""

    def __init__(
        self, shape: tuple[int, int], dim: int, regularisation: float, rng: np.random.Generator
    ) -> None:
        self.users = np.zeros((shape[0], dim), np.float32)
        self.items = rng.standard_normal((shape[1], dim), np.float32) * np.float32(0.3 / dim**0.5)
        self.users[:, :2], self.items[:, :2] = (1, 0), (0, 1)
        self._regularisation = regularisation

    def learn_from(self, ratings: csr_array) -> None:
        self._by_user, self._by_item = ratings, ratings.T.tocsr()
        edge = sum((count / ratings.nnz) ** 0.5 for count in ratings.shape)
        self._penalty = self._regularisation * SHARE_OF_NOISE_EDGE * edge

    def sweep(self) -> None:
        self._solve(self._by_user, self.users, self.items, pinned=0)
        self._solve(self._by_item, self.items, self.users, pinned=1)

    def predict(self, users: Ints, items: Ints) -> Floats:
        return dots(self.users[users].astype(np.float64), self.items[items].astype(np.float64))

    def _solve(self, ratings: csr_array, own: Singles, other: Singles, pinned: int) -> None:
        starts = ratings.indptr.astype(np.int64)
        cuts = np.searchsorted(starts, np.linspace(0, ratings.nnz, PARTS + 1))
        cuts[-1] = len(own)
        squares = np.einsum("ij,ij->j", other, other) / len(other)

        def part(number: int) -> None:
            first, last = cuts[number : number + 2]
            _solve_rows(
                starts[first : last + 1], ratings.indices, ratings.data,
                own[first:last], other, squares, pinned, self._penalty,
            )  # fmt: skip

        in_parts(part, PARTS)


@kernel
def _solve_rows(
    starts: Ints,
    columns: NDArray[np.int32],
    ratings: Singles,
    own: Singles,
    other: Singles,
    squares: Singles,
    pinned: int,
    penalty: float,
) -> None:
    """Move each row of `own` towards its ridge solution, keeping coordinate `pinned` at 1."""
    dim = own.shape[1]
    ridge, scale = np.empty(dim, np.float32), np.empty(dim, np.float32)
    residual, product = np.empty(dim, np.float32), np.empty(dim, np.float32)
    direction = np.empty(dim, np.float32)
    for row in range(len(own)):
        vector = own[row]
        seen, given = columns[starts[row] : starts[row + 1]], ratings[starts[row] : starts[row + 1]]
        for k in range(dim):
            ridge[k] = BIAS_PENALTY if k < 2 else penalty * (len(seen) + 1)
            # The bias is far stiffer than the rest; an estimate of the diagonal evens that out.
            scale[k] = 0 if k == pinned else 1 / (ridge[k] + len(seen) * squares[k])
            direction[k] = 0
        _gradient(vector, ridge, other, seen, given, np.float32(1), residual)
        before = 1.0
        for _ in range(GRADIENT_STEPS):
            size = 0.0
            for k in range(dim):
                size += residual[k] * scale[k] * residual[k]
            if size < 1e-12:
                break
            for k in range(dim):
                direction[k] = size / before * direction[k] - scale[k] * residual[k]
            _gradient(direction, ridge, other, seen, given, np.float32(0), product)
            curvature = 0.0
            for k in range(dim):
                curvature += direction[k] * product[k]
            step = np.float32(size / curvature)
            for k in range(dim):
                vector[k] += step * direction[k]
                residual[k] += step * product[k]
            before = size


@kernel
def _gradient(
    vector: Singles,
    ridge: Singles,
    other: Singles,
    seen: NDArray[np.int32],
    given: Singles,
    weight: np.float32,
    out: Singles,
) -> None:
    """out = ridge * vector + X'(X vector - weight * given), where X = other[seen]."""
    dim = len(vector)
    for k in range(dim):
        out[k] = ridge[k] * vector[k]
    # Four ratings at a time share the loads of `vector` and the stores to `out`.
    whole = len(seen) - len(seen) % 4
    for n in range(0, whole, 4):
        a, b, c, d = seen[n], seen[n + 1], seen[n + 2], seen[n + 3]
        p, q = -weight * given[n], -weight * given[n + 1]
        r, s = -weight * given[n + 2], -weight * given[n + 3]
        for k in range(dim):
            p += other[a, k] * vector[k]
            q += other[b, k] * vector[k]
            r += other[c, k] * vector[k]
            s += other[d, k] * vector[k]
        for k in range(dim):
            out[k] += p * other[a, k] + q * other[b, k] + r * other[c, k] + s * other[d, k]
    for n in range(whole, len(seen)):
        a, p = seen[n], -weight * given[n]
        for k in range(dim):
            p += other[a, k] * vector[k]
        for k in range(dim):
            out[k] += p * other[a, k]
