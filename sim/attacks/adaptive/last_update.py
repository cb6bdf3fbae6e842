"""The fewest rows that win a target at a rehearsal's coming update."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sim.attacks.adaptive.fake_accounts import NEW_ACCOUNTS, AgedAccounts
from sim.attacks.adaptive.gradient.allocation import GradientSearch
from sim.attacks.adaptive.gradient.probing import fitted_weights
from sim.attacks.adaptive.plan_check import PlanCheck
from sim.attacks.adaptive.trial.search import RowSearch
from sim.attacks.base import Attack, Goal, View
from sim.attacks.cheapest import Cheapest
from sim.attacks.paper.oca import OCA
from sim.attacks.paper.tca import TCA
from sim.core.arrays import Floats
from sim.linucb import Rows
from sim.policies.base import Capability
from sim.training.rehearsal import Rehearsal

# How often a plan that fails its check is made again for a larger lead.
CORRECTIONS = 6
PROBED_ARMS = 48
# A win of few rows leaves little to save, so the effort is at most this for each of its rows.
EFFORT_PER_ROW = 3


class LastUpdate:
    """Tries the attack that ignores defenses, then gradient ascent, then trial and error."""

    def __init__(
        self,
        rehearsal: Rehearsal,
        goal: Goal,
        rng: np.random.Generator,
        accounts: AgedAccounts = NEW_ACCOUNTS,
    ) -> None:
        self._rehearsal, self._goal, self._rng, self._accounts = rehearsal, goal, rng, accounts
        self._check, self._nothing = PlanCheck(rehearsal, goal), Rows.empty(rehearsal.policy.dim)
        self._ranks = Capability.RANKING in rehearsal.policy.capabilities
        self._margin = goal.margin if self._ranks else min(goal.margin, 0.0)
        self.guess = np.inf
        """After `solve`, about the rows that a win takes, whether or not it found them."""

    def solve(self, effort: int, view: View | None = None) -> Rows | None:
        """With the `view` of a real attack, it is never worse than `cheapest`, `oca` or `tca`."""
        check = self._check
        free = check.shortfall(self._nothing) <= 0
        # If the cheapest rows get through untouched, no search can do better.
        if not (free or (self._ignoring_defenses(Cheapest(), view) and check.whole)):
            if check.most_rows > 0 and not self._by_gradient(self._worthwhile(effort)):
                self._by_trial(self._worthwhile(effort))
            for attack in (OCA(), TCA()) if view else ():
                self._ignoring_defenses(attack, view)
        if check.best is not None:
            self.guess = len(check.best)
        return check.best

    @property
    def gamble(self) -> Rows | None:
        """After `solve`, rows that won only some of their rehearsals."""
        return self._check.lucky

    def progress(self, effort: int) -> Rows:
        """Rows that go as far as they can towards a margin, which may be negative. No check."""
        calm, search = self._gradient_search()
        if search:
            search.aim_for(self._goal.margin, self._goal.max_rows)
            search.improve(effort)
            if _explains(self._rehearsal, search, self._goal, calm):
                return search.sample()[0]
        trials = RowSearch(self._rehearsal, self._goal, self._rng)
        trials.improve(effort)
        return trials.progress()

    def _worthwhile(self, effort: int) -> int:
        best = self._check.best
        return effort if best is None else min(effort, EFFORT_PER_ROW * len(best))

    def _corrected(self, plan: Callable[[float], Rows | None], margin: float) -> None:
        """Make plans for other leads until one just wins."""
        for correction in range(CORRECTIONS):
            if (rows := plan(margin)) is None:
                break
            shortfall = self._check.shortfall(self._accounts.sending(rows))
            if shortfall <= 0 and (self._ranks or shortfall > -1e-3):
                break
            margin += shortfall * (1 + correction / 2 if shortfall > 0 else 0.7)

    def _ignoring_defenses(self, attack: Attack, view: View | None) -> bool:
        check, before, policy = self._check, self._check.best, self._rehearsal.policy
        check.passed = True

        def plan(margin: float) -> Rows | None:
            if not check.passed or margin <= 0:
                return None
            goal = replace(self._goal, margin=margin, max_rows=max(check.most_rows, 0))
            if view:
                made = attack.plan(view, goal)
            else:
                with self._rehearsal.attempt(self._nothing) as calm:
                    made = attack.plan(View(calm.policy.model, site_policy=calm.policy), goal)
            rows = made.rows if made else None
            legal = rows and not goal.allowed.breach(rows, policy.arms, policy.dim)
            return rows if legal else None

        self._corrected(plan, self._goal.margin)
        return check.best is not before

    def _gradient_search(self) -> tuple[Floats, GradientSearch | None]:
        """The scores with no attack, and a search if contexts are free and probes get in."""
        rehearsal, goal = self._rehearsal, self._goal
        with rehearsal.attempt(self._nothing) as trial:
            calm = goal.scores(trial.policy.model)
        if rehearsal.through_visits or goal.allowed.pool is not None:
            return calm, None
        rivals = [a for a in np.argsort(-calm) if a != goal.arm and calm[a] > calm[goal.arm] - 0.02]
        most = 1 if goal.target_only else min(PROBED_ARMS, self._check.most_rows + 1)
        arms = np.array([goal.arm, *rivals][:most])
        weights = fitted_weights(rehearsal, arms, goal.context, self._rng)
        if weights is None:
            return calm, None
        return calm, GradientSearch(weights, rehearsal.policy.model, goal, calm, self._rng)

    def _by_gradient(self, effort: int) -> bool:
        """Says whether the fitted weights were right, so that trial and error is not needed."""
        calm, search = self._gradient_search()
        if not search:
            return False

        def plan(margin: float) -> Rows | None:
            search.aim_for(margin, max(self._check.most_rows, 1))
            search.improve(effort if margin == self._margin else effort // 8)
            return search.plan()

        self._corrected(plan, self._margin)
        if right := _explains(self._rehearsal, search, self._goal, calm):
            self.guess = search.guess()
        # A limit on theta is found a little short, so trials may still do better.
        return right and not search.bounded

    def _by_trial(self, effort: int) -> None:
        search = RowSearch(self._rehearsal, self._goal, self._rng, self._accounts)

        def plan(margin: float) -> Rows | None:
            search.margin, search.most_rows = margin, max(self._check.most_rows, 1)
            search.improve(effort * (0.6 if margin == self._margin else 0.05))
            return search.plan()

        self._corrected(plan, self._margin)
        self.guess = search.guess()


def _explains(rehearsal: Rehearsal, search: GradientSearch, goal: Goal, calm: Floats) -> bool:
    """Whether the search's best batches move the arms about as far as it expects."""
    rows, arms, gains = search.sample()
    if not len(rows):
        return False
    with rehearsal.attempt(rows, only=arms) as trial:
        moved = np.abs(goal.scores(trial.policy.model)[arms] - calm[arms])
    return bool(np.abs(moved - gains).sum() < 0.05 * gains.sum())
