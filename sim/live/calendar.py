"""Each day's visitors and update times, which no attack or defense can change."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sim.arrays import Floats, Ints
from sim.linucb.compiled import in_parts, thread_count
from sim.linucb.oracle import largest_products
from sim.live.clock import DAY, HOUR
from sim.scenario import Scenario
from sim.world.world import Tastes, World, stream


@dataclass(frozen=True)
class Day:
    number: int
    visits: Ints
    ticks: Ints
    users: Ints
    contexts: Floats
    luck: Floats
    tie_draws: Floats
    ones: Floats
    tastes: Tastes
    updates: list[int]
    """The ticks at which the model is updated."""
    stops: list[tuple[int, int]]
    """Each tick at which something else happens, and how many of today's visits came by then."""

    @property
    def end(self) -> int:
        return self.number * DAY


def days(scenario: Scenario, world: World) -> Iterator[Day]:
    """Day 1, day 2 and so on without end: a dry run's fork may outlive the run."""
    site, first_visit = scenario.site, 0
    arrivals, noise, ties = (stream(scenario.seed, name) for name in ("arrivals", "noise", "ties"))
    amount, unit = site.period
    for number, tastes in enumerate(world.tastes(), start=1):
        size = site.visits_per_day
        size = int(arrivals.poisson(size)) if site.traffic == "poisson" else size
        start, end, counter = (number - 1) * DAY, number * DAY, np.arange(size)
        ticks = start + 1 + np.sort(arrivals.integers(DAY - size, size=size)) + counter
        users = arrivals.integers(len(world.vectors.users), size=size)
        if unit == "visits":
            updates = ticks[(-first_visit - 1) % int(amount) :: int(amount)].tolist()
        else:
            period = round(amount * HOUR)
            updates = list(range((start // period + 1) * period, end + 1, period))
        stops = updates if updates[-1:] == [end] else [*updates, end]
        yield Day(
            number=number,
            visits=first_visit + counter,
            ticks=ticks,
            users=users,
            contexts=world.vectors.users[users],
            luck=world.luck(noise, size),
            tie_draws=ties.random(size),
            ones=np.ones(size),
            tastes=tastes,
            updates=stops if number == scenario.days else updates,
            stops=list(zip(stops, np.searchsorted(ticks, stops, "right").tolist(), strict=True)),
        )
        first_visit += size


class Oracle:
    """The best expected reward that each visitor could have been given."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._tastes: Tastes | None = None

    def best(self, day: Day) -> Floats:
        if self._world.ratings is not None:
            best: Floats = self._world.ratings[day.users].max(axis=1)
            return best
        theta = day.tastes.theta
        if self._tastes is not day.tastes:
            self._tastes, self._singles = day.tastes, theta.astype(np.float32)
        parts = np.array_split(day.contexts, thread_count() if theta.size > 20_000 else 1)
        found = in_parts(lambda i: largest_products(parts[i], theta, self._singles), len(parts))
        return np.concatenate(found)
