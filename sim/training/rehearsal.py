"""The attacker's copy of the site, for trying rows against the defenses."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import Bools, Floats, Ints
from sim.defenses.base import GATE
from sim.linucb import Rows
from sim.policies.base import SitePolicy
from sim.training.account_limit import AccountLimit
from sim.training.accounts import FIRST_FAKE, FakeAccounts
from sim.training.stack import Decisions
from sim.training.traffic import NO_TRAFFIC, SimulatedTraffic, Traffic
from sim.training.trainer import Trainer

# The most updates that an attempt waits for rows that a defense holds back.
MOST_UPDATES = 14
# It stops waiting once this share of them is in.
ARRIVED = 0.9
# Ids far from those of real visits and real poison, which may be waiting in the ledger too.
SIMULATED_ID, SENT_ID, TRIED_ID = 2**61, -(2**61), -(2**62)
ANY_ROWS = AllowedRows()


def as_visits(
    rows: Rows, policy: SitePolicy, rng: np.random.Generator, reward_elsewhere: float | None = None
) -> Rows:
    """What the site logs when these contexts come as visitors: it picks the arms itself."""
    arms = policy.serve(rows.context, rng.random(len(rows)))[0]
    if reward_elsewhere is not None:
        rows = replace(rows, reward=np.where(arms == rows.arm, rows.reward, reward_elsewhere))
    return replace(rows, arm=arms)


class Rehearsed(NamedTuple):
    policy: SitePolicy
    """The site's policy once the rows have had their effect."""
    passed: Bools
    """For each row, whether it reached the arm that it was meant for and no gate dropped it."""
    weight: Floats
    """What each row counts for."""
    pending_weight: Floats
    """The same for the pending rows, unless the attempt was on some arms only."""
    updates: int
    """More than 1 if a defense held the rows back."""


