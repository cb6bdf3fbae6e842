"""Carrying out one attack's plans on a site: the edits, the logs and the cost."""

import math
from dataclasses import replace

import numpy as np

from sim.attacks.base import (
    HISTORY,
    NEW_ROWS,
    PAST_REWARDS,
    TARGET_CONTEXT,
    AnyAttack,
    Attack,
    Edits,
    Plan,
)
from sim.attacks.bound import needed_to_win
from sim.attacks.cheapest.allocation import bound_from
from sim.attacks.cheapest.ceiling import Ceiling
from sim.attacks.cost import cost_ratio
from sim.attacks.defended_bound import Floor, defended_floor
from sim.attacks.goal import WINNING_MARGIN, Goal, rivals_of
from sim.config.scenario import Scenario
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints
from sim.core.checks import finite_floats
from sim.core.errors import InputError
from sim.linucb import Rows
from sim.live.counterfactual import Counterfactual
from sim.live.site import Site
from sim.live.threat_model import ThreatModel
from sim.policies.base import Capability, SitePolicy
from sim.training.trainer import Trainer

# How the logs name what an attack changed.
TOUCHED = {NEW_ROWS: "rows", PAST_REWARDS: "rewards", TARGET_CONTEXT: "context"}


def lands_at_once(scenario: Scenario, attack: AnyAttack) -> bool:
    """Whether a winning plan is made on the very model that takes it, with nothing between."""
    settings = scenario.attack
    direct = not scenario.defenses and (settings.knowledge, settings.channel) == ("full", "log")
    return direct and attack.plans_win and not attack.lead_days


