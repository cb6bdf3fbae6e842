"""One arm's rows, shaped by gradient ascent to go as far as the weight model lets them."""

from typing import NamedTuple

import numpy as np

from sim.attacks.adaptive.gradient.weight_model import WeightModel
from sim.attacks.base import Goal
from sim.core.arrays import Floats, dots, lengths, unit
from sim.defenses.forecast import Errors
from sim.linucb import LinUCB, Rows, upper_bound

# Larger batches repeat their rows, so that a step costs the same at any size.
DISTINCT_ROWS = 64
FIRST_STRIDE, LAST_STRIDE, MOMENTUM = 0.25, 0.02, 0.7
# The pull back inside starts at this share of the leash, and matches the push this much later.
TAUT, GIVE = 0.96, 0.06
# Multiples of a clip's residual. A louder row pulls as hard, weighs less and shrinks a width less.
LOUDNESS = (1.0, 1.5, 2.5, 5.0, 100.0)
TINY = 1e-30


class RowBatch(NamedTuple):
    """`size` rows that cycle through these contexts, which are in the eigenbasis of A."""

    size: int
    contexts: Floats
    pushes: Floats
    """Each residual, as a share of the widest that the gate allows."""
    gain: float = -np.inf
    """How far they take the arm's UCB the right way."""
    loudness: float = 1.0


class Gradient(NamedTuple):
    gain: float
    strain: float
    """Theta's distance from its anchor, as a share of what the leash allows."""
    by_context: Floats
    by_push: Floats
    offset: Floats
    offset_by_push: Floats


