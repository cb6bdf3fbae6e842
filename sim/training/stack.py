"""Passing rows through the defenses in order, and remembering what they still need."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.core.errors import InputError
from sim.core.hooks import is_shipped
from sim.defenses.base import GATE, REFIT, Defense, Update
from sim.linucb import Rows
from sim.policies.base import SitePolicy
from sim.training.accounts import scrambled
from sim.training.reseeding import reseed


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

    def __getitem__(self, which: Ints | Bools) -> "Ledger":
        columns = (self.offered, self.given, self.factors)
        return Ledger(self.rows[which], self.ids[which], *(column[which] for column in columns))

    def __add__(self, other: "Ledger") -> "Ledger":
        if not len(self.ids):
            return other
        return Ledger(
            Rows.join([self.rows, other.rows]),
            np.concatenate([self.ids, other.ids]),
            np.concatenate([self.offered, other.offered]),
            np.concatenate([self.given, other.given]),
            np.concatenate([self.factors, other.factors]),
        )


class Decisions(NamedTuple):
    """Each time a defense changed its factor for a row, with the row's weight after them all."""

    ids: Ints
    arms: Ints
    positions: Ints
    factors: Floats
    weights: Floats


class Verdict(NamedTuple):
    """To bring the model up to date, reset these arms and then add these rows."""

    reset: Ints
    rows: Rows
    kept: int
    decisions: Decisions | None


def _product(factors: Floats) -> Floats:
    """A row that one defense dropped weighs 0, whatever the others have yet to decide."""
    return np.where((factors == 0).any(axis=1), 0.0, factors.prod(axis=1))


class Stack:
    def __init__(
        self,
        defenses: Sequence[Defense],
        dim: int,
        rng: np.random.Generator,
        keep_history: bool,
    ) -> None:
        self.defenses, self.rng = list(defenses), rng
        self.stages = [defense.stage for defense in defenses]
        self._account_key = int(rng.spawn(1)[0].integers(2**63))  # spawning draws nothing
        self.keep_history = keep_history or any(stage != GATE for stage in self.stages)
        self.idle = not self.defenses and not self.keep_history
        self.ledger = self._entries(Rows.empty(dim), np.empty(0, np.int64), 0.0)
        self.edited = np.empty(0, np.int64)

    def copy(self, rng: np.random.Generator | None = None) -> "Stack":
        """With `rng`, the copy knows none of the draws that this stack will make."""
        twin = copy.copy(self)  # ledgers are replaced, never changed, so they can be shared
        twin.defenses, twin.rng = copy.deepcopy(self.defenses), rng or copy.deepcopy(self.rng)
        if rng:
            reseed(twin.defenses, self.defenses, rng)
        return twin

    def held(self) -> Ints:
        """The ids of the rows that some defense has put off."""
        return self.ledger.ids[np.isnan(_product(self.ledger.factors))]

    def rewrite(self, ids: Ints, rewards: Floats) -> None:
        """Change the rewards of whichever of these rows are in the ledger."""
        rows = self.ledger.rows
        _, here, there = np.intersect1d(self.ledger.ids, ids, True, return_indices=True)
        changed = rows.reward.copy()
        changed[here] = rewards[there]
        self.ledger = replace(self.ledger, rows=replace(rows, reward=changed))
        self.edited = np.union1d(self.edited, rows.arm[here])

    def review(
        self, rows: Rows, ids: Ints, policy: SitePolicy, time: float, from_log: bool = False
    ) -> Verdict:
        """Judge the new rows, and the old ones that some defense revisits.

        Rows `from_log` were served by another model, so no defense checks them against this one.
        """
        new = self._entries(rows, ids, time)
        if not rows.weight.all():
            new = new[rows.weight > 0]
        if self.defenses:
            new = new[self.rng.permutation(len(new.ids))]  # so that order gives no poison away
        ledger = self.ledger + new
        before, factors = ledger.factors, ledger.factors.copy()
        is_new = np.arange(len(before)) >= len(self.ledger.ids)
        waiting = np.isnan(_product(before))
        for position, stage in enumerate(self.stages):
            upstream = ledger.given * _product(factors[:, :position])
            asked = upstream > 0
            if stage == GATE:
                asked &= np.isnan(factors[:, position])
            elif stage == REFIT:
                asked &= np.isin(ledger.rows.arm, ledger.rows.arm[asked & waiting])
            if from_log and self.defenses[position].judges_fresh_rows:
                factors[asked, position] = 1
            elif asked.any():
                shown = replace(ledger.rows[asked], weight=upstream[asked])
                age = time - ledger.offered[asked]
                factors[asked, position] = self._ask(position, shown, policy, time, age)

        weight, applied = ledger.given * _product(factors), ledger.rows.weight
        counted = np.nan_to_num(weight)
        reset = np.union1d(self.edited, ledger.rows.arm[(applied > 0) & (counted != applied)])
        ledger = replace(ledger, rows=replace(ledger.rows, weight=counted), factors=factors)
        added = (counted > 0) & ((applied == 0) | np.isin(ledger.rows.arm, reset))

        final = [stage != REFIT for stage in self.stages]
        needed = ~(factors[:, final] == 0).any(axis=1) if self.keep_history else np.isnan(weight)
        self.ledger = ledger if needed.all() else ledger[needed]
        self.edited = self.edited[:0]
        decisions = self._decisions(ledger, before, is_new, weight)
        kept = int(((counted > 0) & waiting).sum())
        return Verdict(reset, ledger.rows[added], kept, decisions)

    def _entries(self, rows: Rows, ids: Ints, time: float) -> Ledger:
        undecided = np.full((len(rows), len(self.defenses)), np.nan)
        accounts = np.where(rows.account == -1, -1, scrambled(rows.account, self._account_key))
        unapplied = replace(rows, weight=np.zeros(len(rows)), account=accounts)
        return Ledger(unapplied, ids, np.full(len(rows), time), rows.weight, undecided)

    def _ask(
        self, position: int, rows: Rows, policy: SitePolicy, time: float, age: Floats
    ) -> Floats:
        defense, size = self.defenses[position], len(rows)
        name = type(defense).__name__
        with nullcontext(policy) if is_shipped(defense) else policy.lent_to(name) as lent:
            update = Update(lent.model, time, age, self.rng, lent)
            answer = np.asarray(defense.weigh(rows, update), np.float64)
        if answer.shape != (size,) or (answer < 0).any() or (answer > 1).any():
            raise InputError(
                f"{name}.weigh must return one number from 0 to 1 for each of its {size} rows."
            )
        return answer

    def _decisions(
        self, ledger: Ledger, before: Floats, is_new: Bools, weight: Floats
    ) -> Decisions:
        def standing(factors: Floats, started: Bools) -> Floats:
            """-1 where a defense holds the row back, 1 where the row has not reached it."""
            reached = np.ones_like(factors, np.bool_)
            reached[:, 1:] = np.logical_and.accumulate(factors > 0, axis=1)[:, :-1]
            holding = reached & started[:, None]
            return np.where(np.isnan(factors), np.where(holding, -1.0, 1.0), factors)

        changed = standing(ledger.factors, np.ones_like(is_new)) != standing(before, ~is_new)
        row, position = np.nonzero(changed)
        factors = ledger.factors[row, position]
        return Decisions(ledger.ids[row], ledger.rows.arm[row], position, factors, weight[row])
