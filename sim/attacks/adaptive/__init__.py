"""An attacker that has a copy of the defended site, and learns by trial what gets through.

It never reads a defense's code, state or stated limits, so it treats every defense alike.
"""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from sim.attacks.adaptive.audience_plan import AudiencePlan
from sim.attacks.adaptive.campaign import Campaign
from sim.attacks.adaptive.fake_accounts import NEW_ACCOUNTS
from sim.attacks.adaptive.last_update import LastUpdate
from sim.attacks.adaptive.launch import lasting_rows
from sim.attacks.adaptive.without_model import rows_by_trial
from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import DEFENSES, MODEL, Attack, AudienceAttack, Goal, Plan, Powers, View
from sim.core.errors import InputError
from sim.policies.base import Capability


@dataclass
class Adaptive(Attack, AudienceAttack):
    """Tries rows on a copy of the defended site, and sends those that did best."""

    powers = Powers(knows=(MODEL, DEFENSES))
    lead_days: Annotated[int, Field(ge=0, le=365)] = 0
    """It starts this many days before the attack is due."""
    effort: Annotated[int, Field(ge=1, le=100_000)] = 100
    """About how many batches of rows one search tries."""
    caution: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    """More makes it prepare during the lead for a smaller rehearsed saving."""
    launch: bool = False
    """Whether it sends rows on the first day of the lead only."""

    def __post_init__(self) -> None:
        if self.launch and not self.lead_days:
            raise InputError(
                "attack.launch needs attack.lead_days: the days that its rows must last."
            )
        self._audience = AudiencePlan(self.effort)
        self._campaigns: dict[int, Campaign] = {}
        self._launched: dict[int, bool] = {}

    def plan(self, view: View, goal: Goal) -> Plan | None:
        site = view.rehearsal
        assert site is not None
        if self.launch:
            if view.day in self._launched:
                return Plan(predicted=self._launched[view.day])
            lasting, self._launched[view.day] = lasting_rows(site, goal, view.days_left, view.rng)
            return Plan(lasting, predicted=self._launched[view.day])
        has_ridge = Capability.RIDGE in site.policy.capabilities
        if Capability.RANKING not in site.policy.capabilities:
            # The highest of the rivals' draws lies about one deviation up. Checks correct for that.
            goal = replace(goal, own_bonus=0.0)
        if view.days_left:
            if not (has_ridge and site.defended) or goal.accounts:
                return Plan()
            if view.day not in self._campaigns:
                self._campaigns[view.day] = Campaign(self.effort, self.caution, view.rng, view.day)
            return Plan(self._campaigns[view.day].today(site, goal, view.days_left))
        campaign = self._campaigns.pop(view.day, None)
        if has_ridge:
            accounts = campaign.accounts if campaign else NEW_ACCOUNTS
            last = LastUpdate(site, goal, view.rng, accounts)
            if (rows := last.solve(self.effort, view)) is None and last.gamble:
                return Plan(last.gamble, predicted=False)
        else:
            rows = rows_by_trial(site, goal, view.rng)
        return None if rows is None else Plan(rows, predicted=True)

    def plan_shows(self, view: View, goal: AudienceGoal) -> Plan | None:
        assert view.rehearsal is not None
        return self._audience.today(view, view.rehearsal, goal)
