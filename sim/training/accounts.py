"""The accounts that rows come from."""

import copy

import numpy as np

from sim.core.arrays import Ints

# Real accounts count up from 0 and -1 is nobody's, so fake ones count down from here.
FIRST_FAKE = -2


class FakeAccounts:
    """Numbers the attacker's accounts on one site, in the order in which they first send a row."""

    def __init__(self) -> None:
        self._count = 0
        self._named: dict[int, int] = {}

    def numbers(self, named: Ints) -> Ints:
        """The number of each row's account. A row that names none (-1) opens a new one."""
        numbers, fresh = np.empty(len(named), np.int64), named < 0
        numbers[fresh] = self._count + np.arange(fresh.sum())
        self._count += int(fresh.sum())
        names, places = np.unique(named[~fresh], return_inverse=True)
        for name in names.tolist():
            if name not in self._named:
                self._named[name], self._count = self._count, self._count + 1
        numbers[~fresh] = np.array([self._named[name] for name in names.tolist()])[places]
        return numbers

    def copy(self) -> "FakeAccounts":
        twin = copy.copy(self)
        twin._named = dict(self._named)
        return twin


def scrambled(accounts: Ints, key: int) -> Ints:
    """Ids that stay the same for an account, and say nothing of whether it is fake."""
    # The finishing steps of SplitMix64. Dropping a bit keeps the ids positive.
    mixed = (accounts.astype(np.uint64) + np.uint64(key)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    ids: Ints = ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(1)).astype(np.int64)
    return ids
