"""A weight that grows with an account's age and record."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sim.core.arrays import Floats
from sim.core.settings import Positive, Share
from sim.defenses.accounts import AccountTable
from sim.defenses.base import Defense, Update
from sim.defenses.limits import Limits
from sim.defenses.typical import Typical
from sim.linucb import Rows


@dataclass
class Reputation(Defense):
    """Lowers the weight of rows from accounts with a short record. A record grows for up to `days`,
    and the share `spared` of rows with the best records count in full.

    An account's standing is 1 plus its record: the weight that the defenses before this one left
    to its earlier rows. It is at most 1 more for each day of the account's age, up to `days`.
    """

    days: Positive = 30.0
    spared: Share = 0.5

    def __post_init__(self) -> None:
        self._opened, self._record = AccountTable(), AccountTable()
        self._usual = Typical(partial(np.quantile, q=1 - self.spared), blocks=5)

    def limits(self, update: Update) -> Limits:
        return Limits(independent=True)

    def weigh(self, rows: Rows, update: Update) -> Floats:
        accounts, owner = np.unique(rows.account, return_inverse=True)
        opened, record = self._opened.get(accounts, update.time), self._record.get(accounts, 0.0)
        standing = 1 + np.minimum(record, np.minimum(update.time - opened, self.days))[owner]
        usual = self._usual.value if np.isfinite(self._usual.value) else 1.0
        factors: Floats = np.minimum(standing / usual, 1)
        self._usual.learn(standing)
        self._opened.set(accounts, opened)
        self._record.set(accounts, record + np.bincount(owner, rows.weight))
        return factors
