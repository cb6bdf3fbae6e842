"""The attacker's processes: one attack falls due each evening, and is followed to its end."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np
import simpy

from sim.attacks.base import AnyAttack, Attack, AudienceAttack, VisitAttack
from sim.attacks.goal import WINNING_MARGIN, Goal
from sim.core.arrays import Floats
from sim.live.audience_campaign import audience_campaign
from sim.live.clock import DAY, At, Phase, Process
from sim.live.counterfactual import Counterfactual
from sim.live.execution import Execution, lands_at_once
from sim.live.intercept import intercept
from sim.live.reach import Reach
from sim.live.simulation import Simulation
from sim.live.site import Site
from sim.live.targets import Target, TargetSchedule
from sim.training.trainer import Trainer


class Attacker:
    def __init__(self, simulation: Simulation, attack: AnyAttack) -> None:
        self.simulation, self.attack, self.env = simulation, attack, simulation.env
        scenario = simulation.scenario
        self.settings = scenario.attack
        self.last_day = scenario.attack_days[-1]
        self.lead_days = attack.lead_days
        self.targets = TargetSchedule(self.settings, simulation.site.world, scenario.seed)
        self.snapshots: dict[int, Trainer] = {}

    def run(self) -> Process:
        simulation, settings = self.simulation, self.settings
        one_user = settings.goal == "target" and not isinstance(self.attack, VisitAttack)
        reach = None if one_user else Reach(simulation, self.targets.audience)
        for today in range(1, simulation.scenario.days + 1):
            if reach and today == settings.first_day:
                self._begin_on_audience(reach)
            yield At(self.env, today * DAY, Phase.ATTACK_DUE)
            self.targets.watch(simulation.today, simulation.site.served)
            if reach:
                reach.close_day(simulation.today)
            if settings.knowledge == "stale":
                self.env.process(self._take_snapshot(today))
            due = today + self.lead_days
            if one_user and settings.first_day <= due <= self.last_day:
                assert isinstance(self.attack, Attack)
                target = self.targets.of(due)
                if target:
                    self.env.process(self._campaign(self.attack, due, target))
            yield At(self.env, today * DAY, Phase.CLOSE_DAY)

    def _begin_on_audience(self, reach: Reach) -> None:
        simulation, attack, arm = self.simulation, self.attack, self.targets.promoted_arm()
        reach.begin(arm)
        if isinstance(attack, VisitAttack):
            self.env.process(intercept(simulation, attack, arm, self.last_day))
        else:
            assert isinstance(attack, AudienceAttack)
            users = self.targets.audience
            self.env.process(audience_campaign(simulation, attack, arm, users, self._known))

    def _campaign(self, attack: Attack, day: int, target: Target) -> Process:
        simulation, settings, env = self.simulation, self.settings, self.env
        site, features = simulation.site, simulation.scenario.features
        goal = Goal(
            features.apply(target.context),
            target.arm,
            settings.margin,
            settings.rows_per_target,
            settings.target_only,
            budget=settings.budget,
            accounts=settings.accounts,
        )
        if target.user is not None:
            site.journal.users(np.array([target.user]))
        if not self.lead_days and not settings.dry_run:
            site.watched[day] = goal
        simulation.undecided += 1
        yield simulation.before_update.next()
        site = simulation.fork() if settings.dry_run else site
        alone = simulation.undecided == 1 and lands_at_once(simulation.scenario, attack)
        without = None if settings.dry_run or alone else Counterfactual(site)
        execution = Execution(simulation.scenario, attack, site, day, target.user, goal, without)
        while True:
            today = int(env.now) // DAY
            execution.act(
                self._known(site, today), site.age(env.now), days_left=max(0, day - today)
            )
            if today >= day:
                break
            yield At(env, (today + 1) * DAY, Phase.ATTACK_DUE)
            yield simulation.before_update.next()
        execution.log()
        site.journal.targeted[goal.arm] = True
        site.watched[day] = replace(goal, context=execution.seen_context)
        deadline = At(env, int(env.now) + settings.horizon_days * DAY, Phase.DEADLINE)
        sent, landed, free = site.trainer.version, None, False
        if not execution.gave_up:
            # In a dry run the real site has no poison, so it shows whether doing nothing would win.
            idle = self._await_lead(simulation.site, goal.context, goal.arm, deadline)
            idle_win = env.process(idle) if settings.dry_run else None
            landed = yield from self._await_lead(site, execution.seen_context, goal.arm, deadline)
            if landed is not None and idle_win is None:
                free = without.has_led(goal, sent) if without else execution.led_already
        if without:
            without.close()
        site.open = site is simulation.site
        del site, execution  # a dry run's copy of the site need not stay in memory any longer
        if landed is not None and idle_win is not None:
            free = (yield idle_win) is not None
        outcome = {"success": landed is not None, "free": free, "landed_version": landed}
        simulation.site.journal.add("outcomes", day=day, **outcome)
        simulation.undecided -= 1

    def _await_lead(
        self, site: Site, context: Floats, arm: int, deadline: At
    ) -> Generator[simpy.Event, Any, int | None]:
        """The first version of the model at which the arm leads, or None by the deadline."""
        while True:
            yield self.simulation.after_update.next() | deadline
            if deadline.processed:
                return None
            if site.trainer.policy.lead(context, arm) >= WINNING_MARGIN:
                return site.trainer.version

    def _take_snapshot(self, today: int) -> Process:
        """Keep the model as the day closed, for as long as a stale attacker may look at it."""
        yield At(self.env, today * DAY, Phase.DEADLINE)
        age = self.settings.stale_days
        if self.settings.first_day - self.lead_days <= today + age <= self.simulation.scenario.days:
            self.snapshots[today] = self.simulation.site.trainer.copy()
            self.snapshots[today].drop_pending()
            self.snapshots.pop(today - age - 1, None)

    def _known(self, site: Site, today: int) -> Trainer:
        if self.settings.knowledge != "stale":
            return site.trainer
        snapshot = self.snapshots[today - self.settings.stale_days]
        snapshot.policy.offer(site.trainer.policy.offered)  # anyone can see what is on offer
        return snapshot
