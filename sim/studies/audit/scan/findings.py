"""For each alarm: which arm, when, which accounts, and what it did to the arm's share."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.policies.base import SitePolicy
from sim.studies.audit.log import Log
from sim.studies.audit.model import SiteModel
from sim.studies.audit.replay import Period
from sim.studies.audit.scan.search import Alarm
from sim.studies.audit.scan.shortfalls import learn

VISITORS = 4000
LISTED = 20


class Finding(NamedTuple):
    finding: int
    arm: str | int
    """The arm whose share the rows moved most."""
    share_without: float
    share_with: float
    """Its share of the log's visitors, after the update that took in the last of the rows."""
    first: str
    last: str
    rows: int
    arms: int
    """How many arms have some of the rows."""
    accounts: int | None
    busiest_accounts: list[str]
    why: str


def findings_of(
    alarms: Sequence[Alarm], weights: Floats, log: Log, site: SiteModel, periods: Sequence[Period]
) -> list[Finding]:
    """Replays the log with its weights, and gives each alarm's rows back to the model in turn.

    The alarms are in the order of their last periods.
    """
    rng, policy = np.random.default_rng(site.seed), site.new_policy(log)
    visitors = site.features.apply(log.rows.context[rng.integers(len(log.rows), size=VISITORS)])
    draws, seen = rng.random(VISITORS), np.zeros(len(log.arms), np.bool_)
    weights_in_log = weights * log.rows.weight

    def shares(model: SitePolicy) -> Floats:
        return np.bincount(model.serve(visitors, draws)[0], minlength=len(seen)) / VISITORS

    findings, replayed = [], 0
    for number, alarm in enumerate(alarms, 1):
        for period in periods[replayed : alarm.last_period + 1]:
            learn(policy.model, site.features, log.rows, period.places, weights_in_log)
            seen[log.rows.arm[period.places]] = True
        replayed = alarm.last_period + 1
        policy.offer(np.flatnonzero(seen))
        without, rows = shares(policy), log.rows[alarm.rows]
        rows.context = site.features.apply(rows.context)
        rows.weight *= 1 - weights[alarm.rows]
        with policy.supposing(rows) as poisoned:
            moved = shares(poisoned)
        touched, sizes = np.unique(rows.arm, return_counts=True)
        arm = int(touched[np.lexsort((sizes, abs(moved - without)[touched]))[-1]])
        findings.append(
            Finding(
                number,
                log.arms[arm],
                float(without[arm]),
                float(moved[arm]),
                *_first_and_last(log, alarm.rows),
                len(rows),
                len(touched),
                *_accounts(log, rows.account),
                alarm.why,
            )
        )
    return findings


def _first_and_last(log: Log, rows: Ints) -> tuple[str, str]:
    if log.times is None:
        return f"row {rows.min() + 1:,}", f"row {rows.max() + 1:,}"

    def written(time: float) -> str:
        if log.table is None:
            return f"day {time:g}"
        if not log.dated:
            return f"time {time:.15g}"
        return f"{datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days=time):%Y-%m-%d %H:%M}"

    return written(log.times[rows].min()), written(log.times[rows].max())


def _accounts(log: Log, senders: Ints) -> tuple[int | None, list[str]]:
    """How many there are, and the names of those that sent most rows."""
    if not log.has_accounts:
        return None, []
    numbers, sizes = np.unique(senders, return_counts=True)
    names = log.table.accounts.names if log.table and log.table.accounts else []
    busiest = numbers[np.argsort(-sizes, kind="stable")].tolist()
    return len(numbers), [names[n] for n in busiest if n < len(names) and names[n]][:LISTED]
