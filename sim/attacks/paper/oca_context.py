"""OCA's row: the unit x that maximises g(x) = (mu.x)(1 - nu.x)."""

import numpy as np

from sim.core.arrays import Floats
from sim.core.jit import kernel, subroutine
from sim.linucb.factor import dot


@kernel
def extreme_context(mu: Floats, nu: Floats, sign: float, out: Floats) -> None:
    """Write to `out` the unit x that maximises sign * g(x).

    The paper's quartic lists the stationary points, and loses the best one as mu and nu turn
    parallel. Along the bisectors of mu and nu, g is a diagonal quadratic on a circle; there the
    same maximum is the one root of a monotone equation, which is sound at every angle.
    """
    dim = len(mu)
    mu_length, size = np.sqrt(dot(mu, mu, dim)), np.sqrt(dot(nu, nu, dim))
    if dim == 1 or size < 1e-14:
        for k in range(dim):
            out[k] = sign * mu[k] / mu_length
        return
    # An orthonormal pair: `along` is sign * mu, and `out` the rest of nu.
    along = np.empty(dim)
    for k in range(dim):
        along[k], out[k] = sign * mu[k] / mu_length, nu[k] / size
    cosine = dot(along, out, dim)
    sine = _reject(out, along)
    if sine < 1e-13:  # parallel: any direction across serves, so take the least aligned axis
        axis = 0
        for k in range(dim):
            out[k] = 0.0
            axis = k if abs(along[k]) < abs(along[axis]) - 1e-9 else axis
        out[axis], sine = 1.0, 0.0
        _reject(out, along)
    _reject(out, along)
    half = np.arctan2(sine, cosine) / 2
    c, s = np.cos(half), np.sin(half)
    # With y on the inner bisector and z on the outer, g is c y + s z - size (c^2 y^2 - s^2 z^2).
    # Its maximum has y = c / (t + 2 size) and z = s / t for the t >= 0 that gives length 1.
    t = max(s, c - 2 * size, 1e-150)
    for _ in range(200):
        y, z = c / (t + 2 * size), s / t
        length = np.sqrt(y * y + z * z)
        # Newton's method on 1 / length, which is concave in t, climbs straight to the root.
        step = (length - 1) * length**2 / (y * y / (t + 2 * size) + z * z / t)
        if step <= 1e-15 * t:
            break
        t += step
    y = min(c / (t + 2 * size), 1.0)
    z = s / t if y > 0.7 and t > 1e-100 else np.sqrt(1 - y * y)
    for k in range(dim):
        out[k] = (y * c + z * s) * along[k] + (y * s - z * c) * out[k]


@subroutine
def _reject(vector: Floats, axis: Floats) -> float:
    """Remove the part along the unit `axis`, normalise the rest, and return its length."""
    overlap = dot(vector, axis, len(axis))
    for k in range(len(axis)):
        vector[k] -= overlap * axis[k]
    length = np.sqrt(dot(vector, vector, len(axis)))
    for k in range(len(axis)):
        vector[k] /= max(length, 1e-300)
    return float(length)
