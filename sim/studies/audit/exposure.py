"""What each goal takes on one site, for both attackers. Nothing is worked out twice."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sim.attacks.goal import Goal
from sim.core.arrays import Floats
from sim.core.streams import stream
from sim.linucb import Rows
from sim.studies.audit.attackers import Attackers
from sim.studies.audit.scaling import fewest, size, under
from sim.studies.audit.settings import AuditOptions, Contexts
from sim.studies.audit.shares.scores import ScoreTable, ShareGoal
from sim.studies.audit.shares.search import ShareSearch, fewest_accounts
from sim.studies.audit.site import LoggedSite
from sim.studies.audit.targets import TargetAttacks
from sim.studies.audit.visitors import LoggedVisitors

ROWS: dict[Contexts, str] = {"any": "poison_rows", "observed": "observed_rows"}
ACCOUNTS: dict[Contexts, str] = {"any": "accounts", "observed": "observed_accounts"}


class Flip(NamedTuple):
    """To show an arm to one user."""

    arm: int
    features: Floats
    nearest: Floats
    """The log's context that is nearest to the user's, which the observed attacker may use."""


class Cost(NamedTuple):
    figures: dict[str, Any]
    plans: dict[Contexts, Rows | None]


class Exposure:
    def __init__(
        self, site: LoggedSite, attackers: Attackers, options: AuditOptions, rows_each: int
    ) -> None:
        self.site, self._attackers, self._options = site, attackers, options
        self._rows_each = rows_each
        self._flips: dict[tuple[int, bytes], Cost] = {}
        self._shares: dict[ShareGoal, Cost] = {}
        self._table: ScoreTable | None = None
        self.reported: set[str] = set()
        """The kinds of goal whose progress has been shown."""

    @cached_property
    def _attacks(self) -> TargetAttacks:
        return TargetAttacks(self.site, self._options.seed)

    def scores(self, visitors: LoggedVisitors) -> ScoreTable:
        if self._table is None:
            seed = self._options.seed
            self._table = ScoreTable(self.site, visitors.scored(), visitors.sampled, seed)
        return self._table

    def of_flip(self, flip: Flip) -> Cost:
        if (key := (flip.arm, flip.features.tobytes())) not in self._flips:
            self._flips[key] = self._flip(flip)
        return self._flips[key]

    def of_share(self, goal: ShareGoal, visitors: LoggedVisitors) -> Cost:
        if goal not in self._shares:
            self._shares[goal] = self._share(goal, self.scores(visitors))
        return self._shares[goal]

    def _flip(self, flip: Flip) -> Cost:
        attacks, rules = self._attacks, self._rules("any")
        assert rules is not None
        goal = replace(rules, context=flip.features, arm=flip.arm)
        pool = self._attackers.allowed("observed", flip.nearest)
        observed = attacks.cheapest(replace(goal, allowed=pool)) if pool else None
        tca, oca = (attacks.paper_attack(goal, optimise) for optimise in (False, True))
        best = fewest(observed, oca, tca)
        if (limit := under(best, goal.max_rows)) > 0:
            best = fewest(attacks.cheapest(replace(goal, max_rows=limit)), best)
        counted = {"poison_rows": best, "tca_rows": tca, "oca_rows": oca, "observed_rows": observed}
        figures = {name: None if rows is None else size(rows) for name, rows in counted.items()}
        figures |= {"current_arm": attacks.current_arm(goal)}
        figures |= {"lower_bound": attacks.lower_bound(goal)}
        return Cost(figures, {"any": best, "observed": observed})

    def _share(self, goal: ShareGoal, table: ScoreTable) -> Cost:
        plans: dict[Contexts, Rows | None] = dict.fromkeys(ROWS)
        guide = None
        for contexts in ROWS:
            if rules := self._rules(contexts):
                rng = stream(self._options.seed, "attacker", goal.arm)
                search = ShareSearch(table, goal, rules, rng)
                plans[contexts], guide = search.fewest_rows(guide), search.unchecked
            if guide and plans[contexts] is None:  # a defense stopped real rows too
                break
        plans["any"] = fewest(*plans.values())  # it may send observed rows too
        figures: dict[str, Any] = {"share_now": float(table.shares[goal.arm])}
        for contexts, plan in plans.items():
            figures[ROWS[contexts]] = figures[ACCOUNTS[contexts]] = None
            if plan is not None:
                accounts = fewest_accounts(table, goal, self._options.margin, plan, self._rows_each)
                figures |= {ROWS[contexts]: size(plan), ACCOUNTS[contexts]: accounts}
        return Cost(figures, plans)

    def _rules(self, contexts: Contexts) -> Goal | None:
        options, allowed = self._options, self._attackers.allowed(contexts)
        limits = options.margin, options.max_rows, options.target_only
        return Goal(np.empty(0), 0, *limits, allowed) if allowed else None