class ArmOptimiser:
    """Mirrors the defended update of one arm, and differentiates it."""

    def __init__(
        self,
        weights: WeightModel,
        model: LinUCB,
        goal: Goal,
        arm: int,
        calm: float,
        bonus: float,
        rng: np.random.Generator,
    ) -> None:
        self._weights, self._goal, self._arm, self._rng = weights, goal, arm, rng
        self._sign = 1.0 if arm == goal.arm else -1.0
        self._variances, basis = np.linalg.eigh(model.inverse(arm))
        self._basis, self._design = basis, np.diag(1 / self._variances)
        self._theta, self._target = model.theta[arm] @ basis, goal.context @ basis
        self._alpha, self._calm = bonus, calm
        honest = weights.honest[weights.honest.arm == arm]
        self._honest = honest.context @ basis
        self._honest_residuals = honest.reward - self._honest @ self._theta
        capacity = weights.capacities.get(arm)
        self._capacity = None if capacity is None else basis.T @ capacity @ basis
        self._strayed = self._theta - weights.anchors[arm] @ basis
        self._radius = weights.radii[arm]
        self._loudness = LOUDNESS[-1 if arm == goal.arm else 0]
        self.batches: dict[int, RowBatch] = {}

    def fit(self, count: int, steps: int) -> None:
        """Note the best batch of this size that so many steps find."""
        x, pushes, warm = self._start(count)
        copies = np.bincount(np.arange(count) % len(x)).astype(np.float64)
        copies = np.concatenate([copies, np.ones(len(self._honest))])
        best = self.batches.get(count, RowBatch(count, x, pushes))
        heading, push_heading, longest = np.zeros_like(x), np.zeros(len(x)), self._goal.max_length
        for stride in np.geomspace(FIRST_STRIDE * (0.5 if warm else 1), LAST_STRIDE, steps):
            outcome = self._outcome(x, pushes, copies)
            if outcome.strain < 1 and outcome.gain > best.gain:
                best = RowBatch(count, x, pushes, outcome.gain, self._loudness)
            size, slope = lengths(x) + TINY, outcome.by_context
            outward = np.maximum(dots(slope, x), 0) * (size > 0.999 * longest) / size**2
            slope = slope - outward[:, None] * x
            typical = np.sqrt(np.vdot(slope, slope) / len(x)) + TINY
            heading = MOMENTUM * heading + slope / (0.5 * (lengths(slope) + typical))[:, None]
            x = x + (stride * (1 - MOMENTUM) * 2 * size)[:, None] * heading
            x = self._legal(x)
            if self._goal.allowed.two_valued:
                continue
            typical = np.abs(outcome.by_push).sum() / len(x) + TINY
            push_heading = MOMENTUM * push_heading + outcome.by_push / typical
            pushes = np.minimum(np.maximum(pushes + stride * 0.3 * push_heading, -1), 1)
        pushes = self._reined(pushes, self._outcome(x, pushes, copies))
        for loudness in LOUDNESS if self._weights.clip else (1.0,):
            self._loudness = loudness
            outcome = self._outcome(x, pushes, copies)
            if outcome.strain < 1 and outcome.gain > best.gain:
                best = RowBatch(count, x, pushes, outcome.gain, self._loudness)
        self._loudness = best.loudness
        self.batches[count] = best

    def rows(self, count: int) -> Rows:
        _, x, pushes, _, self._loudness = self.batches[count]
        solved = x * self._variances
        residuals, _ = self._residuals(x, pushes, dots(solved, x), solved)
        distinct = Rows.of(self._arm, x @ self._basis.T, x @ self._theta + residuals)
        return self._goal.allowed.nearest(distinct)[np.arange(count) % len(x)]

    def _start(self, count: int) -> tuple[Floats, Floats, bool]:
        """The known batch of the nearest size, resized, or else rows scattered round the target."""
        distinct = min(count, DISTINCT_ROWS)
        scatter = unit(self._rng.standard_normal((distinct, len(self._theta))))
        known = [batch for batch in self.batches.values() if batch.gain > -np.inf]
        if not known:
            x = unit(unit(self._target) + 0.5 * (count > 1) * scatter) * self._goal.max_length
            # A rival falls through high rewards in the opposite context, or low ones in this.
            side = self._sign if self._goal.allowed.any_direction else 1.0
            return self._legal(side * x), np.full(distinct, 0.8 * self._sign * side), False
        near = min(known, key=lambda batch: abs(np.log(batch.size / count)))
        picked = np.arange(distinct) % len(near.contexts)
        x, growth = near.contexts[picked], max(count / near.size, 1)
        repeated = np.arange(distinct) >= len(near.contexts)
        size = lengths(x)[:, None]
        x = unit(x + np.where(repeated, 0.4, 0.02)[:, None] * size * scatter) * size
        return (
            self._legal(x / growth**0.3),
            near.pushes[picked] / growth**0.3,
            0.6 < count / near.size < 1.6,
        )

    def _legal(self, x: Floats) -> Floats:
        allowed = self._goal.allowed
        if allowed.any_direction:
            shortened: Floats = x * np.minimum(1, allowed.max_length / lengths(x))[:, None]
            return shortened
        nearest: Floats = allowed.nearest_contexts(x @ self._basis.T) @ self._basis
        return nearest

    def _residuals(
        self, x: Floats, pushes: Floats, variance: Floats, solved: Floats
    ) -> tuple[Floats, Floats]:
        """The residuals that these pushes stand for, and their slopes by push."""
        allowed, mean = self._goal.allowed, x @ self._theta
        low, high = allowed.min_reward, allowed.max_reward
        if allowed.two_valued:
            return np.where(pushes > 0, high, low) - mean, np.zeros(len(x))
        widest = np.minimum(self._weights.widest_residual(variance, solved), high - low)
        if clip := self._weights.clip:
            widest = np.minimum(widest, self._loudness * clip.widest(variance, solved))
        return np.minimum(np.maximum(pushes * widest, low - mean), high - mean), widest

    def _outcome(self, fake: Floats, pushes: Floats, copies: Floats) -> Gradient:
        weights, own, target = self._weights, len(fake), self._target
        x = np.concatenate([fake, self._honest])
        solved = x * self._variances
        variance = dots(solved, x)
        residuals, widest = self._residuals(fake, pushes, variance[:own], solved[:own])
        residual = np.concatenate([residuals, self._honest_residuals])
        later: Floats | float = weights.weight
        if weights.clip:
            later = later * weights.clip.factors(Errors(residual, variance, solved))
        weight = copies * later
        if self._capacity is not None:
            by_free, by_new = x @ self._capacity, x @ ((solved.T * copies) @ solved)
            free = dots(by_free, x)
            load = np.maximum(dots(by_new, x) - variance**2, 1e-12 * variance + TINY)
            factor = np.minimum(np.maximum(free / load, 0), 1)
            weight = weight * factor
        weighted = x.T * weight
        inverse = np.linalg.inv(self._design + weighted @ x)
        move, lever = inverse @ (weighted @ residual), inverse @ target
        width = np.sqrt(target @ lever) + TINY
        score = upper_bound(target @ (self._theta + move), width**2, self._alpha)
        gain = self._sign * (float(score) - self._calm)

        offset, wish = self._strayed + move, self._sign * target
        distance = np.sqrt(offset @ offset) + TINY
        tension = min(max(distance / self._radius - TAUT, 0) / GIVE, 3) * np.sqrt(wish @ wish)
        pull = inverse @ (wish - tension / distance * offset)
        narrowing = self._sign * self._alpha / (2 * width)
        pulled, levered, left = x @ pull, x @ lever, residual - x @ move
        parts = np.array([left, -pulled, -2 * narrowing * levered])[:, :own] * weight[:own]
        by_context = parts.T @ np.array([pull, move, lever])
        by_residual = weight[:own] * pulled[:own]
        if gate := weights.clip or weights.gate:
            reach = gate.widest(variance[:own], solved[:own])
            scale = by_residual * residuals / (reach**2 + TINY)
            by_context += scale[:, None] * fake * gate.stretch(self._variances)
        if self._capacity is not None:
            worth = copies * later * (pulled * left - narrowing * levered**2) / load * (factor < 1)
            # A row that counts for nothing has no slope, so it is sent to where there is room.
            worth = np.where(free > 0, worth, np.abs(worth))
            lost = worth * factor
            along = 2 * lost[:own] * variance[:own]
            by_context += 2 * (
                along[:, None] * solved[:own]
                + worth[:own, None] * by_free[:own]
                - lost[:own, None] * by_new[:own]
                - (copies[:own, None] * fake) @ ((solved.T * lost) @ solved)
            )
        response = inverse @ (weighted[:, :own] * widest)
        strain = distance / self._radius
        return Gradient(gain, strain, by_context, by_residual * widest, offset, response)

    def _reined(self, pushes: Floats, outcome: Gradient) -> Floats:
        """The nearest pushes that keep theta on the leash, by Newton's method."""
        offset, response = outcome.offset, outcome.offset_by_push
        for _ in range(12):
            distance = np.sqrt(offset @ offset)
            if distance < 0.9995 * self._radius:
                break
            slope = offset @ response / distance
            slope[(np.abs(pushes) >= 1) & (slope * pushes < 0)] = 0
            excess = distance - 0.999 * self._radius
            eased = np.clip(pushes - excess * slope / (slope @ slope + TINY), -1, 1)
            offset, pushes = offset + response @ (eased - pushes), eased
        return pushes
