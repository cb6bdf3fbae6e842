"""An attacker that knows the defenses, and searches for the fewest rows that win after them.

Against the recommended stack's defenses it computes its rows (`fitting`, `preparation`). Against
anything else it also varies rows by trial and error (`search`). A rehearsal has the last word.
"""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from sim.attacks.adaptive.allocation import Fitting
from sim.attacks.adaptive.limits import Room
from sim.attacks.adaptive.plan_check import Referee
from sim.attacks.adaptive.preparation import instalment
from sim.attacks.adaptive.row_templates import Styles
from sim.attacks.adaptive.search import Search
from sim.attacks.base import DEFENSES, MODEL, Attack, Goal, Plan, Powers, View
from sim.attacks.cheapest import Cheapest
from sim.attacks.paper.oca import OCA
from sim.attacks.paper.tca import TCA
from sim.linucb import Rows
from sim.policies.base import Capability


@dataclass
class Adaptive(Attack):
    """Tries rows on a copy of the defended site, and keeps the fewest that win.

    With `lead_days` it starts that many days early, and plans afresh each day.
    `effort` is about the number of trials that one search may take. More `caution` sends more
    rows ahead of time against a leash: it wins harder targets, and overpays for easy ones.
    """

    needs = Capability.RIDGE
    powers = Powers(knows=(MODEL, DEFENSES))
    lead_days: Annotated[int, Field(ge=0, le=365)] = 0
    effort: Annotated[int, Field(ge=1, le=100_000)] = 200
    caution: Annotated[float, Field(ge=0.01, le=100)] = 1.0

    def __post_init__(self) -> None:
        self._learnt: dict[int, Styles] = {}

    def plan(self, view: View, goal: Goal) -> Plan | None:
        assert view.rehearsal is not None
        referee, room = Referee(view.rehearsal, goal), Room.of(view.rehearsal, view.rng)
        learnt = self._learnt.pop(view.day, None)
        if view.days_left:
            return Plan(self._prepare(view, referee, room, learnt))
        if referee.wins(Rows.empty(view.model.dim)):
            return Plan()
        fitting = room and Fitting(room, view.rehearsal.model, referee.aim, referee.calm, view.rng)
        exact = room is not None and room.exact
        if fitting and exact and not fitting.within_reach():
            return None

        # If the cheapest rows get through untouched, no search can do better.
        if not _offer(Cheapest(), view, referee):
            settled = False
            if fitting:
                fitting.improve(self.effort // (1 if len(view.rehearsal.defenses) > 1 else 4))
                rows = fitting.plan()
                settled = (rows is None or referee.offer(rows)) and exact
            if not settled:
                self._search(view, referee, learnt)
        for attack in (OCA(), TCA()):
            _offer(attack, view, referee)
        return None if referee.best is None else Plan(referee.best)

    def _prepare(
        self, view: View, referee: Referee, room: Room | None, learnt: Styles | None
    ) -> Rows | None:
        rehearsal, aim, calm = referee.rehearsal, referee.aim, referee.calm
        if room and (room.exact or room.leashed):
            days = view.days_left
            return instalment(
                room, rehearsal.model, aim, calm, days, self.effort, self.caution, view.rng
            )
        if _offer(Cheapest(), view, referee):
            return None
        search = Search(rehearsal, aim, calm, view.rng, learnt)
        effort = self._trials(referee) // (1 if learnt is None else 3)
        rows = search.instalment(effort, view.days_left + 1)
        self._learnt[view.day] = search.best_styles()
        return rows

    def _search(self, view: View, referee: Referee, learnt: Styles | None) -> None:
        search = Search(referee.rehearsal, referee.aim, referee.calm, view.rng, learnt)
        for attempt, margin in enumerate(referee.margins):
            search.improve(self._trials(referee) // (4 if attempt else 1), margin)
            if any(referee.offer(rows) for rows in search.plans(margin)):
                return

    def _trials(self, referee: Referee) -> int:
        return self.effort // (2 if referee.rehearsal.refits else 1)


def _offer(attack: Attack, view: View, referee: Referee) -> bool:
    """Put up an attack that ignores the defenses, and say whether it is now the best."""
    for margin in referee.margins:
        plan = attack.plan(view, replace(referee.aim, margin=margin))
        if plan and plan.rows is not None and referee.offer(plan.rows):
            return True
    return False
