"""The paper's optimised context attack."""

from sim.attacks.base import Attack, Goal, Plan, Powers, View
from sim.attacks.paper.rounds import play_rounds
from sim.policies.base import Capability


class OCA(Attack):
    """Adds, with reward 1, the context that moves each arm's mean furthest to first order."""

    needs = Capability.RIDGE
    plans_win = True
    powers = Powers()

    def plan(self, view: View, goal: Goal) -> Plan | None:
        rows, won = play_rounds(view.model, goal, optimise=True)
        return Plan(rows) if won else None
