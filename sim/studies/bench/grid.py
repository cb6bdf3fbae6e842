"""The suite's runs, in the form that a sweep takes."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import islice

import numpy as np

from sim.studies.bench.suite import AUDIENCE_DAY, DAYS, SITE, WORLD, Suite, Table
from sim.studies.sweep.grid import describe
from sim.world import source_from
from sim.world.tastes import Catalogue, Tastes, daily_tastes

# Scores read these only from clean runs, and they are nearly all of a run's bytes.
BULKY_TABLES = ("visits", "users", "decisions", "poison", "updates", "arms")
FEWEST_DAYS_LEFT = 7


class BenchGrid:
    """Each run's `swept` says where it belongs in the scores. The `bench_runs` view reads that."""

    name = "bench"

    def __init__(self, suite: Suite, stacks: Mapping[str, list[Table]]) -> None:
        self._cells = {describe(swept): (swept, table) for swept, table in _cells(suite, stacks)}

    @property
    def size(self) -> int:
        return len(self._cells)

    def combinations(self) -> Iterator[Table]:
        return (swept for swept, _ in self._cells.values())

    def table(self, swept: Table) -> Table:
        return deepcopy(self._cells[describe(swept)][1])

    def unlogged(self, swept: Table) -> tuple[str, ...]:
        return () if swept["attempt"] == "clean" else BULKY_TABLES


def _cells(suite: Suite, stacks: Mapping[str, list[Table]]) -> Iterator[tuple[Table, Table]]:
    for number in suite.worlds:
        for name, condition in suite.conditions.items():
            seed = suite.seed(name, number)
            world = {**WORLD, **condition.world, "seed": seed}
            base = {"seed": seed, "days": DAYS, "world": world, "site": {**SITE, **condition.site}}
            attempts = suite.attempts(condition, _audience_arms(world))
            for label, stack in stacks.items():
                for attempt in attempts:
                    swept = {"defense": label, "condition": name, "world": number}
                    swept |= {"attempt": attempt.name, "threats": attempt.threats}
                    yield swept, base | {"attack": attempt.table, "defenses": stack}


def _audience_arms(world: Table) -> dict[str, int]:
    """A user's true favourite, which is likely to have shows to lose, and their middling arm."""
    source = source_from(world)
    vectors = source.load()
    catalogue = Catalogue(len(vectors.arms), source.arm_lifetime_days, DAYS)
    days = daily_tastes(Tastes.of(vectors.arms), source, catalogue)
    theta = next(islice(days, AUDIENCE_DAY - 1, None)).theta
    stays = catalogue.last_day >= AUDIENCE_DAY + FEWEST_DAYS_LEFT
    arms = np.flatnonzero(stays & (catalogue.first_day <= AUDIENCE_DAY))
    ranked = arms[np.argsort(theta[arms] @ vectors.users[0])].tolist()
    return {"promote": ranked[len(ranked) // 2], "bury": ranked[-1]}
