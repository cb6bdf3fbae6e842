"""What a defense remembers of each account."""

import numpy as np

from sim.core.arrays import Floats, Ints


class AccountTable:
    """One number for each account. Rows that name none (-1) are never remembered."""

    def __init__(self) -> None:
        self._values: dict[int, float] = {}

    def __deepcopy__(self, memo: object) -> "AccountTable":
        twin = AccountTable()
        twin._values = self._values.copy()  # a hundred times faster than copying each number
        return twin

    def get(self, accounts: Ints, default: float) -> Floats:
        return np.array([self._values.get(account, default) for account in accounts.tolist()])

    def set(self, accounts: Ints, values: Floats) -> None:
        self._values.update(zip(accounts.tolist(), values.tolist(), strict=True))
        self._values.pop(-1, None)
