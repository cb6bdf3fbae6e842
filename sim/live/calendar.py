"""Each day's visitors and update times, which no attack or defense can change."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from sim.config.scenario import Scenario
from sim.core.arrays import Bools, Floats, Ints
from sim.core.jit import thread_count
from sim.core.streams import stream
from sim.linucb.best_reward import largest_products
from sim.live.clock import DAY, HOUR
from sim.world.rewards.base import Rewards, Visitors, dealt_arms
from sim.world.tastes import Tastes
from sim.world.world import World

WORTH_A_THREAD = 20_000
# The reward of a random arm is a mean over at most so many visitors, and pairs with an arm.
RANDOM_VISITORS, RANDOM_PAIRS = 1024, 2048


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
    offered: Bools | None
    """Which arms are on offer, or None where all always are."""
    best: Floats
    """The best expected reward that each visitor could be given."""
    random_reward: float | None
    """The mean expected reward of a random arm on offer, if anybody visits."""
    reward_energy: Floats
    """Each visitor's expected squared reward, summed over all arms."""
    updates: list[int]
    """The ticks at which the model is updated."""
    stops: list[tuple[int, int]]
    """Each tick at which something else happens, and how many of today's visits came by then."""

    @property
    def end(self) -> int:
        return self.number * DAY

    @property
    def visitors(self) -> Visitors:
        return Visitors(self.tastes, self.users, self.contexts)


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
    rewards, floor = world.rewards, stream(scenario.seed, "floor")
    amount, unit = site.period
    for number, tastes in enumerate(world.tastes(), start=1):
        size = site.visits_per_day
        size = int(arrivals.poisson(size)) if site.traffic == "poisson" else size
        start, end, counter = (number - 1) * DAY, number * DAY, np.arange(size)
        ticks = start + 1 + np.sort(arrivals.integers(DAY - size, size=size)) + counter
        users = world.draw_users(arrivals, size)
        if unit == "visits":
            updates = ticks[(-first_visit - 1) % int(amount) :: int(amount)].tolist()
        else:
            period = round(amount * HOUR)
            updates = list(range((start // period + 1) * period, end + 1, period))
        stops = updates if updates[-1:] == [end] else [*updates, end]
        contexts = world.vectors.users[users]
        visitors = Visitors(tastes, users, contexts)
        yield Day(
            number=number,
            visits=first_visit + counter,
            ticks=ticks,
            users=users,
            contexts=contexts,
            luck=rewards.luck(noise, size),
            tie_draws=ties.random(size),
            ones=np.ones(size),
            tastes=tastes,
            offered=world.offered(number),
            best=rewards.expected(rewards.best_liking(visitors, largest_products)),
            random_reward=_random_reward(rewards, visitors, floor) if size else None,
            reward_energy=rewards.energy(visitors),
            updates=stops if number == scenario.days else updates,
            stops=list(zip(stops, np.searchsorted(ticks, stops, "right").tolist(), strict=True)),
        )
        first_visit += size


def _random_reward(rewards: Rewards, visitors: Visitors, rng: np.random.Generator) -> float:
    sample = visitors.part(slice(RANDOM_VISITORS))
    size = len(sample.users)
    arms = dealt_arms(sample.tastes.on_offer, RANDOM_PAIRS // size, size, rng)
    return float(rewards.expected(rewards.liking(sample, arms)).mean())
