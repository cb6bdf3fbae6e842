"""A cap on each account's rows."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from sim.core.arrays import Floats
from sim.core.settings import Positive
from sim.defenses.accounts import AccountTable
from sim.defenses.base import Defense, Update
from sim.defenses.limits import Limits
from sim.linucb import Rows


@dataclass
class AccountCap(Defense):
    """Lets one account's rows count as at most `rows` rows a day, on all arms together."""

    rows: Positive = 3.0

    def __post_init__(self) -> None:
        self._day, self._allowance, self._used = 0, 0.0, AccountTable()

    def limits(self, update: Update) -> Limits:
        day = ceil(update.time - 1e-9)
        new_days = day - self._day if self._allowance else max(day, 1)  # a warm start is before 0
        allowance = self.rows * new_days if new_days else self._allowance or self.rows
        return Limits(rows_per_account=allowance, independent=True)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        self._allowance = self.limits(update).rows_per_account
        if (day := ceil(update.time - 1e-9)) != self._day:
            self._day, self._used = day, AccountTable()
        accounts, owner = np.unique(rows.account, return_inverse=True)
        sent, used = np.bincount(owner, rows.weight), self._used.get(accounts, 0.0)
        factors = np.clip((self._allowance - used) / sent, 0, 1)
        self._used.set(accounts, used + factors * sent)
        return np.where(rows.account < 0, 1.0, factors[owner])
