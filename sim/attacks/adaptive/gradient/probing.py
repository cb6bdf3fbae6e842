"""Fitting the weight model to what a copy of the defenses does with rows that are made to ask."""

import numpy as np

from sim.attacks.adaptive.gradient.weight_model import WeightModel
from sim.core.arrays import Floats, Ints, dots, lengths, unit
from sim.defenses.forecast import PRIOR_DEVIATION, Errors
from sim.defenses.limits import ResidualGate
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

# Rows this short crowd no others and move nothing, so each reports on itself alone.
FAINT = 1e-4
LADDER_ARMS, RUNGS, ROUNDS = 6, 12, 4
DIRECTIONS = 32
# Probing for an arm's capacity matrix takes the fourth power of the dimension in multiplications.
# Past this many in all, the remaining arms are taken to have the same room in every direction.
MOST_CAPACITY_WORK = 6e7
NUDGE = 0.02
# Enough like rows to be crowded on an arm that has much room.
CROWD = 200
# The rows and the sign of each push that looks for a limit on theta.
PUSHES = ((120, 1), (120, -1), (30, 1), (30, -1))


def fitted_weights(
    rehearsal: Rehearsal, arms: Ints, context: Floats, rng: np.random.Generator
) -> WeightModel | None:
    """The model for these arms, or None if the defenses let no probe in."""
    model, pending = rehearsal.policy.model, rehearsal.pending
    fit = WeightModel(pending, model.theta, np.full(model.arms, np.inf))
    directions = unit(rng.standard_normal((len(arms), DIRECTIONS, model.dim)))
    directions[:, 0] = unit(model.solve(context, arms))
    faint = _weights(rehearsal, _rows(rehearsal, arms, FAINT * directions)).reshape(len(arms), -1)
    if not faint.any():
        return None
    fit.weight = float(faint.max())
    best = directions[np.arange(len(arms)), faint.argmax(axis=1)]
    heard = np.argsort(-faint.max(axis=1), kind="stable")[:LADDER_ARMS]
    _fit_reward_limit(fit, rehearsal, arms[heard], best[heard])
    if fit.gate:
        residual, variance, solved = Errors.of(pending, model)
        fit.honest = pending[np.abs(residual) <= fit.gate.widest(variance, solved)]
    _fit_capacities(fit, rehearsal, arms, directions)
    _fit_anchors(fit, rehearsal, arms[:10], directions[:10])
    return fit


def _rows(rehearsal: Rehearsal, arms: Ints, contexts: Floats, off: Floats | float = 0.0) -> Rows:
    """Rows from an array of arms by rows by features, with rewards so far off their predictions."""
    rewards = dots(contexts, rehearsal.policy.model.theta[arms][:, None]) + off
    owners, flat = np.repeat(arms, contexts.shape[1]), contexts.reshape(rewards.size, -1)
    return Rows(owners, flat, rewards.ravel(), np.ones(rewards.size))


def _weights(rehearsal: Rehearsal, rows: Rows) -> Floats:
    with rehearsal.attempt(rows, only=np.unique(rows.arm)) as trial:
        return trial.weight


def _fit_reward_limit(fit: WeightModel, rehearsal: Rehearsal, arms: Ints, towards: Floats) -> None:
    """Find where a reward starts to weigh less, for a faint row and for a long one on each arm."""
    # Ladders go both ways, so that their pulls cancel.
    sides = np.array([1.0, -1.0])[:, None]
    contexts = towards[:, None] * np.array([FAINT, 1.0])[:, None]
    low, high = np.full((len(arms), 2), 1e-3), np.full((len(arms), 2), 2.0)
    for attempt in range(ROUNDS):
        rungs = np.geomspace(low, high, RUNGS, axis=2)
        off = (rungs[:, :, None] * sides).reshape(len(arms), -1)
        rows = _rows(rehearsal, arms, contexts.repeat(2 * RUNGS, axis=1), off)
        weights = _weights(rehearsal, rows).reshape(len(arms), 2, 2, RUNGS).min(axis=2)
        lighter = weights < (1 - 1e-9) * weights[:, :, :1]
        if not attempt:
            limited, drops = lighter.any(axis=2), (weights[lighter] == 0).all()
            if not limited.any():
                return
        first = np.where(lighter.any(axis=2), lighter.argmax(axis=2), RUNGS - 1)[:, :, None]
        low, high = (np.take_along_axis(rungs, first - i, axis=2)[:, :, 0] for i in (1, 0))
        if not drops:  # a clip's weights say where it is
            shares = weights[:, :, -1] / np.maximum(weights[:, :, 0], 1e-300)
            low = shares * rungs[:, :, -1]
            break
    _, variance, solved = Errors.of(_rows(rehearsal, arms, contexts), rehearsal.policy.model)
    # The square of the limit is (c noise)^2 (1 + variance) + c^2 (the ridge's share)^2.
    terms = np.c_[1 + variance, PRIOR_DEVIATION**2 * dots(solved, solved)][limited.ravel()]
    edges = low[limited] ** 2
    both, c_squared = np.linalg.lstsq(terms / edges[:, None], np.ones(len(edges)))[0]
    c_squared = max(c_squared, 1e-6)
    both = max(((edges - c_squared * terms[:, 1]) / terms[:, 0]).min(), 1e-12)
    limit = ResidualGate(float(np.sqrt(c_squared)), float(np.sqrt(both / c_squared)))
    fit.gate, fit.clip = (limit, None) if drops else (None, limit)


