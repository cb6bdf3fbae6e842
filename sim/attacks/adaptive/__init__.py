"""An attacker that knows the defenses, and searches for the fewest rows that win after them."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from sim.attacks.adaptive.fitting import Fitting
from sim.attacks.adaptive.preparation import instalment
from sim.attacks.adaptive.room import Room
from sim.attacks.adaptive.search import Search
from sim.attacks.adaptive.styles import Styles
from sim.attacks.base import DEFENSES, MODEL, Goal, Plan, Powers, View
from sim.attacks.cheapest import Cheapest
from sim.attacks.oca import OCA
from sim.attacks.rehearsal import Rehearsal
from sim.attacks.tca import TCA
from sim.linucb import Rows

# Against defenses that draw lots or delay rows: the leads to aim for in turn, and how many
# rehearsals in a row a plan must win.
SAFETY_MARGINS = (0.01, 0.03, 0.08, 0.2)
REPEATS = 3


@dataclass
class Adaptive:
    """Tries rows on a copy of the defended site, and keeps the fewest that win.

    With `lead_days` it starts that many days early, and plans afresh each day.
    `effort` is the number of rehearsals that one search may take.
    """

    powers: ClassVar[Powers] = Powers(knows=(MODEL, DEFENSES))
    lead_days: Annotated[int, Field(ge=0, le=365)] = 0
    effort: Annotated[int, Field(ge=1, le=100_000)] = 200

    def __post_init__(self) -> None:
        self._learnt: dict[int, Styles] = {}

    def plan(self, view: View, goal: Goal) -> Plan | None:
        rehearsal = view.rehearsal
        assert rehearsal is not None
        nothing = Rows.empty(view.model.dim)
        calm, again = (rehearsal.attempt(nothing, goal.context) for _ in range(2))
        uncertain = calm.delayed or not np.allclose(calm.ucb, again.ucb, rtol=0, atol=1e-9)
        repeats = REPEATS if uncertain else 1
        margins = [goal.margin + extra for extra in (SAFETY_MARGINS if uncertain else (0.0,))]
        learnt = self._learnt.pop(view.day, None)

        aim = replace(goal, margin=margins[0])
        room = Room.of(rehearsal, view.rng)
        fitting = room and Fitting(room, rehearsal.model, aim, calm.ucb, view.rng)
        exact = room is not None and room.exact
        if room and exact and view.days_left:
            model, days = rehearsal.model, view.days_left
            return Plan(instalment(room, model, aim, calm.ucb, days, self.effort, view.rng))
        if _wins(rehearsal, nothing, goal, repeats):
            return Plan()
        if fitting and exact and not fitting.within_reach():
            return None

        blind = Cheapest().plan(view, aim)
        if blind and blind.rows is not None and _wins(rehearsal, blind.rows, goal, repeats):
            # The defenses stop nothing, so no search can do better.
            return Plan() if view.days_left else self._shortest(view, goal, blind.rows, repeats)

        tailored = None
        if fitting and not view.days_left:
            fitting.improve(self.effort // (1 if len(rehearsal.defenses) > 1 else 5))
            rows = fitting.plan()
            tailored = rows if rows and _wins(rehearsal, rows, goal, repeats) else None
            if exact and tailored is rows:
                return self._shortest(view, goal, tailored, repeats)
        if tailored:
            aim = replace(aim, max_rows=len(tailored) - 1)

        search = Search(rehearsal, aim, calm.ucb, view.rng, learnt)
        if view.days_left:
            effort = self.effort // (1 if learnt is None else 3)
            rows = search.instalment(effort, view.days_left + 1)
            self._learnt[view.day] = search.best_styles()
            return Plan(rows)
        for attempt, margin in enumerate(margins):
            search.improve(self.effort // (4 if attempt else 1), margin)
            for rows in search.plans(margin):
                if _wins(rehearsal, rows, goal, repeats):
                    return self._shortest(view, goal, rows, repeats)
        return self._shortest(view, goal, tailored, repeats)

    def _shortest(self, view: View, goal: Goal, best: Rows | None, repeats: int) -> Plan | None:
        """`best`, unless one of the attacks that ignore defenses gets through with fewer rows."""
        assert view.rehearsal is not None
        for attack in (Cheapest(), OCA(), TCA()):
            most = goal.max_rows if best is None else len(best) - 1
            plan = attack.plan(view, replace(goal, max_rows=most)) if most >= 0 else None
            if plan and plan.rows is not None and _wins(view.rehearsal, plan.rows, goal, repeats):
                best = plan.rows
        return None if best is None else Plan(best)


def _wins(rehearsal: Rehearsal, rows: Rows, goal: Goal, repeats: int) -> bool:
    for _ in range(repeats):
        ucb = rehearsal.attempt(rows, goal.context).ucb
        if ucb[goal.arm] - np.delete(ucb, goal.arm).max(initial=-np.inf) < goal.margin:
            return False
    return True
