"""The rows that a stack of defenses remembers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.linucb import Rows


@dataclass(frozen=True)
class Ledger:
    """Rows with their standing. `rows.weight` is what each counts for in the model now."""

    rows: Rows
    ids: Ints
    offered: Floats
    given: Floats
    """The weight that each row came with."""
    factors: Floats
    """Rows by defenses; NaN where a defense has yet to decide."""

    @classmethod
    def join(cls, parts: Sequence["Ledger"]) -> "Ledger":
        filled = [part for part in parts if len(part)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        return cls(
            Rows.join([part.rows for part in filled]),
            np.concatenate([part.ids for part in filled]),
            np.concatenate([part.offered for part in filled]),
            np.concatenate([part.given for part in filled]),
            np.concatenate([part.factors for part in filled]),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: Bools | Ints) -> "Ledger":
        columns = (self.offered, self.given, self.factors)
        return Ledger(self.rows[which], self.ids[which], *(column[which] for column in columns))

    def where(self, wanted: Bools) -> "Ledger":
        return self if wanted.all() else self[wanted]


def product(factors: Floats) -> Floats:
    """A row that one defense dropped weighs 0, whatever the others have yet to decide."""
    return np.where((factors == 0).any(axis=1), 0.0, factors.prod(axis=1))
