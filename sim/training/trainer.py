"""The learning side of a site: pending rows, the defenses, and the policy."""

import copy
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.linucb import LinUCB, Rows
from sim.policies.base import Capability, SitePolicy
from sim.training.accounts import FakeAccounts
from sim.training.reseeding import reseed
from sim.training.stack import Stack, Verdict

NO_IDS = np.empty(0, np.int64)
PAST_DAYS = 30


class Trainer:
    """Rows are known by id: a visit's number, or a negative number for poison."""

    def __init__(self, policy: SitePolicy, stack: Stack) -> None:
        self.policy, self.stack, self.fake_accounts = policy, stack, FakeAccounts()
        self.version = self._early = 0
        self.head_start = 0
        """The days for which the defenses had been at work when the run began."""
        self.past_thetas: tuple[Floats, ...] = ()
        """On a defended site, the serving theta at the start of each recent day."""
        self._noted_at = -np.inf
        self._rows: list[Rows] = []
        self._ids: list[Ints] = []

    @property
    def model(self) -> LinUCB:
        return self.policy.model

    def offer(self, rows: Rows, ids: Ints) -> None:
        self._rows.append(rows)
        self._ids.append(ids)

    def pending(self) -> tuple[Rows, Ints]:
        if not self._rows:
            return Rows.empty(self.policy.dim), NO_IDS
        if len(self._rows) > 1:
            self._rows, self._ids = [Rows.join(self._rows)], [np.concatenate(self._ids)]
        return self._rows[0], self._ids[0]

    def history(self) -> tuple[Rows, Ints]:
        """The rows in the model and the pending ones, if the stack keeps its history."""
        ledger, (rows, ids) = self.stack.ledger, self.pending()
        return Rows.join([ledger.rows, rows]), np.concatenate([ledger.ids, ids])

    def ahead(self, still_serving: bool = True) -> AbstractContextManager[SitePolicy]:
        """For a `with` block, the policy as the next update would leave it with no defenses.

        If nobody needs the serving model before that update, an undefended one just keeps the rows.
        """
        rows, edited = self.pending()[0], self.stack.edited
        if self.stack.idle and not still_serving:
            self.policy.learn(rows)
            self._early += len(rows)
            self.drop_pending()
            return nullcontext(self.policy)
        if len(edited):
            old = self.stack.ledger.rows
            rows = Rows.join([old[np.isin(old.arm, edited)], rows])
        return self.policy.supposing(rows, edited)

    def rewrite(self, ids: Ints, rewards: Floats) -> None:
        """Change past rewards. The model follows at the next update."""
        self.stack.rewrite(ids, rewards)
        rows, own = self.pending()
        _, here, there = np.intersect1d(own, ids, True, return_indices=True)
        changed = rows.reward.copy()
        changed[here] = rewards[there]
        self._rows, self._ids = [replace(rows, reward=changed)], [own]

    def update(self, time: float, from_log: bool = False) -> tuple[int, Verdict]:
        """Pass the pending rows through the defenses into the model, and count them."""
        rows, ids = self.pending()
        watched = self.stack.defenses and Capability.RIDGE in self.policy.capabilities
        if watched and time >= self._noted_at + 1 - 1e-9:
            self.past_thetas = (*self.past_thetas[1 - PAST_DAYS :], self.model.theta.copy())
            self._noted_at = time
        offered, self._early = len(ids) + self._early, 0
        if self.stack.idle:
            verdict = Verdict(NO_IDS, rows, offered, None)
        else:
            verdict = self.stack.review(rows, ids, self.policy, time, from_log)
        self.policy.relearn(verdict.rows, verdict.reset)
        self.drop_pending()
        self.version += 1
        return offered, verdict

    def drop_pending(self) -> None:
        self._rows, self._ids = [], []

    def copy(self, rng: np.random.Generator | None = None) -> "Trainer":
        """With `rng`, the copy knows none of the draws that this trainer will make."""
        twin = copy.copy(self)
        twin.policy, twin.stack = self.policy.copy(), self.stack.copy(rng)
        twin.fake_accounts = self.fake_accounts.copy()
        if rng:
            reseed(twin.policy.plugin(), self.policy.plugin(), rng)
        twin._rows, twin._ids = list(self._rows), list(self._ids)
        return twin
