"""How strongly a group's outcomes say that some of its rows are fake.

If a share f of the rows is fake and always has the outcome, a row has it with chance f + (1 - f) c,
where c is an honest row's chance. The evidence is the log of the likelihood ratio of that to f = 0.
For honest rows it ever reaches t with a chance of at most exp(-t), however long the group grows
(Ville's inequality). So a list of rows is one test, wherever it is cut.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.studies.audit.scan.outcomes import Outcome

# The evidence that an alarm needs, beyond the log of the number of groups of its kind.
ALARM = 6.0
ANY_SHARE = (0.01, 0.04, 0.15, 0.4, 0.75, 0.97)
# Real segments of visitors can click ten times as often for a day, so these shares must be higher.
MUCH_FAKE = ANY_SHARE[-3:]
MOSTLY_FAKE = ANY_SHARE[-2:]


class Evidence(NamedTuple):
    strength: float
    rows: Ints
    fake_share: float

    def honest_chances(self, outcome: Outcome) -> Floats:
        """For each row, the chance that it is honest."""
        honest = (1 - self.fake_share) * outcome.chance[self.rows]
        return np.where(outcome.happened[self.rows], honest / (honest + self.fake_share), 1.0)


def row_evidence(outcome: Outcome, rows: Ints, shares: Sequence[float]) -> Floats:
    """Fake shares by rows."""
    happened = np.flatnonzero(outcome.happened[rows])
    fake = np.array(shares)[:, None]
    terms = np.repeat(np.log1p(-fake), len(rows), axis=1)
    terms[:, happened] = np.log(1 - fake + fake / outcome.chance[rows[happened]])
    return terms


def weigh(outcome: Outcome, rows: Ints, shares: Sequence[float], ranked: bool) -> Evidence:
    """The evidence of all the rows, or if they are `ranked`, of the first so many."""
    if not len(rows):
        return Evidence(0.0, rows, shares[0])
    totals = np.cumsum(row_evidence(outcome, rows, shares), axis=1)
    last = int(totals.max(axis=0).argmax()) if ranked else len(rows) - 1
    best = int(totals[:, last].argmax())
    return Evidence(float(totals[best, last]), rows[: last + 1], shares[best])