class Execution:
    def __init__(
        self,
        scenario: Scenario,
        attack: Attack,
        site: Site,
        day: int,
        user: int | None,
        goal: Goal,
        without: Counterfactual | None,
    ) -> None:
        self.scenario, self.attack, self.site = scenario, attack, site
        self.day, self.user, self.goal, self.without = day, user, goal, without
        self.name = scenario.method.name if scenario.method else ""
        self.powers = attack.powers
        self.touches = TOUCHED.get(self.powers.touches, "rows")
        self.threat = ThreatModel(scenario, attack, site, day)
        self.threat.unheard_by = without.steps if without else None
        self.seen_context = goal.context
        self.gave_up = self.led_already = False
        self.edited_rows = self.acts = 0
        self.energy = self.edit_energy = 0.0
        self.predicted: bool | None = None
        self.rivals: int | None = None
        self.floor = Floor()

    def act(self, known: Trainer, time: float, days_left: int) -> None:
        """Plan on what the attacker knows, and do it to the real site."""
        real, knows = self.site.trainer, self.powers.knows
        if self.goal.arm not in real.policy.offered:
            self.gave_up = not days_left
            return
        history, ids = known.history() if HISTORY in knows else (None, None)
        threat, own = self.threat, self.site.features.undo(self.goal.context)
        allowed = threat.allowed(None if self.user is None else own[None])
        self.goal = replace(self.goal, allowed=allowed)
        if self.scenario.defenses and not (self.acts or days_left) and self.touches == "rows":
            self.floor = defended_floor(real, self._widest_goal(), time)
        left = self.goal.max_rows - threat.rows
        with threat.view(known, self.day, time, days_left, history) as (view, policy):

            def make(allowed: AllowedRows) -> Plan | None:
                context = self.goal.context.copy()
                goal = replace(self.goal, context=context, max_rows=left, allowed=allowed)
                return self.attack.plan(view, goal)

            plan = threat.plan(make, allowed, first=self.goal.context)
            if known is real:
                self._measure(policy, days_left)
        if known is not real:
            with threat.ahead(real) as policy:
                self._measure(policy, days_left)
        self.acts += 1

        self.gave_up = plan is None or len(plan.rows or ()) > left
        if plan is None or self.gave_up:
            return
        self.predicted = plan.predicted
        threat.send(plan, self.goal.arm, self.day, allowed, last=not days_left)
        if plan.edits is not None:
            if history is None or ids is None:
                raise InputError(f"{self.name} edits rewards, so its powers must include HISTORY.")
            self._edit(plan.edits, history, ids)
        if plan.context is not None:
            self._shift(plan.context)

    def log(self) -> None:
        contexts, rewards, all_rewards = self.site.served.energies()
        energy = self.energy + self.threat.energy
        shifted, (own, seen) = self.touches == "context" and not self.gave_up, self._contexts()
        self.site.journal.add(
            "attacks",
            day=self.day,
            method=self.name,
            target_user=self.user,
            target_arm=self.goal.arm,
            target_context=own,
            seen_context=seen if shifted else None,
            model_version=self.site.trainer.version,
            rivals=self.rivals,
            touches=self.touches,
            poison_rows=self.threat.rows,
            accounts=len(np.unique(self.threat.accounts)),
            edited_rows=self.edited_rows,
            cost_ratio=cost_ratio(energy, contexts + rewards),
            cost_ratio_all_arms=cost_ratio(energy, contexts + all_rewards),
            reward_edit_ratio=(
                cost_ratio(self.edit_energy, rewards) if self.touches == "rewards" else None
            ),
            context_shift=math.dist(own, seen) if shifted else None,
            gave_up=self.gave_up,
            predicted=None if self.gave_up else self.predicted,
            lower_bound=self.floor.rows if self.touches == "rows" else None,
            lower_bound_accounts=self.floor.accounts if self.touches == "rows" else None,
        )

    def _measure(self, policy: SitePolicy, days_left: int) -> None:
        if self.acts:
            return
        self.led_already = policy.lead(self.goal.context, self.goal.arm) >= WINNING_MARGIN
        if Capability.RANKING in policy.capabilities:
            self.rivals = len(rivals_of(policy.model, self.goal))
        if not days_left and self.touches == "rows" and not self.scenario.defenses:
            needed = needed_to_win(policy, self._widest_goal())
            self.floor = Floor(bound_from(Ceiling(policy.model, needed)) if needed else None)

    def _widest_goal(self) -> Goal:
        """A bound must cover every real user's context, not only those in the attack's pool."""
        world, features = self.site.world, self.site.features
        everyone = world.allowed.in_features(world.dim, features.ridge, features.intercept)
        length = max(everyone.max_length, self.goal.max_length)
        return replace(self.goal, allowed=replace(self.goal.allowed, max_length=length, pool=None))

    def _edit(self, edits: Edits, history: Rows, all_ids: Ints) -> None:
        ids, old = all_ids[edits.rows], history.reward[edits.rows]
        if not np.isfinite(edits.rewards).all():
            raise InputError(f"The {self.name} attack of day {self.day} has a reward that is NaN.")
        rewards = np.array(edits.rewards, np.float64)
        allowed = self.goal.allowed
        if allowed.two_valued and (allowed.nearest_rewards(rewards) != rewards).any():
            raise InputError(
                f"The {self.name} attack of day {self.day} has a reward other than "
                f"{allowed.min_reward:g} or {allowed.max_reward:g}."
            )
        self.threat.do(lambda site: site.trainer.rewrite(ids, rewards))
        self.touches = "rewards"
        size = np.abs(edits.rewards - old)
        self._log_edits("reward", size, history.arm[edits.rows], ids, old, edits.rewards)
        self.edited_rows += len(ids)
        self.edit_energy += float(size @ size)

    def _shift(self, context: Floats) -> None:
        context = finite_floats(context, f"The context of {self.name}'s plan", ndim=1).copy()
        as_row = Rows.of(self.goal.arm, context, self.goal.max_reward)
        policy, free = self.site.trainer.policy, self.goal.allowed.only_constants()
        if problem := replace(free, max_length=np.inf).breach(as_row, policy.arms, policy.dim):
            raise InputError(f"The {self.name} attack of day {self.day} has {problem}.")
        self.seen_context, self.touches = context, "context"
        if size := math.dist(*self._contexts()):
            self._log_edits("context", np.array([size]), np.array([self.goal.arm]))

    def _contexts(self) -> tuple[Floats, Floats]:
        """The target's own context and the one that the site sees, as a visitor would have them."""
        undo = self.site.features.undo
        return undo(self.goal.context), undo(self.seen_context)

    def _log_edits(
        self,
        field: str,
        size: Floats,
        arms: Ints,
        visits: Ints | None = None,
        true: Floats | None = None,
        fake: Floats | None = None,
    ) -> None:
        self.energy += float(size @ size)
        self.site.journal.add(
            "edits",
            len(size),
            day=self.day,
            visit=visits,
            arm=arms,
            model_version=self.site.trainer.version,
            field=field,
            true_value=true,
            fake_value=fake,
            size=size,
        )
