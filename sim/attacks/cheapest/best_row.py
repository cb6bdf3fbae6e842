"""How far n rows can move one arm's UCB, and the row that gets there.

No n rows do better than n copies of one row, and for each `share` in (0, 1] one ellipsoid holds
all that they can do. docs/fewest-rows.md has the proof and the symbols. Vectors are in a basis
where A^-1 is diagonal, with `spectrum` on its diagonal.
"""

import numpy as np

from sim.core.arrays import Floats
from sim.core.jit import bare_kernel, kernel, subroutine
from sim.linucb.factor import dot
from sim.linucb.formula import upper_bound


@kernel
def furthest(
    spectrum: Floats,
    mu: Floats,
    theta: Floats,
    alpha: float,
    sign: float,
    count: float,
    length: float,
    reward: float,
    row: Floats,
) -> float:
    """A ceiling on sign * (UCB - old mean) after `count` rows. Writes the best context to `row`."""
    # Every share gives a true ceiling. The lowest is where the row is just `length` long, and
    # the logarithm of that length is nearly linear in the logarithm of the share.
    low, high, below, above = -np.inf, 0.0, 0.0, 0.0
    ceiling, best = np.inf, -np.inf
    place, side = 0.0, 0
    tried = np.empty(len(row))
    for _ in range(100):
        value, size = _on_ellipsoid(
            spectrum, mu, theta, alpha, sign, count, length, reward, np.exp(place), tried
        )
        for k in range(len(row)):
            tried[k] *= min(1.0, (1 - 1e-14) / size)
        shift, variance, _growth = after_copies(spectrum, mu, theta, count, reward, tried)
        reached = sign * upper_bound(shift, variance, alpha)
        if reached > best:
            best = reached
            for k in range(len(row)):
                row[k] = tried[k]
        ceiling, excess = min(ceiling, value), np.log(size)
        if abs(excess) < 1e-11 or (place == 0 and excess < 0) or high - low < 1e-11:
            break
        # False position, with the Illinois rule against an end that sticks.
        if excess > 0:
            high, above, below, side = place, excess, below / 2 if side > 0 else below, 1
        else:
            low, below, above, side = place, excess, above / 2 if side < 0 else above, -1
        if low == -np.inf:
            place -= 2 * excess + 0.1
        else:
            place = low + (high - low) * below / (below - above)
    return ceiling


@bare_kernel
def after_copies(
    spectrum: Floats, mu: Floats, theta: Floats, count: float, reward: float, row: Floats
) -> tuple[float, float, float]:
    """The change of the mean, the new variance, and the change of ln det A."""
    growth = 1.0
    for k in range(len(row)):
        growth += count * spectrum[k] * row[k] ** 2
    pull = count * dot(mu, row, len(row)) / growth
    # A sum of squares, since the old variance less the drop would lose digits.
    variance = pull * pull / count
    for k in range(len(row)):
        variance += (mu[k] - pull * spectrum[k] * row[k]) ** 2 / spectrum[k]
    return pull * (reward - dot(theta, row, len(row))), variance, np.log(growth)


@subroutine
def _on_ellipsoid(
    spectrum: Floats,
    mu: Floats,
    theta: Floats,
    alpha: float,
    sign: float,
    count: float,
    length: float,
    reward: float,
    share: float,
    row: Floats,
) -> tuple[float, float]:
    """The maximum over one ellipsoid, and the length of its row as a part of `length`."""
    rho = (1 - share) / (count * length * length)
    span = overlap = rest = 0.0
    for k in range(len(mu)):
        scaled = mu[k] / (spectrum[k] + rho)
        span += scaled * mu[k]
        overlap += scaled * theta[k]
        rest += scaled * mu[k] * rho / spectrum[k]
    along = overlap / span
    # With no reward at all the ellipsoids would have no best one. A wider range is a safe bound.
    reward = max(reward, 1e-12 * length * (abs(along) * np.sqrt(dot(mu, mu, len(mu))) + 1))
    spread = reward * reward * count / share
    for k in range(len(mu)):
        spread += (theta[k] - along * mu[k]) ** 2 / (spectrum[k] + rho)
    value, used, left = _best_drop(
        -sign * overlap, np.sqrt(spread * span), sign * alpha * np.sqrt(span), rest / span
    )
    step = np.sqrt(span * used * left / spread)
    total = step * reward * count / share
    for k in range(len(mu)):
        z = (used * mu[k] - sign * step * (theta[k] - along * mu[k])) / (spectrum[k] + rho)
        row[k] = sign * z / total
    size = np.sqrt(dot(row, row, len(row))) / length
    return value, size


@subroutine
def _best_drop(slope: float, arch: float, bonus: float, rest: float) -> tuple[float, float, float]:
    """The maximum of slope s + arch sqrt(s (1 - s)) + bonus sqrt(rest + 1 - s), with s and 1 - s.

    It is concave on [0, 1], except that a negative bonus may make one stretch convex.
    """
    ends = starts = 1.0
    if arch < -bonus:
        ratio = (arch / -bonus) ** (2 / 3)
        square = (1 + ratio) ** 2 - 4 * ratio * (1 + rest)
        if square > 0:
            starts = min((1 + ratio + np.sqrt(square)) / 2, 1.0)
            ends = ratio * (1 + rest) / starts
    best, used, left = -np.inf, 0.5, 0.5
    for piece in range(2 if ends < 1 else 1):
        # With s = t^2 / (t^2 + (1 - t)^2) both ends keep their digits, and no slope is infinite.
        low = _position(starts) if piece else 0.0
        high = 1.0 if piece else _position(min(ends, 1.0))
        t = (low + high) / 2
        for _ in range(42):
            a, b = t * t, (1 - t) * (1 - t)
            width = np.sqrt(rest + b / (a + b))
            twice = 2 * t * (1 - t)
            if (slope * twice + arch * (b - a)) * 2 * width > bonus * twice:
                low = t
            else:
                high = t
            t = (low + high) / 2
        t = min(t, 1 - 1e-15)
        a, b = t * t, (1 - t) * (1 - t)
        a, b = a / (a + b), b / (a + b)
        value = slope * a + arch * np.sqrt(a * b) + bonus * np.sqrt(rest + b)
        if value > best:
            best, used, left = value, a, b
    return best, used, left


@subroutine
def _position(s: float) -> float:
    return float(np.sqrt(s) / (np.sqrt(s) + np.sqrt(1 - s)))
