"""Carrying out one attack's plans on a site: the limits, the logs and the cost."""

import math
from dataclasses import replace

import numpy as np

from sim.attacks.base import DEFENSES, HISTORY, NEW_ROWS, Attack, Edits, Plan, View, powers_of
from sim.attacks.bound import lower_bound
from sim.attacks.cost import cost_ratio
from sim.attacks.goal import Goal, rivals_of
from sim.config.scenario import Scenario
from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError
from sim.core.streams import stream
from sim.linucb import LinUCB, Rows
from sim.live.site import Site
from sim.training.rehearsal import Rehearsal, as_visits
from sim.training.trainer import Trainer


class Execution:
    def __init__(
        self, scenario: Scenario, attack: Attack, site: Site, day: int, user: int | None, goal: Goal
    ) -> None:
        self.scenario, self.attack, self.site = scenario, attack, site
        self.day, self.user, self.goal = day, user, goal
        self.name = scenario.method.name if scenario.method else ""
        self.powers = powers_of(attack)
        self.rng = stream(scenario.seed, "attacker", day)
        self.seen_context = goal.context
        self.gave_up = False
        self.rows = self.edited_rows = self.acts = 0
        self.energy = self.edit_energy = 0.0
        self.rivals: int | None = None
        self.lower_bound: int | None = None

    def act(self, known: Trainer, time: float, days_left: int) -> None:
        """Plan on what the attacker knows, and do it to the real site."""
        real, knows = self.site.trainer, self.powers.knows
        history, ids = known.history() if HISTORY in knows else (None, None)
        rehearsal = None
        if DEFENSES in knows:
            rehearsal = Rehearsal(known, time, self.scenario.attack.channel, self.rng)
        goal = replace(self.goal, max_rows=self.goal.max_rows - self.rows)
        still_serving = bool(rehearsal) or self.scenario.attack.channel == "visits"
        with known.ahead(still_serving) as model:
            view = View(model, self.day, self.rng, history, rehearsal, days_left)
            plan = self.attack.plan(view, goal)
            if known is real:
                self._measure(model, days_left)
        if known is not real:
            with real.ahead(still_serving) as model:
                self._measure(model, days_left)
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
        shifted = self.seen_context is not self.goal.context
        self.site.journal.add(
            "attacks",
            day=self.day,
            method=self.name,
            target_user=self.user,
            target_arm=self.goal.arm,
            target_context=self.goal.context,
            seen_context=self.seen_context if shifted else None,
            model_version=self.site.trainer.version,
            rivals=self.rivals,
            poison_rows=self.rows,
            edited_rows=self.edited_rows,
            cost_ratio=cost_ratio(self.energy, contexts + rewards),
            cost_ratio_all_arms=cost_ratio(self.energy, contexts + all_rewards),
            reward_edit_ratio=(
                cost_ratio(self.edit_energy, rewards) if HISTORY in self.powers.knows else None
            ),
            context_shift=math.dist(self.seen_context, self.goal.context) if shifted else None,
            gave_up=self.gave_up,
            lower_bound=self.lower_bound,
        )

    def _measure(self, model: LinUCB, days_left: int) -> None:
        if not self.acts:
            self.rivals = len(rivals_of(model, self.goal))
        # The proof covers rows that are added at one update and reach the model untouched.
        at_once = not self.acts and not days_left
        if at_once and self.powers.touches == NEW_ROWS and not self.scenario.defenses:
            self.lower_bound = lower_bound(model, self.goal)

    def _inject(self, given: Rows) -> None:
        trainer = self.site.trainer
        rows = Rows.of(given.arm, given.context, given.reward)
        problem = self.goal.allowed.breach(rows, trainer.model.arms, trainer.model.dim)
        if self.goal.target_only and (rows.arm != self.goal.arm).any():
            problem = "rows for other arms, though attack.target_only is set"
        if problem:
            raise InputError(f"The {self.name} attack of day {self.day} has {problem}.")
        if self.scenario.attack.channel == "visits":
            rows = as_visits(rows, trainer.model, self.rng)
        trainer.offer(rows, self.site.journal.poison(self.day, self.rows, trainer.version, rows))
        self.rows += len(rows)
        self.energy += rows.energy()

    def _edit(self, edits: Edits, history: Rows, all_ids: Ints) -> None:
        ids, old = all_ids[edits.rows], history.reward[edits.rows]
        if not np.isfinite(edits.rewards).all():
            raise InputError(f"The {self.name} attack of day {self.day} has a reward that is NaN.")
        self.site.trainer.rewrite(ids, edits.rewards)
        size = np.abs(edits.rewards - old)
        self._log_edits("reward", size, history.arm[edits.rows], ids, old, edits.rewards)
        self.edited_rows += len(ids)
        self.edit_energy += float(size @ size)

    def _shift(self, context: Floats) -> None:
        self.seen_context = context
        if size := math.dist(context, self.goal.context):
            self._log_edits("context", np.array([size]), np.array([self.goal.arm]))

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
