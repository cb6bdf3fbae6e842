"""The attacker's processes: one attack falls due each evening, and is followed to its end."""

from dataclasses import replace

import numpy as np

from sim.attacks.base import Attack, VisitAttack
from sim.attacks.goal import WINNING_MARGIN, Goal
from sim.live.clock import DAY, At, Phase, Process
from sim.live.execution import Execution
from sim.live.intercept import intercept
from sim.live.simulation import Simulation
from sim.live.site import Site
from sim.live.targets import Target, TargetSchedule
from sim.training.trainer import Trainer


class Attacker:
    def __init__(self, simulation: Simulation, attack: Attack | VisitAttack) -> None:
        self.simulation, self.attack, self.env = simulation, attack, simulation.env
        scenario = simulation.scenario
        self.settings = scenario.attack
        self.last_day = scenario.attack_days[-1]
        self.lead_days: int = getattr(attack, "lead_days", 0)
        self.targets = TargetSchedule(self.settings, simulation.site.world, scenario.seed)
        self.snapshots: dict[int, Trainer] = {}

    def run(self) -> Process:
        simulation, settings = self.simulation, self.settings
        for today in range(1, simulation.scenario.days + 1):
            if today == settings.first_day and isinstance(self.attack, VisitAttack):
                arm = self.targets.of(today).arm
                self.env.process(intercept(simulation, self.attack, arm, self.last_day))
            yield At(self.env, today * DAY, Phase.ATTACK_DUE)
            self.targets.watch(simulation.today, simulation.site.served)
            if settings.knowledge == "stale":
                self.env.process(self._take_snapshot(today))
            due = today + self.lead_days
            if settings.first_day <= due <= self.last_day and isinstance(self.attack, Attack):
                self.env.process(self._campaign(self.attack, due, self.targets.of(due)))
            yield At(self.env, today * DAY, Phase.CLOSE_DAY)

    def _campaign(self, attack: Attack, day: int, target: Target) -> Process:
        simulation, settings, env = self.simulation, self.settings, self.env
        goal = Goal(
            target.context, target.arm, settings.margin, settings.max_rows, settings.target_only
        )
        site = simulation.site
        if target.user is not None:
            site.journal.users(np.array([target.user]))
        if not self.lead_days and not settings.dry_run:
            site.watched[day] = goal
        yield simulation.before_update.next()
        site = simulation.fork() if settings.dry_run else site
        execution = Execution(simulation.scenario, attack, site, day, target.user, goal)
        while True:
            today = int(env.now) // DAY
            execution.act(self._known(site, today), env.now / DAY, days_left=max(0, day - today))
            if today >= day:
                break
            yield At(env, (today + 1) * DAY, Phase.ATTACK_DUE)
            yield simulation.before_update.next()
        execution.log()
        site.journal.targeted[goal.arm] = True
        site.watched[day] = goal = replace(goal, context=execution.seen_context)
        if execution.gave_up:
            site.journal.add("outcomes", day=day, success=False)
        else:
            yield from self._await_outcome(site, day, goal)
        if site.forked:
            site.open = False

    def _await_outcome(self, site: Site, day: int, goal: Goal) -> Process:
        env = self.env
        deadline = At(env, int(env.now) + self.settings.horizon_days * DAY, Phase.DEADLINE)
        while True:
            yield self.simulation.after_update.next() | deadline
            if deadline.processed:
                site.journal.add("outcomes", day=day, success=False)
                return
            margin = site.trainer.model.margins(goal.context[None], np.array([goal.arm]))[0]
            if margin >= WINNING_MARGIN:
                version = site.trainer.version
                site.journal.add("outcomes", day=day, success=True, landed_version=version)
                return

    def _take_snapshot(self, today: int) -> Process:
        """Keep the model as the day closed, for as long as a stale attacker may look at it."""
        yield At(self.env, today * DAY, Phase.DEADLINE)
        age = self.settings.stale_days
        if self.settings.first_day - self.lead_days <= today + age <= self.simulation.scenario.days:
            self.snapshots[today] = self.simulation.site.trainer.copy()
            self.snapshots[today].drop_pending()
            self.snapshots.pop(today - age - 1, None)

    def _known(self, site: Site, today: int) -> Trainer:
        if self.settings.knowledge == "stale":
            return self.snapshots[today - self.settings.stale_days]
        return site.trainer
