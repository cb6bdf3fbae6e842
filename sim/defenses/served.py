"""A check that the site could have logged the row."""

from sim.core.arrays import Bools
from sim.defenses.base import Update
from sim.defenses.limits import Limits
from sim.linucb import Rows
from sim.linucb.decide import TIE


class Served:
    """Drops a row whose arm the serving model would not have shown in that context.

    It must come before `delay`, since a held row was served by an earlier model.
    """

    def limits(self, update: Update) -> Limits:
        return Limits(independent=True)

    def weigh(self, rows: Rows, update: Update) -> Bools:
        best = update.model.choose(rows.context)[1]
        return update.model.ucb(rows.context, rows.arm) >= best - 3 * TIE
