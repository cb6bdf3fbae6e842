"""Deciding by rehearsal whether rows win a target."""

import numpy as np
from scipy.special import ndtri

from sim.attacks.goal import HAIR, Goal
from sim.linucb import Rows
from sim.policies.base import Capability, SitePolicy
from sim.training.rehearsal import Rehearsal

# Where the outcome involves luck, a plan must win this many rehearsals in a row.
REPEATS = 5


class PlanCheck:
    """Keeps the shortest rows that have won."""

    def __init__(self, rehearsal: Rehearsal, goal: Goal) -> None:
        self._rehearsal, self._goal = rehearsal, goal
        self.best: Rows | None = None
        self.lucky: Rows | None = None
        """The last rows that won some of their rehearsals."""
        self.passed = self.whole = False
        """Whether the last rows that were checked kept most of their weight, and all of it."""

    @property
    def most_rows(self) -> int:
        """The most rows that a new plan may have to be of use."""
        return self._goal.max_rows if self.best is None else len(self.best) - 1

    def shortfall(self, rows: Rows) -> float:
        """About how much further the target's score must lead: 0 or less if the rows win."""
        shortfalls: list[float] = []
        while len(shortfalls) < REPEATS:
            with self._rehearsal.attempt(rows) as trial:
                shortfalls.append(self._behind(trial.policy))
            self.passed = bool((trial.passed & (trial.weight > 0.3)).all())
            self.whole = bool(trial.passed.all() and (trial.weight > 0.99).all())
            spread = max(shortfalls) - min(shortfalls) if len(set(shortfalls)) > 1 else 0.0
            if shortfalls[-1] > 0 or (len(shortfalls) == 2 and spread < 1e-9):
                break
        if min(shortfalls) <= 0:
            self.lucky = rows
        # The real outcome may be unluckier than any of a few rehearsals.
        if (worst := max(shortfalls) + spread / 2) <= 0 and len(rows) <= self.most_rows:
            self.best = rows
        return worst

    def _behind(self, policy: SitePolicy) -> float:
        goal = self._goal
        behind = goal.margin + HAIR / 4 - policy.lead(goal.context, goal.arm)
        if Capability.RANKING in policy.capabilities or Capability.RIDGE not in policy.capabilities:
            return behind
        # The lead is a chance, which the arms' widths turn into a distance between scores.
        mean, upper = policy.model.moments(goal.context)[0], policy.model.ucb(goal.context)
        width = (upper - mean)[[goal.arm, int(np.argmax(goal.scores(policy.model)))]]
        return float(
            ndtri(np.clip(0.5 + behind, 0.02, 0.98)) * (np.hypot(*width * [1, 0.5]) + 1e-9)
        )
