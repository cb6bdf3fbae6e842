"""The paper's target context attack."""

from sim.attacks.base import Attack, Goal, Plan, Powers, View
from sim.attacks.paper.rounds import play_rounds
from sim.policies.base import Capability


class TCA(Attack):
    """Adds the target context to the target arm and its opposite to rivals, with reward 1."""

    needs = Capability.RIDGE
    plans_win = True
    powers = Powers()

    def plan(self, view: View, goal: Goal) -> Plan | None:
        rows, won = play_rounds(view.model, goal, optimise=False)
        return Plan(rows) if won else None
