"""The groups of rows that one attack could have sent. No row joins one for its own reward."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from sim.core.arrays import Bools, Floats, Ints, dots
from sim.core.rows import Rows
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.groups import LEAST_ROWS, Groups, pairs
from sim.studies.audit.scan.outcomes import COMMON, Outcome

ONE_CONTEXT = "with one context"
UNUSUAL_SHARE = 0.1
SEEDS = 16
# Scoring every arm for a row is slow, so only so many rows are checked against the model.
MOST_REPLAYED = 150_000
NEIGHBOURS = 200


def fixed_groups(rows: Rows, periods: Ints, contexts: ContextProfile) -> list[Groups]:
    """The first kind is that of one arm in one period."""
    everyone, identity = np.arange(len(rows)), contexts.identity
    unusual = np.flatnonzero(contexts.usualness <= UNUSUAL_SHARE)
    unusual = unusual[np.argsort(contexts.usualness[unusual], kind="stable")]
    kinds = [  # name, key, rows, ranked, lasting
        *((name, keys, everyone, False, False) for name, keys in _arm_spans(rows.arm, periods)),
        ("of one period", periods, everyone, False, False),
        (ONE_CONTEXT, identity, everyone, False, True),
        ("of one arm with one context", pairs(identity, rows.arm), everyone, False, True),
        ("of one account", rows.account, everyone, False, True),
        ("of one period with unusual contexts", periods, unusual, True, False),
        ("of one arm with unusual contexts", rows.arm, unusual, True, True),
        ("with unusual contexts", np.zeros_like(periods), unusual, True, True),
    ]
    return [Groups.by(*kind) for kind in kinds]


def likeliest_rows(kind: Groups, outcomes: Sequence[Outcome], count: int) -> Bools:
    """All rows of a small log, or else those of the groups with the most evidence."""
    chosen = np.full(count, count <= MOST_REPLAYED)
    if outcomes and len(kind.starts) and count > MOST_REPLAYED:
        strengths = np.max([kind.strengths(outcome, ~chosen) for outcome in outcomes], axis=0)
        of_rows = np.repeat(strengths, np.diff(kind.starts, append=len(kind.rows)))
        chosen[kind.rows[np.argsort(-of_rows, kind="stable")[:MOST_REPLAYED]]] = True
    return chosen


def unserved_groups(rows: Rows, periods: Ints, shortfalls: Floats) -> list[Groups]:
    unserved = np.argsort(-shortfalls, kind="stable")[: np.count_nonzero(shortfalls > 1e-9)]
    return [
        Groups.by(f"{name} that the model would not have shown", key, unserved, True, False)
        for name, key in chain(_arm_spans(rows.arm, periods), [("of one period", periods)])
    ]


def _arm_spans(arms: Ints, periods: Ints) -> Iterator[tuple[str, Ints]]:
    """The site's updates may fall within these periods, so that a burst lies in two of them."""
    yield "of one arm in one period", pairs(arms, periods)
    yield "of one arm in two periods", pairs(arms, periods // 2)
    yield "of one arm in two periods", pairs(arms, (periods + 1) // 2)


def similar_contexts(periods: Sequence[Ints], contexts: ContextProfile, happened: Bools) -> Groups:
    """In each period, the rows nearest to some of those with the outcome, without that row."""
    lists = [near for own in periods for near in _neighbours(own, contexts, happened)]
    sizes = np.array([len(near) for near in lists], np.int64)
    rows = np.concatenate([np.empty(0, np.int64), *lists])
    return Groups(
        "of one period with similar contexts", rows, np.cumsum(sizes) - sizes, ranked=True
    )


def _neighbours(own: Ints, contexts: ContextProfile, happened: Bools) -> Iterator[Ints]:
    seeds = np.flatnonzero(happened[own])
    if not LEAST_ROWS <= len(seeds) <= len(own) * COMMON:
        return
    seeds = seeds[np.argsort(contexts.usualness[own[seeds]], kind="stable")]
    seeds = np.union1d(seeds[:SEEDS], seeds[:: 1 + len(seeds) // (2 * SEEDS)])
    centres, count = contexts.scaled(own[seeds]), min(NEIGHBOURS, len(own) - 1)
    distances = np.empty((len(seeds), len(own)), np.float32)
    for part in contexts.chunks(len(own)):
        x = contexts.scaled(own[part])
        distances[:, part] = dots(x, x) - 2 * centres @ x.T
    for seed, distance in zip(seeds, distances, strict=True):
        distance[seed] = np.inf
        near = np.argpartition(distance, count - 1)[:count]
        yield own[near[np.argsort(distance[near], kind="stable")]]
