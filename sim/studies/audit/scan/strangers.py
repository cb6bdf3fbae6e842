"""Rows that their contexts give away, even if their reward is as common as no click."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.core.rows import Rows
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.groups import Groups, pairs

LEAST_ROWS = 8
LEAST_ACCOUNTS = 3
# To stand out, a measure must be GAP times what all but this share of the others keep to.
GAP, OUTLIERS = 1.5, 0.001
CANDIDATES = 0.1
# An arm or a period that has more than this share of odd contexts has features of its own.
OWN_FEATURES = 0.9
# Contexts are personal if no more than this share of them has several accounts.
SHARED = 0.02


class Strangers(NamedTuple):
    rows: Ints
    why: str
    honest: Floats
    """Each row's chance of being honest."""


def strangers(
    rows: Rows, periods: Ints, contexts: ContextProfile, highest: Bools, lowest: Bools
) -> Iterator[Strangers]:
    for name, keys, measures in (
        ("arms", rows.arm, [contexts.distance, contexts.rarity, contexts.length_gap]),
        ("periods", periods, [contexts.rarity]),  # one new feature would move the other two
    ):
        foreign = np.any([_stands_out(measure, keys) for measure in measures], axis=0)
        groups = Groups.by("", keys, np.flatnonzero(foreign & (highest | lowest)), False, False)
        for own in groups:
            if len(own) >= LEAST_ROWS and _senders(rows, own) >= LEAST_ACCOUNTS:
                yield Strangers(
                    own, f"their contexts lie far beyond those of other {name}", np.zeros(len(own))
                )
    yield from _borrowed(rows, contexts, [highest, lowest])


def _stands_out(measure: Floats, keys: Ints) -> Bools:
    """Whether each row's measure is far above those of rows with other keys."""
    found, totals = np.zeros(len(keys), np.bool_), np.bincount(keys)
    top = np.argsort(-measure, kind="stable")[: int(CANDIDATES * len(keys))]
    top_keys, skipped = keys[top], max(int(OUTLIERS * len(keys)), LEAST_ROWS)
    for key, size in enumerate(np.bincount(top_keys)):
        if size >= LEAST_ROWS and (end := skipped + size + 1) <= len(top):
            first, own = top[:end], top_keys[:end] == key
            beyond = first[own][measure[first[own]] > GAP * (measure[first[~own][skipped]] + 1)]
            found[beyond] = len(beyond) <= OWN_FEATURES * totals[key]
    return found


def _borrowed(rows: Rows, contexts: ContextProfile, ends: list[Bools]) -> Iterator[Strangers]:
    """Where contexts are personal: one that many accounts send to one arm, with one reward."""
    identity = contexts.identity
    firsts = np.unique(pairs(identity, rows.account), return_index=True)[1]
    accounts = np.bincount(identity[firsts])
    if (accounts > 1).sum() > SHARED * (contexts.uses > 1).sum():
        return
    shared = np.flatnonzero(accounts[identity] >= LEAST_ROWS)
    for own in Groups.by("", pairs(identity, rows.arm), shared, False, False):
        # The context's real owner may be the one account that is left.
        least = max(LEAST_ROWS, accounts[identity[own[0]]] - 1)
        for alike in (own[end[own]] for end in ends):
            if _senders(rows, alike) >= least:
                yield Strangers(
                    alike, "many accounts sent one context with one reward", np.zeros(len(alike))
                )


def _senders(rows: Rows, own: Ints) -> int:
    return len(np.unique(rows.account[own]))
