"""A check that the site could have logged the row."""

from typing import ClassVar

from sim.core.arrays import Bools
from sim.defenses.base import Defense, Update
from sim.defenses.limits import Limits
from sim.linucb import Rows
from sim.linucb.decide import TIE
from sim.policies.base import Capability


class Served(Defense):
    """Drops a row whose arm the serving model would not have shown in that context.

    It must come before `delay`, since a held row was served by an earlier model.
    """

    needs: ClassVar[Capability] = Capability.RIDGE | Capability.NO_LUCK
    judges_fresh_rows: ClassVar[bool] = True

    def limits(self, update: Update) -> Limits:
        return Limits(independent=True)

    def weigh(self, rows: Rows, update: Update) -> Bools:
        best = update.model.choose(rows.context)[1]
        return update.model.ucb(rows.context, rows.arm) >= best - 3 * TIE
