"""Following an alarm to the rest of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.evidence import ANY_SHARE, Evidence, weigh
from sim.studies.audit.scan.groups import LEAST_ROWS, pairs
from sim.studies.audit.scan.outcomes import Outcome

# The evidence that more rows need to join an alarm: on its arm in its period, and elsewhere.
JOIN_NEAR, JOIN_FAR = 1.0, 3.5
MOST_EXAMPLES = 64
FIRST_ROWS = 2000
ONE_ARM = 0.8


class Vicinity(NamedTuple):
    rows: Ints
    threshold: float
    one_period: bool = True


def main_arm(arms: Ints) -> int | None:
    """The arm that nearly all of these rows are on, if there is one."""
    counts = np.bincount(arms)
    return int(counts.argmax()) if counts.max() >= ONE_ARM * len(arms) else None


@dataclass(frozen=True)
class Accomplices:
    arms: Ints
    period_of: Ints
    periods: Sequence[Ints]
    contexts: ContextProfile
    shortfalls: Floats

    def scopes(self, found: Ints) -> Iterator[Vicinity]:
        """Where to look for more of the found rows, from the narrowest place on."""
        numbers, sizes = np.unique(self.period_of[found], return_counts=True)
        busy = numbers[sizes >= LEAST_ROWS]
        if (arm := main_arm(self.arms[found])) is not None:
            on_arm = np.flatnonzero(self.arms == arm)
            yield from (Vicinity(on_arm[self.period_of[on_arm] == n], JOIN_NEAR) for n in busy)
            beside = np.setdiff1d([busy - 1, busy + 1], busy)
            yield from (Vicinity(on_arm[self.period_of[on_arm] == n], JOIN_FAR) for n in beside)
            yield Vicinity(on_arm, JOIN_FAR, one_period=False)
            busy = numbers[sizes >= ONE_ARM * len(found)]
        yield from (Vicinity(self.periods[number], JOIN_FAR) for number in busy)

    def best(self, scope: Vicinity, found: Ints, outcome: Outcome) -> Evidence:
        """The rows of the scope with the most evidence."""
        rows = scope.rows
        tried = [
            weigh(outcome, rows[np.argsort(rank, kind="stable")[:FIRST_ROWS]], ANY_SHARE[2:], True)
            for rank in self._rankings(rows, found)
        ]
        if scope.one_period:
            tried.append(weigh(outcome, rows, ANY_SHARE, False))
        return max(tried, key=lambda evidence: evidence.strength)

    def _rankings(self, rows: Ints, found: Ints) -> Iterator[Floats]:
        """Least first: contexts like the found ones, unusual ones, unserved rows, and copies."""
        contexts = self.contexts
        examples = found[np.unique(contexts.identity[found], return_index=True)[1]]
        yield -contexts.likeness(rows, examples[:: 1 + len(examples) // MOST_EXAMPLES])
        yield contexts.usualness[rows]
        yield -self.shortfalls[rows]
        keys = pairs(contexts.identity[rows], self.arms[rows])
        _, copy_of, copies = np.unique(keys, return_inverse=True, return_counts=True)
        # A regular's context is common elsewhere too.
        yield (copies * (1 - copies))[copy_of] / contexts.uses[contexts.identity[rows]]
