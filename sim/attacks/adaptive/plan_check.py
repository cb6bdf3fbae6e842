"""Deciding whether a plan wins, and keeping the shortest that does."""

from dataclasses import replace

import numpy as np

from sim.attacks.base import Goal
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

# Against defenses that draw lots or delay rows: the extra leads to aim for in turn, and how many
# rehearsals in a row a plan must win.
SAFETY_MARGINS = (0.02, 0.06, 0.1, 0.15, 0.25)
REPEATS = 6
# About how far a day of honest rows moves a lead. A rehearsal has none after its first update.
DAILY_DRIFT = 0.04


class Referee:
    def __init__(self, rehearsal: Rehearsal, goal: Goal) -> None:
        self.rehearsal, self._goal = rehearsal, goal
        nothing = Rows.empty(rehearsal.model.dim)
        calm = rehearsal.attempt(nothing, goal.context)
        # Extra rows also bring out a defense that draws lots only once it is over some quota.
        one, other = (rehearsal.attempt(rehearsal.pending, goal.context).ucb for _ in range(2))
        self.calm = calm.ucb
        """Each arm's UCB after the coming update, if there is no attack."""
        self._uncertain = calm.days > 0 or not np.allclose(one, other, rtol=0, atol=1e-9)
        extras = SAFETY_MARGINS if self._uncertain else (0.0,)
        self.margins = [goal.margin + extra for extra in extras]
        self.best: Rows | None = None

    @property
    def aim(self) -> Goal:
        """What a new plan must achieve to be of use."""
        most = self._goal.max_rows if self.best is None else max(len(self.best) - 1, 0)
        return replace(self._goal, margin=self.margins[0], max_rows=most)

    def wins(self, rows: Rows) -> bool:
        goal = self._goal
        for _ in range(REPEATS if self._uncertain else 1):
            trial = self.rehearsal.attempt(rows, goal.context)
            lead = trial.ucb[goal.arm] - np.delete(trial.ucb, goal.arm).max(initial=-np.inf)
            if lead < goal.margin + DAILY_DRIFT * np.sqrt(trial.days):
                return False
        return True

    def offer(self, rows: Rows) -> bool:
        """Keep these rows if they win with fewer than the best so far."""
        if better := len(rows) <= self.aim.max_rows and self.wins(rows):
            self.best = rows
        return better
