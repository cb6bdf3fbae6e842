"""Poison that was made elsewhere."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import Attack, AudienceAttack, Goal, Plan, Powers, Scope, View
from sim.core.arrays import Floats
from sim.core.errors import InputError
from sim.core.settings import UserPath
from sim.inputs.settings import Encoding, Names, TableSettings
from sim.linucb import Rows

COLUMNS = ("day", "arm", "context", "reward")


@dataclass
class File(Attack, AudienceAttack):
    """Injects the rows of a table with `day`, `arm`, `context` and `reward`, each on its day."""

    powers = Powers(knows=())
    needs_budget = False
    path: UserPath
    encoding: Encoding = "utf-8"
    columns: Names | None = None

    def check_site(self, scope: Scope) -> None:
        """Refuse the file before the run starts, if any row could not be used."""
        self._table = self._read(scope.arm_ids)
        (day, rows), days = self._table, scope.days
        if len(stray := day[(day < days.start) | (day >= days.stop)]):
            raise InputError(
                f"{self.path} has rows for day {stray[0]:.0f}, "
                f"but attacks fall on days {days.start} to {days.stop - 1}."
            )
        if problem := scope.allowed.breach(rows, scope.arms, scope.dim):
            raise InputError(f"{self.path} has {problem}.")
        if scope.budget is not None and len(rows) > scope.budget:
            raise InputError(f"{self.path} has {len(rows):,} rows, which is over attack.budget.")

    def plan(self, view: View, goal: Goal) -> Plan:
        return self._plan(view, range(view.day, view.day + 1))

    def plan_shows(self, view: View, goal: AudienceGoal) -> Plan:
        return self._plan(view, goal.due)

    def _plan(self, view: View, days: range) -> Plan:
        day, rows = self._table
        rows = rows[(day >= days.start) & (day < days.stop)]
        return Plan(replace(rows, context=view.features.apply(rows.context)))

    def _read(self, arm_ids: Sequence[str] | None) -> tuple[Floats, Rows]:
        from sim.inputs.ids import places_in_log
        from sim.inputs.tables import open_table

        settings = TableSettings(encoding=self.encoding, columns=self.columns)
        table = open_table(self.path, COLUMNS, settings, "attack.")
        day, arm, context, reward = map(table.require, COLUMNS)
        text, whole = ([arm], [day]) if arm_ids else ([], [day, arm])
        account = table.find("account")
        read = table.read([*text, account] if account else text, [*whole, reward], [context])
        for name in whole:
            values = read.numbers[name]
            for row in np.flatnonzero((values % 1 != 0) | (np.abs(values) > 1e15)):
                raise InputError(f"{table.where(int(row))}: {name} must be a whole number.")
        for note in table.skipped():
            logging.getLogger(__name__).warning("%s: %s", self.path, note)
        if arm_ids:
            arms = places_in_log(table, read.text[arm], arm_ids, "arm")
        else:
            arms = read.numbers[arm].astype(np.int64)
        accounts = read.text[account].codes if account else -1
        rows = Rows.of(arms, read.lists[context], read.numbers[reward], account=accounts)
        return read.numbers[day], rows
