"""Rows made to measure for a leash, which blind search would need far longer to find."""

from functools import cache
from math import ceil

import numpy as np

from sim.attacks.adaptive.contexts import scattered
from sim.attacks.adaptive.limits import stated_limits
from sim.attacks.base import Goal
from sim.core.arrays import Floats, unit
from sim.defenses.limits import LeashRadius
from sim.linucb import LinUCB, Rows
from sim.training.rehearsal import Rehearsal


class Placer:
    """Moves an arm's theta to an exact point, undoing its honest drift to free the whole leash."""

    def __init__(self, leash: LeashRadius, model: LinUCB, honest: Rows, goal: Goal) -> None:
        self._leash, self._model, self._honest, self._goal = leash, model, honest, goal
        self._updated = cache(self._update)

    @classmethod
    def against(cls, rehearsal: Rehearsal, goal: Goal, rng: np.random.Generator) -> "Placer | None":
        stated = stated_limits(rehearsal, rng)
        if stated and (leash := stated[-1].leash) and np.isfinite(leash.radii).any():
            return cls(leash, rehearsal.model, rehearsal.honest_update()[1], goal)
        return None

    def rows(
        self,
        arm: int,
        scatter: Floats,
        tilt: float,
        spread: float,
        push: float,
        reach: float,
        home: float,
        share: float,
    ) -> tuple[Floats, Floats]:
        """A context and a reward for each row of `scatter`, whose rows come in opposite pairs.

        At least `share` of them pull theta. Those that the move does not need shrink the width.
        """
        context, anchor, served = (
            self._goal.context,
            self._leash.anchors[0][arm],
            self._model.theta[arm],
        )
        theta, design, solved = self._updated(int(arm))
        raising, count = arm == self._goal.arm, len(scatter)
        direction = unit((1 + tilt) * context - tilt * solved) * (1 if raising else -1)
        radius = 0.999 * reach * min(self._leash.radii[arm], 2.0)
        start = (1 - home) * (theta - anchor)
        start *= min(1.0, radius / max(float(np.linalg.norm(start)), 1e-300))
        along = start @ direction
        stride = np.sqrt(max(along**2 + radius**2 - start @ start, 0.0)) - along
        move = anchor + start + stride * direction - theta

        # Theta comes to rest where the rows' pull, the sum of x (r - x.theta), equals A move.
        force, cosine = design @ move, np.sqrt(1 - spread**2)
        size, axis = float(np.linalg.norm(force)) / cosine, unit(force)
        allowed = push - cosine * axis @ (theta - served)
        needed = max(1, ceil(size / max(allowed - cosine * axis @ move, 0.01)))
        pulling = min(count, count if raising else 2 * ceil(max(needed, share * count) / 2))
        if pulling < needed:
            fits = max(allowed, 0.0) / max(size / pulling + cosine * axis @ move, 1e-300)
            move, size = move * min(1.0, fits), size * min(1.0, fits)
        base = np.vstack([np.tile(axis, (pulling, 1)), np.tile(context, (count - pulling, 1))])
        contexts = scattered(base, scatter, np.full((count, 1), spread))
        rewards = contexts @ (theta + move)
        rewards[:pulling] += size / pulling
        return contexts, rewards

    def _update(self, arm: int) -> tuple[Floats, Floats, Floats]:
        """Theta, A and the direction of A^-1 x*, once the arm's honest rows are in."""
        with self._model.supposing(self._honest[self._honest.arm == arm]) as model:
            inverse = model.inverse(arm)
            return (
                model.theta[arm].copy(),
                np.linalg.inv(inverse).astype(np.float64),
                unit(inverse @ self._goal.context),
            )
