"""Rows that their contexts give away, even if their reward is as common as no click."""

from collections.abc import Iterator

import numpy as np

from sim.core.arrays import Bools, Ints
from sim.core.rows import Rows
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.groups import Groups, pairs

LEAST_STRANGERS = 8
LEAST_ACCOUNTS = 3
# A context is foreign at this many times the measure that all but OUTLIERS of the others keep to.
GAP = 1.5
OUTLIERS = 0.001
CANDIDATES = 0.1
# Contexts are personal if no more than this share of them has several accounts.
SHARED = 0.02


def foreign_contexts(rows: Rows, contexts: ContextProfile, extreme: Bools) -> Iterator[Ints]:
    """For each arm, its rows with extreme rewards in contexts far beyond those of other arms."""
    foreign = np.zeros(len(rows), np.bool_)
    for measure in contexts.measures:
        top = np.argsort(-measure, kind="stable")[: int(CANDIDATES * len(rows))]
        arms, skipped = rows.arm[top], max(int(OUTLIERS * len(rows)), LEAST_STRANGERS)
        for arm, size in enumerate(np.bincount(arms)):
            if size >= LEAST_STRANGERS and skipped + size < len(top):
                first = top[: skipped + size + 1]
                own = rows.arm[first] == arm
                bar = GAP * (measure[first[~own][skipped]] + 1)
                foreign[first[own & (measure[first] > bar)]] = True
    found = np.flatnonzero(foreign & extreme)
    for _, own in rows[found].by_arm():
        accounts = len(np.unique(rows.account[found[own]]))
        if len(own) >= LEAST_STRANGERS and accounts >= LEAST_ACCOUNTS:
            yield found[own]


def borrowed_contexts(rows: Rows, contexts: ContextProfile, ends: list[Bools]) -> Iterator[Ints]:
    """Where contexts are personal: one that many accounts send to one arm, with one reward."""
    identity = contexts.identity
    firsts = np.unique(pairs(identity, rows.account), return_index=True)[1]
    accounts = np.bincount(identity[firsts])
    if (accounts > 1).sum() > SHARED * (contexts.uses > 1).sum():
        return
    shared = np.flatnonzero(accounts[identity] >= LEAST_STRANGERS)
    groups = Groups.by("", pairs(identity, rows.arm), shared, False, True)
    for own in map(groups.members, range(len(groups.starts))):
        own = max((own[end[own]] for end in ends), key=len)
        senders = len(np.unique(rows.account[own]))
        if senders >= LEAST_STRANGERS and senders >= accounts[identity[own[0]]] - 1:
            yield own
