"""Sharing rows out between the target and its rivals.

The target must rise to some level and every rival fall below it. Each round estimates from the
batches so far which level is cheapest, and fits the batches that this level calls for.
"""

from dataclasses import replace

import numpy as np

from sim.attacks.adaptive.gradient.arm_optimiser import ArmOptimiser
from sim.attacks.adaptive.gradient.weight_model import WeightModel
from sim.attacks.goal import Goal
from sim.core.arrays import Floats, Ints
from sim.linucb import LinUCB, Rows

LEVELS = 200
LADDER = (2, 12, 80, 600)
# The gradient steps for one batch, at the least and the most effort.
FEWEST_STEPS, MOST_STEPS = 8, 24
BATCHES_PER_EFFORT = 1.3
# Covers rounding, and alphas that change with the rows.
CUSHION = 1e-7


class GradientSearch:
    def __init__(
        self,
        weights: WeightModel,
        model: LinUCB,
        goal: Goal,
        calm: Floats,
        rng: np.random.Generator,
    ) -> None:
        """`calm` has the arms' scores if there is no attack."""
        own, rivals = (goal.alpha_of(model, target).at(model.logdet) for target in (True, False))
        self._bonuses = np.where(np.arange(model.arms) == goal.arm, own, rivals)
        self._weights, self._model, self._goal, self._calm, self._rng = (
            weights,
            model,
            goal,
            calm,
            rng,
        )
        self._optimisers: dict[int, ArmOptimiser] = {}
        self._steps, self._per_batch = 0, FEWEST_STEPS

    def aim_for(self, margin: float, most_rows: int) -> None:
        self._goal = goal = replace(self._goal, margin=margin, max_rows=most_rows)
        calm = self._calm
        # The level that each arm stands at: rivals must stay a margin below the target.
        self._stands = calm + goal.margin + CUSHION
        self._stands[goal.arm] = calm[goal.arm]
        order = np.argsort(-calm)
        self._rivals = order[(order != goal.arm) & (self._stands[order] > calm[goal.arm])]

    def improve(self, effort: int) -> None:
        self._per_batch = max(self._per_batch, min(effort // 3, MOST_STEPS))
        budget = self._steps + effort * BATCHES_PER_EFFORT * self._per_batch
        for arm in (self._goal.arm, *self._rivals[: 0 if self._goal.target_only else 1]):
            if arm not in self._optimisers:
                self._climb(int(arm))
        for turn in range(max(2, effort // 6)):
            arms, needs, costs = self._estimate()
            if self._steps >= budget or costs.sum() > 2 * self._goal.max_rows:
                return
            if turn and self._proven()[1].sum() <= 3 * turn:  # too few rows left to save any
                return
            for arm, need, cost in zip(arms.tolist(), needs, costs, strict=True):
                known = self._fewest(arm, np.array([need]))[0]
                if known <= 1 or (need <= 0 and arm != self._goal.arm):
                    continue
                count = min(np.ceil(cost), np.floor(known * self._rng.uniform(0.85, 0.99)))
                share = np.clip(np.sqrt(cost * len(arms) / costs.sum()), 0.6, 2.5)
                self._fit(
                    arm, int(np.clip(count, 1, self._goal.max_rows)), int(self._per_batch * share)
                )
                if self._steps > 2 * budget:
                    return
            self._probe_target(costs[0])

    def plan(self) -> Rows | None:
        """The fewest rows among the batches so far that win, once the last gaps are closed."""
        for _ in range(4):
            arms, needs, costs = self._estimate()
            best = self._proven()
            if costs.sum() > self._goal.max_rows or best[1].sum() <= 1.05 * costs.sum() + 2:
                break
            for arm, need, cost in zip(arms.tolist(), needs, costs, strict=True):
                if self._fewest(arm, np.array([need]))[0] > 1.15 * cost + 1:
                    self._fit(arm, int(np.ceil(1.05 * cost)), self._per_batch)
        arms, counts = self._proven()
        if counts.sum() > self._goal.max_rows:
            return None
        used = zip(arms[counts > 0].tolist(), counts[counts > 0], strict=True)
        parts = [self._optimisers[arm].rows(int(count)) for arm, count in used]
        return Rows.join([Rows.empty(self._model.dim), *parts])

    @property
    def bounded(self) -> bool:
        """Whether the weight model limits how far theta can move."""
        return bool(np.isfinite(self._weights.radii).any())

    def guess(self) -> float:
        """About the rows that a win takes, whether or not the batches so far are enough."""
        return float(self._estimate()[2].sum())

    def sample(self) -> tuple[Rows, Ints, Floats]:
        """Rows that move each arm as far as it needs, or else nearly as far as any batch has.
        With them come their arms and the expected moves."""
        parts, gains = [Rows.empty(self._model.dim)], {}
        for arm, need, _ in zip(*(column.tolist() for column in self._estimate()), strict=True):
            if (enough := min(need, 0.9 * self._notes(arm)[1][-1])) > 0:
                count = int(self._fewest(arm, np.array([enough]))[0])
                parts.append(self._optimisers[arm].rows(count))
                gains[arm] = self._optimisers[arm].batches[count].gain
        return Rows.join(parts), np.array(list(gains), np.int64), np.array(list(gains.values()))

    def _span(self) -> tuple[float, float]:
        """The lowest level that the rivals could all fall to, and the highest for the target."""
        weights, model, goal = self._weights, self._model, self._goal
        radius = weights.radii * np.linalg.norm(goal.context)
        centre = weights.anchors @ goal.context
        width = self._bonuses * np.sqrt(model.moments(goal.context)[1])
        floors = self._stands if goal.target_only else centre - radius + goal.margin
        lowest = np.minimum(floors, self._stands)[self._rivals].max(initial=self._calm[goal.arm])
        highest = max((centre + radius + width)[goal.arm], self._calm[goal.arm])
        return float(lowest), float(highest)

    def _fit(self, arm: int, count: int, steps: int) -> None:
        if arm not in self._optimisers:
            self._optimisers[arm] = ArmOptimiser(
                self._weights,
                self._model,
                self._goal,
                arm,
                self._calm[arm],
                self._bonuses[arm],
                self._rng,
            )
            if count > 16:
                self._fit(arm, count // 4, self._per_batch // 2)
        self._optimisers[arm].fit(count, steps)
        self._steps += steps * max(1, self._model.dim // 40)

    def _climb(self, arm: int) -> None:
        """Fit ever larger batches, until one would close the whole gap."""
        gap = self._stands[self._rivals].max(initial=-np.inf) - self._calm[self._goal.arm]
        for count in LADDER:
            self._fit(arm, max(1, min(count, self._goal.max_rows)), self._per_batch)
            if self._notes(arm)[1][-1] >= gap or count >= self._goal.max_rows:
                return

    def _probe_target(self, cost: float) -> None:
        """Try the target at another size, so that the level can move."""
        count = max(cost, 2) * np.exp(self._rng.uniform(-0.3, 0.6))
        self._fit(self._goal.arm, int(max(1, min(count, self._goal.max_rows))), self._per_batch)

    def _notes(self, arm: int) -> tuple[Floats, Floats]:
        """The sizes tried, from 0 up, and the most gained with no more rows than each."""
        batches = self._optimisers[arm].batches if arm in self._optimisers else {}
        sizes = sorted(batches)
        gains = np.maximum.accumulate([0.0, *(batches[size].gain for size in sizes)])
        return np.array([0.0, *sizes]), gains

    def _fewest(self, arm: int, needs: Floats) -> Floats:
        sizes, gains = self._notes(arm)
        fewest: Floats = np.append(sizes, np.inf)[np.searchsorted(gains, needs)]
        return fewest

    def _guess(self, arm: int, needs: Floats) -> Floats:
        """The rows that these needs may take. An untried rival is taken to be like the first."""
        if arm != self._goal.arm and self._goal.target_only:
            return np.where(needs > 0, np.inf, 0.0)
        sizes, gains = self._notes(arm if arm in self._optimisers else int(self._rivals[0]))
        front = np.flatnonzero(np.diff(gains, prepend=-1) > 0)
        # Gains level off, the more so the less the last fourfold rise in rows has brought.
        earlier = np.interp(sizes[-1] / 4, sizes, gains)
        power = np.clip(np.log(4) / np.log(max(gains[-1] / (earlier + 1e-12), 1.001)), 1.5, 12)
        beyond = 1.1 * sizes[-1] * np.clip(needs / (gains[-1] + 1e-12), 1, 1e3) ** power
        if gains[-1] <= 0:
            beyond = np.full(len(needs), 4 * sizes[-1])
        within = np.interp(needs, gains[front], sizes[front])
        return np.where(needs > gains[-1], beyond, np.where(needs > 0, np.maximum(within, 1), 0))

    def _needs(self, levels: Floats) -> tuple[Ints, Floats]:
        """The target and the rivals that matter, and how far each must move for each level."""
        arms = np.r_[self._goal.arm, self._rivals[self._stands[self._rivals] > levels.min()]]
        needs = self._stands[arms, None] - levels
        needs[0] *= -1
        return arms, needs

    def _estimate(self) -> tuple[Ints, Floats, Floats]:
        """The arms, with their needs and guessed costs at the level that looks cheapest."""
        lowest, highest = self._span()
        top = self._stands[self._rivals].max(initial=lowest)
        arms, needs = self._needs(np.linspace(min(lowest, highest), min(top, highest), LEVELS))
        tried = np.isin(arms, list(self._optimisers))
        costs = np.empty_like(needs)
        for place in np.flatnonzero(tried):
            costs[place] = self._guess(int(arms[place]), needs[place])
        if not tried.all():
            alike = self._guess(int(arms[~tried][0]), needs[~tried].ravel())
            costs[~tried] = alike.reshape(-1, LEVELS)
        best = np.argmin(costs.sum(axis=0))
        wanted = (needs[:, best] > 0) | (arms == self._goal.arm)
        return arms[wanted], needs[wanted, best], costs[wanted, best]

    def _proven(self) -> tuple[Ints, Floats]:
        """The arms, and the sizes of their batches in the cheapest win so far."""
        arms, needs = self._needs(self._calm[self._goal.arm] + self._notes(self._goal.arm)[1])
        needs[0] -= 1e-12
        counts = np.where(needs > 0, np.inf, 0.0)
        for place in np.flatnonzero(np.isin(arms, list(self._optimisers))):
            counts[place] = self._fewest(int(arms[place]), needs[place])
        return arms, counts[:, np.argmin(counts.sum(axis=0))]