class Rehearsal:
    """Has copies of the defenses, with their state, but draws its own random numbers.

    It shows only what they do to rows, so a defense gains nothing by hiding how it works.
    """

    def __init__(
        self,
        trainer: Trainer,
        time: float,
        channel: str,
        rng: np.random.Generator,
        accounts: AccountLimit | None = None,
        traffic: Traffic = NO_TRAFFIC,
        allowed: AllowedRows = ANY_ROWS,
        horizon_days: float = np.inf,
    ) -> None:
        self._trainer, self._rng, self._accounts = trainer.copy(rng), rng, accounts
        self.time, self.through_visits = time, channel == "visits"
        self.defended = bool(trainer.stack.defenses)
        self.step_days = max(traffic.update_days, 1.0)
        """The days from one rehearsed update to the next: quicker ones are taken together."""
        self._most_updates = 1 + int(min(horizon_days / self.step_days, MOST_UPDATES))
        # The real site holds these rows too, and must not feel what an attack does to them.
        self.pending, self._pending_ids = copy.deepcopy(self._trainer.pending())
        self._traffic = SimulatedTraffic(traffic, self.policy, self.pending, allowed)
        self._steps = 0

    @property
    def policy(self) -> SitePolicy:
        """The serving policy, without the pending rows."""
        return self._trainer.policy

    @property
    def past_thetas(self) -> tuple[Floats, ...]:
        """What an attacker who has watched the site knows of its earlier models."""
        return self._trainer.past_thetas

    @contextmanager
    def attempt(self, rows: Rows, only: Ints | None = None) -> Iterator[Rehearsed]:
        """For a `with` block, the site after the coming update with these rows added.

        With `only`, all other arms' rows are left out. That is quicker, and exact for defenses
        that treat each arm on its own.
        """
        self._traffic.estimate()
        stack, policy = self._trainer.stack.copy(self._rng), self.policy
        tried = TRIED_ID + np.arange(len(rows))
        accounts = self._accounts and self._accounts.copy()
        logged = self._logged(rows, self._trainer.fake_accounts.copy(), accounts, last=True)
        passed, weight = logged.arm == rows.arm, np.ones(len(rows))
        pending_weight = np.ones(len(self.pending))
        offered, ids = Rows.join([self.pending, logged]), np.r_[self._pending_ids, tried]
        if only is not None:
            wanted = np.r_[np.ones(len(self.pending), np.bool_), passed]
            offered, ids = offered[wanted], ids[wanted]
            stack.ledger = stack.ledger[np.isin(stack.ledger.rows.arm, only)]
        gates = np.array([stage == GATE for stage in stack.stages], np.bool_)
        errors = None
        with ExitStack() as suppositions:
            for step in range(self._most_updates):
                if step:
                    errors = self._traffic.errors(self._rng) if errors is None else errors
                    offered, ids = self._honest(policy, self._steps + step, self._rng, errors)
                if only is not None:
                    wanted = np.isin(offered.arm, only)
                    offered, ids = offered[wanted], ids[wanted]
                verdict = stack.review(offered, ids, policy, self.time + step * self.step_days)
                policy = suppositions.enter_context(policy.supposing(verdict.rows, verdict.reset))
                if (made := verdict.decisions) is not None:
                    own = made.ids < TRIED_ID + len(rows)
                    weight[made.ids[own] - TRIED_ID] = np.nan_to_num(made.weights[own])
                    if only is None:
                        self._note_pending(made, pending_weight)
                    dropped = own & (made.factors == 0) & gates[made.positions]
                    passed[made.ids[dropped] - TRIED_ID] = False
                if (stack.held() < TRIED_ID + len(rows)).sum() <= (1 - ARRIVED) * len(rows):
                    break
            yield Rehearsed(policy, passed, weight, pending_weight, step + 1)

    def fork(self) -> "Rehearsal":
        """A rehearsal that can `advance`. This one stays as it is, and its model is the source of
        the simulated tastes."""
        twin = copy.copy(self)
        twin._trainer = self._trainer.copy(self._rng)
        twin._accounts = self._accounts and self._accounts.copy()
        return twin

    def advance(self, rows: Rows, seed: int) -> None:
        """Send these rows, and go on to the next update with simulated honest traffic.

        Forks that are given the same seed get the same visitors, and so compare closely.
        """
        trainer = self._trainer
        if len(rows) and self._accounts and not self._accounts.copy().assign(rows, open_all=False):
            kept = ANY_ROWS.observed(self._accounts.affordable(rows.context))
            rows = replace(rows, context=kept.nearest_contexts(rows.context))
        logged = self._logged(rows, trainer.fake_accounts, self._accounts, last=False)
        trainer.drop_pending()
        trainer.offer(self.pending, self._pending_ids)
        trainer.offer(logged, SENT_ID + (self._steps << 32) + np.arange(len(rows)))
        trainer.update(self.time)
        self.time, self._steps = self.time + self.step_days, self._steps + 1
        rng = np.random.default_rng([seed, self._steps])
        self.pending, self._pending_ids = self._honest(self.policy, self._steps, rng)

    def _note_pending(self, made: Decisions, weights: Floats) -> None:
        _, here, there = np.intersect1d(self._pending_ids, made.ids, return_indices=True)
        weights[here] = np.nan_to_num(made.weights[there])

    def _honest(
        self, policy: SitePolicy, step: int, rng: np.random.Generator, errors: Floats | None = None
    ) -> tuple[Rows, Ints]:
        rows = self._traffic.rows(policy, self.step_days, rng, errors)
        return rows, SIMULATED_ID + (step << 32) + np.arange(len(rows))

    def _logged(
        self, rows: Rows, accounts: FakeAccounts, limit: AccountLimit | None, last: bool
    ) -> Rows:
        if not len(rows):
            return rows
        if limit:
            rows = limit.assign(rows, open_all=last) or rows
        rows = replace(rows, account=FIRST_FAKE - accounts.numbers(rows.account))
        return as_visits(rows, self.policy, self._rng) if self.through_visits else rows
