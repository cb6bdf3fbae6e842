"""Passing rows through the defenses in order, and remembering what they still need."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.core.errors import InputError
from sim.core.hooks import is_shipped
from sim.defenses.base import GATE, REFIT, Defense, Update
from sim.linucb import Rows
from sim.policies.base import SitePolicy
from sim.training.accounts import scrambled
from sim.training.ledger import Ledger, product
from sim.training.reseeding import reseed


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
        self.edited = np.empty(0, np.int64)
        self._held = self._entries(Rows.empty(dim), np.empty(0, np.int64), 0.0)
        # Decided rows pile up in parts, so that an update which revisits none copies none.
        self._decided: tuple[Ledger, ...] = ()
        self._last_revisit, self._rows_then, self._rows_since = -np.inf, 0, 0
        growths = [defense.revisit_growth for defense in defenses if defense.stage != GATE]
        self._revisit_growth = min(growths, default=None)

    @property
    def ledger(self) -> Ledger:
        """The rows that are held back and, if the stack keeps its history, the decided ones."""
        if len(self._decided) > 1:
            self._decided = (Ledger.join(self._decided),)
        return Ledger.join([*self._decided, self._held])

    @ledger.setter
    def ledger(self, ledger: Ledger) -> None:
        self._decided = ()
        self._file(ledger)

    def copy(self, rng: np.random.Generator | None = None) -> "Stack":
        """With `rng`, the copy knows none of the draws that this stack will make."""
        twin = copy.copy(self)  # ledgers are replaced, never changed, so they can be shared
        twin.defenses, twin.rng = copy.deepcopy(self.defenses), rng or copy.deepcopy(self.rng)
        if rng:
            reseed(twin.defenses, self.defenses, rng)
        return twin

    def held(self) -> Ints:
        """The ids of the rows that some defense has put off."""
        return self._held.ids

    def rewrite(self, ids: Ints, rewards: Floats) -> None:
        """Change the rewards of whichever of these rows are in the ledger."""
        ledger = self.ledger
        rows = ledger.rows
        _, here, there = np.intersect1d(ledger.ids, ids, True, return_indices=True)
        changed = rows.reward.copy()
        changed[here] = rewards[there]
        self.ledger = replace(ledger, rows=replace(rows, reward=changed))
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
        revisiting = self._revisit_due()
        ledger = Ledger.join([*(self._decided if revisiting else ()), self._held, new])
        before, factors = ledger.factors, ledger.factors.copy()
        is_new = np.arange(len(before)) >= len(ledger) - len(new)
        waiting = np.isnan(product(before))
        for position, stage in enumerate(self.stages):
            upstream = ledger.given * product(factors[:, :position])
            asked = upstream > 0
            if stage == GATE:
                asked &= np.isnan(factors[:, position])
            elif stage == REFIT:
                unseen = waiting | (ledger.offered > self._last_revisit)
                asked &= np.isin(ledger.rows.arm, ledger.rows.arm[asked & unseen])
            if from_log and self.defenses[position].judges_fresh_rows:
                factors[asked, position] = 1
            elif asked.any():
                shown = replace(ledger.rows[asked], weight=upstream[asked])
                age = time - ledger.offered[asked]
                factors[asked, position] = self._ask(
                    position, shown, Update(policy.model, time, age, self.rng, policy, revisiting)
                )

        weight, applied = ledger.given * product(factors), ledger.rows.weight
        counted = np.nan_to_num(weight)
        reset = np.union1d(self.edited, ledger.rows.arm[(applied > 0) & (counted != applied)])
        ledger = replace(ledger, rows=replace(ledger.rows, weight=counted), factors=factors)
        added = (counted > 0) & ((applied == 0) | np.isin(ledger.rows.arm, reset))

        final = [stage != REFIT for stage in self.stages]
        needed = ~(factors[:, final] == 0).any(axis=1) if self.keep_history else np.isnan(weight)
        if revisiting:
            self._decided, self._last_revisit = (), time
            self._rows_then, self._rows_since = len(ledger) - len(new), 0
        self._rows_since += len(new)
        self._file(ledger.where(needed))
        self.edited = self.edited[:0]
        decisions = self._decisions(ledger, before, is_new, weight)
        kept = int(((counted > 0) & waiting).sum())
        return Verdict(reset, ledger.rows[added], kept, decisions)

    def _revisit_due(self) -> bool:
        if len(self.edited):
            return True
        growth = self._revisit_growth
        return growth is not None and self._rows_since >= growth * self._rows_then

    def _file(self, ledger: Ledger) -> None:
        undecided = np.isnan(product(ledger.factors))
        self._held = ledger[undecided]
        if not undecided.all():
            self._decided = (*self._decided, ledger.where(~undecided))

    def _entries(self, rows: Rows, ids: Ints, time: float) -> Ledger:
        undecided = np.full((len(rows), len(self.defenses)), np.nan)
        accounts = np.where(rows.account == -1, -1, scrambled(rows.account, self._account_key))
        unapplied = replace(rows, weight=np.zeros(len(rows)), account=accounts)
        return Ledger(unapplied, ids, np.full(len(rows), time), rows.weight, undecided)

    def _ask(self, position: int, rows: Rows, update: Update) -> Floats:
        defense, size = self.defenses[position], len(rows)
        name, policy = type(defense).__name__, update.policy
        with nullcontext(policy) if is_shipped(defense) else policy.lent_to(name) as lent:
            update = replace(update, model=lent.model, policy=lent)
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
