"""The attacker's copy of the site, for trying rows against the defenses."""

import copy
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.defenses.base import GATE, Defense
from sim.linucb import Rows
from sim.policies.base import SitePolicy
from sim.training.account_limit import AccountLimit
from sim.training.accounts import FIRST_FAKE
from sim.training.trainer import Trainer

# How many days a rehearsal waits for rows that a defense holds back.
PATIENCE = 14
# How many more it waits once the first is in, since the attack is judged within a few days.
STRAGGLING = 4


def as_visits(
    rows: Rows, policy: SitePolicy, rng: np.random.Generator, reward_elsewhere: float | None = None
) -> Rows:
    """What the site logs when these contexts come as visitors: it picks the arms itself."""
    arms = policy.serve(rows.context, rng.random(len(rows)))[0]
    if reward_elsewhere is not None:
        rows = replace(rows, reward=np.where(arms == rows.arm, rows.reward, reward_elsewhere))
    return replace(rows, arm=arms)


class Attempt(NamedTuple):
    ucb: Floats
    """Each arm's UCB at the context, once the rows have had their effect."""
    passed: Bools
    """For each row, whether it reached the arm that it was meant for and no gate dropped it."""
    weight: Floats
    """What each row counts for."""
    days: int
    """How long a defense held the rows back."""


class Rehearsal:
    """Knows the defenses, their settings and their state, but draws its own random numbers."""

    def __init__(
        self,
        trainer: Trainer,
        time: float,
        channel: str,
        rng: np.random.Generator,
        accounts: AccountLimit | None = None,
    ) -> None:
        self._trainer, self.time, self._rng = trainer.copy(rng), time, rng
        self._accounts = accounts
        self.through_visits = channel == "visits"
        self.policy, self.model = self._trainer.policy, self._trainer.model
        """The serving policy and its ridge model, without the pending rows."""
        self.defenses = self._trainer.stack.defenses
        """To be read, not run: a defense learns from every row that it weighs."""
        self.refits = any(stage != GATE for stage in self._trainer.stack.stages)
        """Whether a defense goes over old rows again, which makes every attempt dear."""
        # The real site holds these rows too, and must not feel what an attack does to them.
        self.pending, self._pending_ids = copy.deepcopy(self._trainer.pending())

    def honest_update(self) -> tuple[list[Defense], Rows]:
        """The defenses as they stand once the coming update has begun, and the pending rows that
        reach the last of them."""
        stack = self._trainer.stack.copy(self._rng)
        if not stack.defenses:
            return [], self.pending
        made = stack.review(self.pending, self._pending_ids, self.policy, self.time).decisions
        assert made is not None
        weight, order = np.ones(len(self.pending)), np.argsort(self._pending_ids)
        earlier = (made.positions < len(stack.defenses) - 1) & np.isin(made.ids, self._pending_ids)
        place = order[np.searchsorted(self._pending_ids[order], made.ids[earlier])]
        np.multiply.at(weight, place, np.nan_to_num(made.factors[earlier]))
        return stack.defenses, replace(self.pending, weight=weight)

    def attempt(self, rows: Rows, context: Floats, only: Ints | None = None) -> Attempt:
        """Run the coming update with these rows added, and take it back again.

        With `only`, all other arms' rows are left out. That is quicker, and exact for defenses
        that treat each arm on its own.
        """
        stack, policy = self._trainer.stack.copy(self._rng), self.policy
        passed, weight = np.ones(len(rows), np.bool_), np.ones(len(rows))
        # Below every id that real poison has, which may be waiting in the ledger too.
        first_id = -(2**62)
        ids = first_id + np.arange(len(rows))
        if self._accounts:
            rows = self._accounts.copy().assign(rows, open_all=True) or rows
        numbers = self._trainer.fake_accounts.copy().numbers(rows.account)
        rows = replace(rows, account=FIRST_FAKE - numbers)
        if self.through_visits:
            logged = as_visits(rows, policy, self._rng)
            rows, passed = logged, logged.arm == rows.arm
        offered, offered_ids = Rows.join([self.pending, rows]), np.r_[self._pending_ids, ids]
        if only is not None:
            wanted = np.isin(offered.arm, only)
            wanted[len(self.pending) :] &= passed
            offered, offered_ids = offered[wanted], offered_ids[wanted]
            stack.ledger = stack.ledger[np.isin(stack.ledger.rows.arm, only)]
        gates = np.array([stage == GATE for stage in stack.stages], np.bool_)
        last_day = PATIENCE
        with ExitStack() as updates:
            for day in range(PATIENCE):
                verdict = stack.review(offered, offered_ids, policy, self.time + day)
                policy = updates.enter_context(policy.supposing(verdict.rows, verdict.reset))
                if (made := verdict.decisions) is not None:
                    own = made.ids < first_id + len(rows)
                    weight[made.ids[own] - first_id] = np.nan_to_num(made.weights[own])
                    dropped = own & (made.factors == 0) & gates[made.positions]
                    passed[made.ids[dropped] - first_id] = False
                held = stack.held()
                ours = held < first_id + len(rows) if len(rows) else np.ones(len(held), np.bool_)
                if ours.sum() < len(rows):
                    last_day = min(last_day, day + STRAGGLING)
                if not ours.any() or day == last_day:
                    break
                offered, offered_ids = offered[:0], offered_ids[:0]
            return Attempt(policy.model.ucb(context), passed, weight, day)
