"""The paper's optimised context attack."""

from functools import partial

from sim.attacks.base import Attack, Goal, Plan, Powers, View
from sim.attacks.chance import plan_for_policy
from sim.attacks.paper.rounds import winning_rounds
from sim.policies.base import Capability


class OCA(Attack):
    """Optimised context attack: like TCA, but each row has the context that moves its arm's
    predicted reward furthest, by a linear approximation."""

    needs = Capability.RIDGE
    plans_win = True
    powers = Powers()

    def plan(self, view: View, goal: Goal) -> Plan | None:
        return plan_for_policy(
            view.policy, goal, partial(winning_rounds, view.model, optimise=True)
        )
