"""Testing every group of rows, and gathering the suspect ones into alarms."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.core.rows import Rows
from sim.studies.audit.scan.accomplices import Accomplices, main_arm
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.evidence import ALARM, Evidence, weigh
from sim.studies.audit.scan.group_kinds import (
    ONE_CONTEXT,
    fixed_groups,
    likeliest_rows,
    similar_contexts,
    unserved_groups,
)
from sim.studies.audit.scan.groups import Groups
from sim.studies.audit.scan.outcomes import Outcome, RewardModel
from sim.studies.audit.scan.spread import Spread
from sim.studies.audit.scan.strangers import Strangers, strangers

# The fewest outcomes for an alarm. Over many periods, one real regular may give a few.
LEAST_BURST, LEAST_LASTING = 5, 8
# A large group can have much evidence from a small error in its chances.
LEAST_EXCESS = 1.5
# A row of a group that raises an alarm is suspect if the chance that it is honest is below this.
DOUBT = 0.8
# Below this its weight is 0, since on a quiet arm even a part of a fake click counts for much.
SURE = 0.3
# Poison distorts the chances that it is judged by, so they are learnt again without it.
MOST_PASSES = 3


@dataclass
class Alarm:
    rows: Ints
    why: str
    last_period: int


class Lead(NamedTuple):
    """A group whose evidence is above its threshold."""

    strength: float
    threshold: float
    kind: Groups
    rows: Ints
    outcome: Outcome


class Search:
    """`periods` holds the rows of each update period, in order of time.

    `shortfalls` says, for the rows in a mask, how far their arms were from the model's choice.
    """

    def __init__(
        self, rows: Rows, periods: Sequence[Ints], shortfalls: Callable[[Bools], Floats]
    ) -> None:
        self._rows, self._periods = rows, periods
        self._period_of = np.empty(len(rows), np.int64)
        for number, own in enumerate(periods):
            self._period_of[own] = number
        self._contexts = ContextProfile(rows.context)
        self._rewards = RewardModel(rows, self._period_of, self._contexts)
        self._groups = fixed_groups(rows, self._period_of, self._contexts)
        outcomes = self._rewards.outcomes(np.ones(len(rows), np.bool_))
        gaps = shortfalls(likeliest_rows(self._groups[0], outcomes, len(rows)))
        self._groups += unserved_groups(rows, self._period_of, gaps)
        self._accomplices = Accomplices(rows.arm, self._period_of, periods, self._contexts, gaps)
        self._similar: dict[str, Groups] = {}
        self._weights = np.ones(len(rows))
        self._alarms: list[Alarm] = []

    def run(self) -> tuple[Floats, list[Alarm]]:
        """Each row's weight, which is below 1 if it is in an alarm, and the alarms in order."""
        for found in self._strangers():
            self._raise(self._mark(found.rows, found.honest), found.why)
        for _ in range(MOST_PASSES):
            trusted = self._weights == 1
            for outcome in self._rewards.outcomes(trusted):
                for alarm in self._alarms:
                    self._widen(alarm, outcome)
                leads = self._leads(outcome, self._is_open(slice(None), outcome))
                for lead in sorted(leads, key=lambda lead: -lead.strength):
                    self._follow(lead)
            if np.array_equal(trusted, self._weights == 1):
                break
        return self._weights, sorted(self._alarms, key=lambda alarm: alarm.last_period)

    def _strangers(self) -> Iterator[Strangers]:
        highest, lowest = self._rewards.highest, self._rewards.lowest
        yield from strangers(self._rows, self._period_of, self._contexts, highest, lowest)
        spread = Spread(self._rows.arm, self._period_of, self._contexts, highest, lowest)
        yield from spread.surges()
        yield from spread.sweeps()

    def _leads(self, outcome: Outcome, trusted: Bools) -> Iterator[Lead]:
        if outcome.name not in self._similar:
            similar = similar_contexts(self._periods, self._contexts, outcome.happened)
            self._similar[outcome.name] = similar
        kinds = [kind for kind in (*self._groups, self._similar[outcome.name]) if len(kind.starts)]
        dispersions = {k.name: k.dispersion(outcome, trusted) for k in kinds if not k.ranked}
        for kind in kinds:
            if outcome.lasting or not kind.lasting:
                # A ranked group gathers contexts, and so varies as much as they do.
                dispersion = dispersions.get(ONE_CONTEXT if kind.ranked else kind.name, 1.0)
                threshold = dispersion * (math.log(len(kind.starts)) + ALARM)
                strengths = kind.strengths(outcome, trusted)
                for group in np.flatnonzero(strengths > threshold).tolist():
                    yield Lead(strengths[group], threshold, kind, kind.members(group), outcome)

    def _follow(self, lead: Lead) -> None:
        kind, outcome = lead.kind, lead.outcome
        # A stronger lead may have taken its rows.
        rows = lead.rows[self._is_open(lead.rows, outcome)]
        evidence = weigh(outcome, rows, kind.shares, kind.ranked)
        rows = evidence.rows
        seen, expected = outcome.happened[rows].sum(), outcome.chance[rows].sum()
        least = LEAST_LASTING if kind.lasting else LEAST_BURST
        excess = seen >= max(least, min(LEAST_EXCESS * expected, 0.95 * len(rows)))
        if evidence.strength > lead.threshold and excess:
            why = (
                f"{seen:,} of {len(rows):,} rows {kind.name} have "
                f"{outcome.name}; the rest of the log explains {expected:,.1f}"
            )
            if alarm := self._raise(self._accept(evidence, outcome), why):
                self._widen(alarm, outcome)

    def _widen(self, alarm: Alarm, outcome: Outcome) -> None:
        if outcome.happened[alarm.rows].mean() < 0.25:
            return
        for scope in self._accomplices.scopes(alarm.rows):
            while len(rows := scope.rows[self._is_open(scope.rows, outcome)]):
                best = self._accomplices.best(scope._replace(rows=rows), alarm.rows, outcome)
                if best.strength < scope.threshold or not len(more := self._accept(best, outcome)):
                    break
                self._extend(alarm, more)

    def _raise(self, rows: Ints, why: str) -> Alarm | None:
        """Rows on the arm of an earlier alarm, or that end in its period, join that alarm."""
        if not len(rows):
            return None
        arm, last = main_arm(self._rows.arm[rows]), int(self._period_of[rows].max())
        for alarm in self._alarms:
            other = main_arm(self._rows.arm[alarm.rows])
            if alarm.last_period == last if None in (arm, other) else arm == other:
                self._extend(alarm, rows)
                return alarm
        self._alarms.append(Alarm(rows, why, last))
        return self._alarms[-1]

    def _extend(self, alarm: Alarm, rows: Ints) -> None:
        alarm.rows = np.concatenate([alarm.rows, rows])
        alarm.last_period = int(self._period_of[alarm.rows].max())

    def _is_open(self, rows: Ints | slice, outcome: Outcome) -> Bools:
        """Suspects without the outcome still count: with its clicks gone, any arm looks buried."""
        is_open: Bools = (self._weights[rows] == 1) | ~outcome.happened[rows]
        return is_open

    def _accept(self, evidence: Evidence, outcome: Outcome) -> Ints:
        honest = evidence.honest_chances(outcome)
        return self._mark(evidence.rows[honest < DOUBT], honest[honest < DOUBT])

    def _mark(self, rows: Ints, honest: Floats) -> Ints:
        """Returns those of the rows that become suspect."""
        new = self._weights[rows] == 1
        self._weights[rows[new]] = np.where(honest < SURE, 0.0, honest)[new]
        marked: Ints = rows[new]
        return marked
