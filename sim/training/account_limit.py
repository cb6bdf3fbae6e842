"""A limited number of fake accounts, each of which keeps one context for good."""

import copy
from dataclasses import replace

import numpy as np

from sim.core.arrays import Floats
from sim.core.rows import Rows


class AccountLimit:
    """One attack's accounts. `first` keeps their numbers apart from other attacks'."""

    def __init__(self, limit: int, first: int) -> None:
        self.limit, self._first = limit, first
        self._contexts: dict[int, bytes] = {}

    def copy(self) -> "AccountLimit":
        twin = copy.copy(self)
        twin._contexts = dict(self._contexts)
        return twin

    def assign(self, rows: Rows, open_all: bool) -> Rows | None:
        """The rows with an account each, or None if the accounts cannot send them.

        Rows that name no account are dealt out among those with their context. With `open_all`,
        the accounts that are left over share in that.
        """
        contexts, groups = np.unique(rows.context + 0.0, axis=0, return_inverse=True)
        keys, accounts = [context.tobytes() for context in contexts], rows.account.copy()
        for account, group in np.unique(np.c_[accounts, groups][accounts >= 0], axis=0).tolist():
            if self._contexts.setdefault(account, keys[group]) != keys[group]:
                return None
        unnamed = np.bincount(groups[accounts < 0], minlength=len(keys))
        if np.count_nonzero(unnamed) > self.limit:
            return None
        owners = {key: self._owners(key) for key, size in zip(keys, unnamed, strict=True) if size}
        spare = self.limit - len(self._contexts) - sum(not own for own in owners.values())
        if spare < 0:
            return None
        for group in np.flatnonzero(unnamed).tolist():
            own, size = owners[keys[group]], int(unnamed[group])
            extra = spare * size // int(unnamed.sum()) if open_all else 0
            for _ in range(min((not own) + extra, size - len(own))):
                own.append(max(self._contexts, default=-1) + 1)
                self._contexts[own[-1]] = keys[group]
            accounts[(groups == group) & (rows.account < 0)] = np.resize(own, size)
        return replace(rows, account=self._first + accounts)

    def affordable(self, wanted: Floats) -> Floats:
        """The contexts that accounts have, and as many of the `wanted` as accounts are left."""
        keys = dict.fromkeys(self._contexts.values())
        room = len(keys) + self.limit - len(self._contexts)
        keys |= dict.fromkeys((context + 0.0).tobytes() for context in wanted)
        return np.array([np.frombuffer(key) for key in list(keys)[:room]])

    def _owners(self, key: bytes) -> list[int]:
        return [account for account, own in self._contexts.items() if own == key]
