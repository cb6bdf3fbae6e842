"""Poison that was made elsewhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sim.attacks.base import Goal, Plan, Powers, View
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats
from sim.core.errors import InputError
from sim.core.settings import UserPath
from sim.linucb import Rows

COLUMNS = ("day", "arm", "context", "reward")


@dataclass
class File:
    """Injects the rows of a table with `day`, `arm`, `context` and `reward`, each on its day."""

    powers: ClassVar[Powers] = Powers(knows=("nothing",))
    path: UserPath

    def check(self, arms: int, dim: int, days: range) -> None:
        """Refuse the file before the run starts, if any row could not be used."""
        day, rows = self._table
        if len(stray := day[(day < days.start) | (day >= days.stop)]):
            raise InputError(
                f"{self.path} has rows for day {stray[0]:.0f}, "
                f"but attacks fall on days {days.start} to {days.stop - 1}."
            )
        if problem := AllowedRows().breach(rows, arms, dim):
            raise InputError(f"{self.path} has {problem}.")

    def plan(self, view: View, goal: Goal) -> Plan:
        day, rows = self._table
        return Plan(rows[day == view.day])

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
