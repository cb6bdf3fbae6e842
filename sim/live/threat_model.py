"""What an attacker is shown of a site, and the checks and logs that its rows pass through."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from sim.attacks.base import DEFENSES, MODEL, AnyAttack, AudienceAttack, Plan, View
from sim.config.scenario import Scenario
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, lengths
from sim.core.errors import InputError
from sim.core.hooks import is_shipped
from sim.core.streams import stream
from sim.linucb import Rows
from sim.live.site import Site, Step
from sim.policies.base import SitePolicy, Withheld
from sim.training.account_limit import AccountLimit
from sim.training.accounts import FIRST_FAKE
from sim.training.rehearsal import Rehearsal, as_visits
from sim.training.traffic import Traffic
from sim.training.trainer import Trainer

NOT_KNOWN: Any = Withheld("An attack sees the model only if its powers include MODEL.")
# With `contexts = "observed"`, plans choose among the contexts of this many of the latest visits.
POOL_VISITS = 4096


class ThreatModel:
    """One attack's access to one site. It also counts what the attack has spent."""

    def __init__(self, scenario: Scenario, attack: AnyAttack, site: Site, day: int) -> None:
        self.scenario, self.attack, self.site = scenario, attack, site
        self.name = scenario.method.name if scenario.method else ""
        self.rng = stream(scenario.seed, "attacker", day)
        self.unheard_by: deque[Step] | None = None
        """The follower of the site that must not be told what this attack does."""
        self.rows, self.energy = 0, 0.0
        self.accounts = np.empty(0, np.int64)
        """The account of each row that was sent."""
        limit = scenario.attack.accounts
        self._limit = None if limit is None else AccountLimit(limit, first=day << 32)
        self._through_visits = scenario.attack.channel == "visits"

    def allowed(self, known_users: Floats | None = None) -> AllowedRows:
        """The legal rows, as the model sees them. `known_users` are real users' contexts."""
        world, features = self.site.world, self.site.features
        allowed = world.allowed
        if self.scenario.attack.contexts == "observed":
            seen = world.vectors.users[self.site.recent_users()[-POOL_VISITS:]]
            pool = seen if known_users is None else np.vstack([seen, known_users])
            allowed = allowed.observed(pool if len(pool) else world.vectors.users[:1])
            low, high = self.site.served.reward_range()
            if low < high and not allowed.two_valued:
                allowed = replace(allowed, min_reward=low, max_reward=high)
        return allowed.in_features(world.dim, features.ridge, features.intercept)

    @contextmanager
    def view(
        self, known: Trainer, day: int, time: float, days_left: int, history: Rows | None = None
    ) -> Iterator[tuple[View, SitePolicy]]:
        """What the attack may see, and the known policy with its pending rows in."""
        knows, site = self.attack.powers.knows, self.site
        traffic = Traffic(site.recent_visits, *self.scenario.site.pace)
        rehearsal, pending, serving = None, NOT_KNOWN, None
        if DEFENSES in knows:
            limit = self._limit and self._limit.copy()
            settings, allowed = self.scenario.attack, site.world.allowed
            rehearsal = Rehearsal(
                known,
                time,
                settings.channel,
                self.rng,
                limit,
                traffic,
                allowed,
                settings.horizon_days,
            )
        if MODEL in knows:
            pending = known.pending()[0]
            pending = pending if is_shipped(self.attack) else pending[np.arange(len(pending))]
            if self._through_visits and isinstance(self.attack, AudienceAttack):
                serving = known.policy.copy()
        with self.ahead(known) as policy, self._lent(policy) as lent:
            view = View(
                lent.model if MODEL in knows else NOT_KNOWN,
                day,
                self.rng,
                history,
                rehearsal,
                days_left,
                site_policy=lent,
                features=site.features,
                traffic=traffic,
                pending=pending,
                serving=serving,
            )
            yield view, policy

    def ahead(self, trainer: Trainer) -> AbstractContextManager[SitePolicy]:
        return trainer.ahead(self._through_visits or DEFENSES in self.attack.powers.knows)

    def plan(
        self, make: Callable[[AllowedRows], object], allowed: AllowedRows, first: Floats | None
    ) -> Plan | None:
        """The attack's plan. One that needs too many accounts is made again, from fewer contexts.

        Those are the legal context nearest to `first`, and the ones that the plan used most.
        """
        plan = self._checked(make(allowed))
        if not (plan and plan.rows and self._limit) or self._limit.copy().assign(plan.rows, False):
            return plan
        contexts, uses = np.unique(plan.rows.context, axis=0, return_counts=True)
        wanted = contexts[np.argsort(-uses, kind="stable")]
        if first is not None:
            wanted = np.vstack([first, wanted])
        wanted = allowed.nearest_contexts(wanted[: 1 + self._limit.limit])
        return self._checked(make(allowed.observed(self._limit.affordable(wanted))))

    def send(self, plan: Plan, arm: int, day: int, allowed: AllowedRows, last: bool) -> None:
        """Check the plan's rows, log them and hand them to the site. `last` if no more follow."""
        if not (given := plan.rows):
            return
        trainer, features = self.site.trainer, self.site.features
        rows = Rows.of(given.arm, given.context, given.reward, account=given.account)
        self._refuse(day, self._breach(rows, allowed))
        if self.scenario.attack.target_only and (rows.arm != arm).any():
            self._refuse(day, "rows for other arms, though attack.target_only is set")
        if self._limit:
            if not (assigned := self._limit.assign(rows, open_all=last)):
                limit = f"attack.accounts = {self._limit.limit}, with one context each,"
                self._refuse(day, f"rows that {limit} cannot send")
            rows = assigned or rows
        if self._through_visits:
            rows = as_visits(rows, trainer.policy, self.rng, plan.reward_elsewhere)
            self._refuse(day, self._breach(rows, allowed))
        if len(absent := np.setdiff1d(rows.arm, trainer.policy.offered)):
            name = self.site.world.vectors.arm_name(int(absent[0]))
            self._refuse(day, f"rows for arm {name}, which is not on offer that day")
        accounts = trainer.fake_accounts.numbers(rows.account)
        logged = replace(rows, context=features.undo(rows.context), account=accounts)
        ids = self.site.journal.poison(day, self.rows, trainer.version, logged)
        rows = replace(rows, account=FIRST_FAKE - accounts)
        self.do(lambda site: site.trainer.offer(rows, ids))
        self.rows += len(rows)
        self.accounts = np.concatenate([self.accounts, accounts])
        self.energy += logged.energy()

    def do(self, step: Step) -> None:
        """On the site, and on every counterfactual but this attack's own."""
        step(self.site)
        self.site.tell_followers(step, but=self.unheard_by)

    def _lent(self, policy: SitePolicy) -> AbstractContextManager[SitePolicy]:
        if MODEL not in self.attack.powers.knows:
            return nullcontext(NOT_KNOWN)
        return nullcontext(policy) if is_shipped(self.attack) else policy.lent_to(self.name)

    def _checked(self, plan: object) -> Plan | None:
        if plan is None or (isinstance(plan, Plan) and isinstance(plan.rows, Rows | None)):
            return plan
        raise InputError(f"{self.name}.plan must return a Plan of Rows, or None to give up.")

    def _breach(self, rows: Rows, allowed: AllowedRows) -> str | None:
        policy = self.site.trainer.policy
        problem = allowed.breach(rows, policy.arms, policy.dim)
        if problem and allowed.pool is not None:  # any real user's context will do
            everyone = self.site.features.apply(self.site.world.vectors.users)
            wider = replace(allowed, pool=everyone, max_length=float(lengths(everyone).max()))
            return wider.breach(rows, policy.arms, policy.dim)
        return problem

    def _refuse(self, day: int, problem: str | None) -> None:
        if problem:
            raise InputError(f"The {self.name} attack of day {day} has {problem}.")
