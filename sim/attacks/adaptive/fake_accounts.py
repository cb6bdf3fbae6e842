"""Accounts that the attacker opened ahead of time, so that they have an age and a record."""

from dataclasses import dataclass, replace

import numpy as np

from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

PROBES = 60


@dataclass(frozen=True)
class AgedAccounts:
    """By default there are none, and every row opens a new account."""

    count: int = 0
    rows_each: float = np.inf
    """The most rows that one of them sends in an update. New accounts send the rest."""
    first: int = 0
    """Keeps their numbers apart from those of other attacks on the site."""

    def sending(self, rows: Rows) -> Rows:
        if not self.count:
            return rows
        turn = np.arange(len(rows))
        aged = self.first + turn % self.count
        return replace(rows, account=np.where(turn < self.count * self.rows_each, aged, -1))


NEW_ACCOUNTS = AgedAccounts()


def rows_per_account(site: Rehearsal) -> tuple[float, float]:
    """How many rows one account can send in an update before they weigh less, and what a new
    account's row weighs as a share of a real visitor's."""
    # A real visit, sent again by a new account, differs from the original in its sender alone.
    rows, totals = site.pending[np.arange(min(PROBES, len(site.pending)))], []
    for account in (0, -1):
        with site.attempt(replace(rows, account=np.full(len(rows), account))) as trial:
            totals.append(trial.weight.sum())
    together, apart = totals
    most = np.inf if together >= 0.7 * apart else max(1, round(len(rows) * together / apart))
    return most, float((apart + 1e-12) / (trial.pending_weight[: len(rows)].sum() + 1e-12))
