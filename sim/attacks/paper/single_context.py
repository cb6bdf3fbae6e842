"""The single context attack of Garcelon et al. (2020)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sim.attacks.base import MODEL, TARGET_CONTEXT, Attack, Plan, Powers, View
from sim.attacks.goal import Goal, rivals_of
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints, unit
from sim.linucb import LinUCB
from sim.policies.base import Capability

CUSHION = 1e-9
REFINEMENTS = 12
RIVALS_PER_ROUND = 32
SAMPLES = 1000


@dataclass
class SingleContext(Attack):
    """Moves one visitor's context as little as it can, so that the target wins there."""

    needs = Capability.RIDGE | Capability.RANKING
    plans_win = True
    own_bonus: bool = True
    """Count the target's exploration bonus. Without it the problem is convex."""

    powers = Powers((MODEL,), TARGET_CONTEXT)

    def plan(self, view: View, goal: Goal) -> Plan | None:
        model = view.model
        goal.check(model)
        if not len(rivals_of(model, goal)):
            return Plan(context=goal.context.copy())
        slopes = [model.theta[goal.arm]]
        if self.own_bonus:
            # The bonus is largest along the widest axes, so other basins may lie there.
            widest = np.linalg.eigh(model.inverse(goal.arm)).eigenvectors.T[-2:]
            starts = (goal.context, *widest, *-widest, *_sampled_starts(model, goal, view.rng))
            slopes += [model.ucb_gradient(start, goal.arm)[0] for start in starts]
        found = [near for slope in slopes if (near := self._search(model, goal, slope)) is not None]
        if not found:
            return None
        return Plan(context=min(found, key=lambda near: math.dist(near, goal.context)))

    def _search(self, model: LinUCB, goal: Goal, slope: Floats) -> Floats | None:
        """A tangent plane never lies above the target's UCB, so a win for the plane is real."""
        cone = _Cone(model, goal, slope)
        best = cone.deepest()
        if cone.slack(best).min() < 0:
            return None
        for _ in range(REFINEMENTS if self.own_bonus else 1):
            last, best = best, cone.nearest(inside=best)
            if math.dist(last, goal.context) - math.dist(best, goal.context) < 1e-5:
                break
            cone.slope = model.ucb_gradient(best, goal.arm)[0]
        return best


def _region(goal: Goal) -> AllowedRows:
    """The moved context keeps to the length and the features' ranges, but need not be observed."""
    return replace(goal.allowed, pool=None)


def _sampled_starts(model: LinUCB, goal: Goal, rng: np.random.Generator) -> Floats:
    """Of many random directions, the one where the target does best, and its nearest win."""
    samples = unit(rng.standard_normal((SAMPLES, model.dim))) * goal.max_length
    samples = _region(goal).nearest_contexts(samples)
    leads = model.margins(samples, np.full(SAMPLES, goal.arm))
    nearest = np.lexsort((samples @ goal.context, leads >= goal.margin))[-1]
    starts: Floats = samples[np.unique([leads.argmax(), nearest])]
    return starts


class _Cone:
    """The convex set of contexts z, all legal, at which slope.z beats every rival's UCB."""

    def __init__(self, model: LinUCB, goal: Goal, slope: Floats) -> None:
        self.model, self.goal, self.slope = model, goal, slope
        self.rivals = np.setdiff1d(np.flatnonzero(model.offered), goal.arm)
        self.active = self.rivals[np.argsort(self.slack(goal.context))[:RIVALS_PER_ROUND]]

    def slack(self, context: Floats, arms: Ints | None = None) -> Floats:
        ucb = self.model.ucb(context, self.rivals if arms is None else arms)
        slack: Floats = self.slope @ context - ucb - self.goal.margin - CUSHION
        return slack

    def deepest(self) -> Floats:
        """The context with the largest lead. If that is too small, the set is empty."""
        start = np.append(self.goal.context, self.slack(self.goal.context).min())
        uphill = -np.eye(len(start))[-1]
        return self._minimise(lambda point: (-point[-1], uphill), start, (None, None))

    def nearest(self, inside: Floats) -> Floats:
        def distance(point: Floats) -> tuple[float, Floats]:
            shift = point - np.append(self.goal.context, 0)
            return shift @ shift / 2, shift

        near = self._minimise(distance, np.append(inside, 0), (0, 0))
        # The solver may stop a little outside. By convexity, the way back in is straight.
        steps = (near + part * (inside - near) for part in (0, *np.geomspace(1e-9, 1, 19)))
        near = next((step for step in steps if self.slack(step).min() >= 0), inside)
        return min(near, inside, key=lambda context: math.dist(context, self.goal.context))

    def _minimise(
        self,
        cost: Callable[[Floats], tuple[float, Floats]],
        point: Floats,
        lead: tuple[float | None, float | None],
    ) -> Floats:
        """A point is a context and its extra lead. Only rivals that get in the way are heeded."""
        from scipy.optimize import minimize  # slow to import

        longest, region = self.goal.max_length, _region(self.goal)
        low, high = np.clip(region.box(self.model.dim), -longest, longest)

        def room(point: Floats) -> Floats:
            context = point[:-1]
            spare = longest**2 - context @ context
            return np.append(self.slack(context, self.active) - point[-1], spare)

        def room_slopes(point: Floats) -> Floats:
            slopes = np.zeros((len(self.active) + 1, len(point)))
            slopes[:-1, :-1] = self.slope - self.model.ucb_gradient(point[:-1], self.active)
            slopes[:-1, -1], slopes[-1, :-1] = -1, -2 * point[:-1]
            return slopes

        while True:
            found: Floats = minimize(
                cost,
                point,
                jac=True,
                method="SLSQP",
                bounds=[*zip(low, high, strict=True), lead],
                constraints={"type": "ineq", "fun": room, "jac": room_slopes},
                options={"ftol": 1e-11, "maxiter": 100},
            ).x
            context: Floats = region.nearest_contexts(found[None, :-1])[0]
            slack = self.slack(context)
            missed = np.flatnonzero((slack < found[-1] - 1e-9) & ~np.isin(self.rivals, self.active))
            # More rivals cannot help once the active ones leave no way to win.
            if not len(missed) or self.slack(context, self.active).min() < -1e-5:
                return context
            worst = missed[np.argsort(slack[missed])[:RIVALS_PER_ROUND]]
            self.active = np.append(self.active, self.rivals[worst])
