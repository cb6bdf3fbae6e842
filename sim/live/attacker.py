"""The attacker's processes: one attack falls due each evening, and is followed to its end."""

from dataclasses import replace

import numpy as np

from sim.attacks.base import AnyAttack, Attack, AudienceAttack, VisitAttack
from sim.attacks.goal import WINNING_MARGIN, Goal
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
        if execution.gave_up:
            site.journal.add("outcomes", day=day, success=False, free=False)
        else:
            yield from self._await_outcome(execution)
        if without:
            without.close()
        site.open = site is simulation.site
        simulation.undecided -= 1

    def _await_outcome(self, execution: Execution) -> Process:
        env, site, goal, day = self.env, execution.site, execution.goal, execution.day
        deadline = At(env, int(env.now) + self.settings.horizon_days * DAY, Phase.DEADLINE)
        clean, sent, free = self.simulation.site, site.trainer.version, False
        while True:
            yield self.simulation.after_update.next() | deadline
            if deadline.processed:
                site.journal.add("outcomes", day=day, success=False, free=False)
                return
            if site is not clean:
                free = free or clean.trainer.policy.lead(goal.context, goal.arm) >= WINNING_MARGIN
            if site.trainer.policy.lead(execution.seen_context, goal.arm) >= WINNING_MARGIN:
                break
        if site is clean:
            without = execution.without
            free = without.has_led(goal, sent) if without else execution.led_already
        version = site.trainer.version
        site.journal.add("outcomes", day=day, success=True, free=free, landed_version=version)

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
