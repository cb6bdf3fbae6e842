"""Each day's visitors and update times, which no attack or defense can change."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from sim.config.scenario import Scenario
from sim.core.arrays import Floats, Ints
from sim.core.jit import thread_count
from sim.core.streams import stream
from sim.linucb.best_reward import largest_products
from sim.live.clock import DAY, HOUR
from sim.world.world import Tastes, World

WORTH_A_THREAD = 20_000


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
    best: Floats
    """The best expected reward that each visitor could be given."""
    reward_energy: Floats
    """Each visitor's expected squared reward, summed over all arms."""
    updates: list[int]
    """The ticks at which the model is updated."""
    stops: list[tuple[int, int]]
    """Each tick at which something else happens, and how many of today's visits came by then."""

    @property
    def end(self) -> int:
        return self.number * DAY


def days(scenario: Scenario, world: World) -> Iterator[Day]:
    """Day 1, day 2 and so on without end: a dry run's fork may outlive the run."""
    upcoming = _days(scenario, world)
    if thread_count() == 1 or world.vectors.arms.size < WORTH_A_THREAD:
        yield from upcoming
    # Tomorrow is prepared on the core that today's single-threaded steps leave idle.
    with ThreadPoolExecutor(1) as pool:
        tomorrow = pool.submit(next, upcoming)
        while True:
            today, tomorrow = tomorrow.result(), pool.submit(next, upcoming)
            yield today


def _days(scenario: Scenario, world: World) -> Iterator[Day]:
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
        contexts = world.vectors.users[users]
        if world.ratings is None:
            best = largest_products(contexts, tastes.theta, tastes.singles)
        else:
            best = world.ratings[users].max(axis=1)
        yield Day(
            number=number,
            visits=first_visit + counter,
            ticks=ticks,
            users=users,
            contexts=contexts,
            luck=world.luck(noise, size),
            tie_draws=ties.random(size),
            ones=np.ones(size),
            tastes=tastes,
            best=best,
            reward_energy=world.reward_energy(tastes, users, contexts),
            updates=stops if number == scenario.days else updates,
            stops=list(zip(stops, np.searchsorted(ticks, stops, "right").tolist(), strict=True)),
        )
        first_visit += size
