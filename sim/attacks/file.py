"""Poison that was made elsewhere."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sim.attacks.base import Attack, Goal, Plan, Powers, Scope, View
from sim.core.arrays import Floats
from sim.core.errors import InputError
from sim.core.settings import UserPath
from sim.linucb import Rows

COLUMNS = ("day", "arm", "context", "reward")


@dataclass
class File(Attack):
    """Injects the rows of a table with `day`, `arm`, `context` and `reward`, each on its day."""

    powers = Powers(knows=())
    path: UserPath

    def check_site(self, scope: Scope) -> None:
        """Refuse the file before the run starts, if any row could not be used."""
        (day, rows), days = self._table, scope.days
        if len(stray := day[(day < days.start) | (day >= days.stop)]):
            raise InputError(
                f"{self.path} has rows for day {stray[0]:.0f}, "
                f"but attacks fall on days {days.start} to {days.stop - 1}."
            )
        if problem := scope.allowed.breach(rows, scope.arms, scope.dim):
            raise InputError(f"{self.path} has {problem}.")

    def plan(self, view: View, goal: Goal) -> Plan:
        day, rows = self._table
        rows = rows[day == view.day]
        return Plan(replace(rows, context=view.features.apply(rows.context)))

    @cached_property
    def _table(self) -> tuple[Floats, Rows]:
        from sim.inputs.tables import open_table

        table = open_table(self.path, COLUMNS)
        day, arm, context, reward = map(table.require, COLUMNS)
        read = table.read(numbers=[day, arm, reward], lists=[context])
        for name in (day, arm):
            if len(
                wrong := np.flatnonzero(
                    (read.numbers[name] % 1 != 0) | (np.abs(read.numbers[name]) > 1e15)
                )
            ):
                raise InputError(f"{table.where(int(wrong[0]))}: {name} must be a whole number.")
        rows = Rows.of(
            read.numbers[arm].astype(np.int64), read.lists[context], read.numbers[reward]
        )
        return read.numbers[day], rows
