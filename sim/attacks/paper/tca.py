"""The paper's target context attack."""

from functools import partial

from sim.attacks.base import Attack, Goal, Plan, Powers, View
from sim.attacks.chance import plan_for_policy
from sim.attacks.paper.rounds import winning_rounds
from sim.policies.base import Capability


class TCA(Attack):
    """Target context attack: adds rows with reward 1, giving the target arm the user's context and
    its rivals the negative of that context."""

    needs = Capability.RIDGE
    plans_win = True
    powers = Powers()

    def plan(self, view: View, goal: Goal) -> Plan | None:
        return plan_for_policy(
            view.policy, goal, partial(winning_rounds, view.model, optimise=False)
        )
