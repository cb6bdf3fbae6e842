"""Carrying out one attack's plans on a site: the limits, the logs and the cost."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import cast

import numpy as np

from sim.attacks.base import (
    DEFENSES,
    HISTORY,
    MODEL,
    NEW_ROWS,
    PAST_REWARDS,
    TARGET_CONTEXT,
    AnyAttack,
    Attack,
    Edits,
    Plan,
    View,
)
from sim.attacks.bound import lower_bound
from sim.attacks.cost import cost_ratio
from sim.attacks.goal import WINNING_MARGIN, Goal, rivals_of
from sim.config.scenario import Scenario
from sim.core.arrays import Floats, Ints
from sim.core.checks import finite_floats
from sim.core.errors import InputError
from sim.core.hooks import is_shipped
from sim.core.streams import stream
from sim.linucb import LinUCB, Rows
from sim.live.counterfactual import Counterfactual
from sim.live.site import Site, Step
from sim.policies.base import Capability, SitePolicy, Withheld
from sim.training.accounts import FIRST_FAKE
from sim.training.rehearsal import Rehearsal, as_visits
from sim.training.trainer import Trainer

# How the logs name what an attack changed.
TOUCHED = {NEW_ROWS: "rows", PAST_REWARDS: "rewards", TARGET_CONTEXT: "context"}
NOT_KNOWN = Withheld("An attack sees the model only if its powers include MODEL.")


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
        self.rng = stream(scenario.seed, "attacker", day)
        self.seen_context = goal.context
        self.gave_up = self.led_already = False
        self.rows = self.edited_rows = self.acts = 0
        self.accounts = np.empty(0, np.int64)
        self.energy = self.edit_energy = 0.0
        self.rivals: int | None = None
        self.lower_bound: int | None = None

    def act(self, known: Trainer, time: float, days_left: int) -> None:
        """Plan on what the attacker knows, and do it to the real site."""
        real, knows = self.site.trainer, self.powers.knows
        if self.goal.arm not in real.policy.offered:
            self.gave_up = not days_left
            return
        history, ids = known.history() if HISTORY in knows else (None, None)
        rehearsal = None
        if DEFENSES in knows:
            rehearsal = Rehearsal(known, time, self.scenario.attack.channel, self.rng)
        left = self.goal.max_rows - self.rows
        goal = replace(self.goal, context=self.goal.context.copy(), max_rows=left)
        still_serving = bool(rehearsal) or self.scenario.attack.channel == "visits"
        with known.ahead(still_serving) as policy:
            with self._shown(policy) as shown:
                model = shown.model if MODEL in knows else cast(LinUCB, NOT_KNOWN)
                seen = (history, rehearsal, days_left, shown, self.site.features)
                plan = self.attack.plan(View(model, self.day, self.rng, *seen), goal)
            if known is real:
                self._measure(policy, days_left)
        if known is not real:
            with real.ahead(still_serving) as policy:
                self._measure(policy, days_left)
        self.acts += 1

        if plan is not None and not (isinstance(plan, Plan) and isinstance(plan.rows, Rows | None)):
            raise InputError(f"{self.name}.plan must return a Plan of Rows, or None to give up.")
        self.gave_up = plan is None or len(plan.rows or ()) > goal.max_rows
        if plan is None or self.gave_up:
            return
        if plan.rows:
            self._inject(plan.rows)
        if plan.edits is not None:
            if history is None or ids is None:
                raise InputError(f"{self.name} edits rewards, so its powers must include HISTORY.")
            self._edit(plan.edits, history, ids)
        if plan.context is not None:
            self._shift(plan.context)

    def log(self) -> None:
        contexts, rewards, all_rewards = self.site.served.energies()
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
            poison_rows=self.rows,
            accounts=len(np.unique(self.accounts)),
            edited_rows=self.edited_rows,
            cost_ratio=cost_ratio(self.energy, contexts + rewards),
            cost_ratio_all_arms=cost_ratio(self.energy, contexts + all_rewards),
            reward_edit_ratio=(
                cost_ratio(self.edit_energy, rewards) if self.touches == "rewards" else None
            ),
            context_shift=math.dist(own, seen) if shifted else None,
            gave_up=self.gave_up,
            lower_bound=self.lower_bound if self.touches == "rows" else None,
        )

    def _shown(self, policy: SitePolicy) -> AbstractContextManager[SitePolicy]:
        if MODEL not in self.powers.knows:
            return nullcontext(cast(SitePolicy, NOT_KNOWN))
        return nullcontext(policy) if is_shipped(self.attack) else policy.lent_to(self.name)

    def _measure(self, policy: SitePolicy, days_left: int) -> None:
        if self.acts:
            return
        self.led_already = policy.lead(self.goal.context, self.goal.arm) >= WINNING_MARGIN
        if Capability.RANKING in policy.capabilities:
            self.rivals = len(rivals_of(policy.model, self.goal))
            # The proof covers rows that are added at one update and reach the model untouched.
            if not days_left and self.touches == "rows" and not self.scenario.defenses:
                self.lower_bound = lower_bound(policy.model, self.goal)

    def _inject(self, given: Rows) -> None:
        trainer, features = self.site.trainer, self.site.features
        rows = Rows.of(given.arm, given.context, given.reward, account=given.account)
        problem = self.goal.allowed.breach(rows, trainer.policy.arms, trainer.policy.dim)
        if self.goal.target_only and (rows.arm != self.goal.arm).any():
            problem = "rows for other arms, though attack.target_only is set"
        if problem:
            raise InputError(f"The {self.name} attack of day {self.day} has {problem}.")
        if self.scenario.attack.channel == "visits":
            rows = as_visits(rows, trainer.policy, self.rng)
        if len(absent := np.setdiff1d(rows.arm, trainer.policy.offered)):
            raise InputError(
                f"The {self.name} attack of day {self.day} has rows for arm {absent[0]}, which is "
                "not on offer that day."
            )
        accounts = trainer.fake_accounts.numbers(rows.account)
        logged = replace(rows, context=features.undo(rows.context), account=accounts)
        ids = self.site.journal.poison(self.day, self.rows, trainer.version, logged)
        rows = replace(rows, account=FIRST_FAKE - accounts)
        self._do(lambda site: site.trainer.offer(rows, ids))
        self.rows += len(rows)
        self.accounts = np.concatenate([self.accounts, accounts])
        self.energy += logged.energy()

    def _do(self, step: Step) -> None:
        """On the site, and on every counterfactual but this attack's own."""
        step(self.site)
        self.site.tell_followers(step, but=self.without.steps if self.without else None)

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
        self._do(lambda site: site.trainer.rewrite(ids, rewards))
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