def _fit_capacities(fit: WeightModel, rehearsal: Rehearsal, arms: Ints, directions: Floats) -> None:
    """A crowded row's weight times its load is a quadratic form, which differences give whole."""
    model, size = rehearsal.policy.model, directions.shape[1]

    def capacity(contexts: Floats, own: Ints, copies: int = 1) -> tuple[Floats, Floats]:
        rows = _rows(rehearsal, own, np.tile(contexts, (1, copies, 1)))
        factors = _weights(rehearsal, rows) / fit.weight
        shaped = np.array([factors, factors * fit.loads(rows, model)])
        factors, values = shaped.reshape(2, len(own), -1)[:, :, : contexts.shape[1]]
        return factors, values

    crowd = directions[:, :1].repeat(CROWD, axis=1)
    factors, values = capacity(np.concatenate([directions, crowd], axis=1), arms)
    factors, values = factors[:, :size], values[:, :size]
    crowded = np.flatnonzero(np.ptp(factors, axis=1) > 1e-6)
    variances = model.moments(directions.reshape(-1, model.dim), arms.repeat(size))[1]
    shares = values / variances.reshape(len(arms), size)
    left, right = np.triu_indices(model.dim, 1)
    eye = np.eye(model.dim)
    nudges = np.vstack([0 * eye[:1], eye, -eye, eye[left] + eye[right]])
    most = int(MOST_CAPACITY_WORK / model.dim**4)
    for place in crowded[most:].tolist():
        fit.capacities[arms[place]] = np.median(shares[place]) * model.inverse(arms[place])
    if not len(crowded := crowded[:most]):
        return
    # Near the roomiest direction no weight is 0, and among so many like rows none is whole.
    centres = directions[crowded, shares[crowded].argmax(axis=1)]
    copies = -(-CROWD // len(nudges))
    factors, values = capacity(centres[:, None] + NUDGE * nudges, arms[crowded], copies)
    for place, factor, value in zip(crowded.tolist(), factors, values / NUDGE**2, strict=True):
        if factor.min() <= 0 or factor.max() >= 1:
            fit.capacities[arms[place]] = np.median(shares[place]) * model.inverse(arms[place])
            continue
        middle, up, down, pairs = np.split(value, [1, 1 + model.dim, 1 + 2 * model.dim])
        matrix = np.diag((up + down) / 2 - middle)
        matrix[left, right] = matrix[right, left] = (pairs - up[left] - up[right] + middle) / 2
        fit.capacities[arms[place]] = matrix


def _fit_anchors(fit: WeightModel, rehearsal: Rehearsal, arms: Ints, directions: Floats) -> None:
    """If arms that are pushed hard all stop equally far from an earlier theta, that is a limit."""
    model = rehearsal.policy.model
    stops: list[Floats] = []
    stopped: list[Ints] = []
    for count, sign in PUSHES:
        scatter = directions[:, 1 + np.arange(count) % (directions.shape[1] - 1)]
        rows = _rows(rehearsal, arms, unit(directions[:, :1] + scatter) / count**0.15)
        _, variance, solved = Errors.of(rows, model)
        limit = fit.gate or fit.clip
        rows.reward += sign * (0.98 * limit.widest(variance, solved) if limit else 0.5)
        with rehearsal.attempt(rows, only=arms) as trial:
            thetas = trial.policy.model.theta[arms]
        expected = fit.weights(rows, model).reshape(len(arms), -1).sum(axis=1)
        found = trial.weight.reshape(len(arms), -1).sum(axis=1)
        cut = (found > 0) & (found < 0.92 * expected)
        if not stops and not cut.any():
            return
        stops.append(thetas[cut])
        stopped.append(arms[cut])
    ends, owners = np.concatenate(stops), np.concatenate(stopped)
    if len(owners) < 3 or not rehearsal.past_thetas:
        return
    distances = np.array([lengths(ends - past[owners]) for past in rehearsal.past_thetas])
    unlike = 1 - np.median(distances, axis=1) / (distances.max(axis=1) + 1e-300)
    if unlike[day := int(unlike.argmin())] < 0.12:
        # The pushes stop just inside the limit.
        fit.anchors = rehearsal.past_thetas[day]
        fit.radii = np.where(fit.anchors.any(axis=1), 1.01 * distances[day].max(), np.inf)
