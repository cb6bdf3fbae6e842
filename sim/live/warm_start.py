"""Teaching a new site the rows of the log that its world was built from."""

import numpy as np

from sim.config.scenario import Scenario
from sim.core import limits
from sim.core.arrays import Floats
from sim.linucb import Rows
from sim.live.journal import FIRST_LOGGED_ID
from sim.live.memory import ROW_COPIES
from sim.training.periods import update_numbers
from sim.training.trainer import Trainer
from sim.world.rewards.base import Visitors
from sim.world.world import World

BLOCK_ROWS = 1 << 16


def warm_start(scenario: Scenario, world: World, trainer: Trainer) -> str:
    """Pass the rows through the defenses as the days before the run, and say what was kept."""
    vectors = world.vectors
    assert vectors.logged_arms is not None and vectors.logged_rewards is not None
    count = len(vectors.users)
    times = vectors.logged_times
    order = np.arange(count) if times is None else np.argsort(times, kind="stable")
    if times is not None and vectors.dated:
        days = times[order] - times.max()
    else:
        days = np.arange(1 - count, 1) / scenario.site.visits_per_day
    steps = (
        np.arange(count) // BLOCK_ROWS
        if trainer.stack.idle
        else update_numbers(days, scenario.site.period)
    )
    held = count if trainer.stack.keep_history else np.bincount(steps).max()
    limits.require_memory(ROW_COPIES * held * 8 * (world.dim + 8), "world.warm_start")

    kept, trainer.head_start = 0, int(-days[0]) + 1
    for places in np.split(np.arange(count), np.flatnonzero(np.diff(steps)) + 1):
        own = order[places]
        features = scenario.features.apply(vectors.users[own])
        arms, rewards = vectors.logged_arms[own], vectors.logged_rewards[own]
        rows = Rows(arms, features, rewards, np.ones(len(own)), world.accounts(own))
        trainer.offer(rows, FIRST_LOGGED_ID + own)
        kept += trainer.update(trainer.head_start + float(days[places[-1]]), from_log=True)[1].kept
    trainer.version = 0
    note = f"The site starts with the log's {count:,} rows"
    return f"{note}, of which the defenses let in {kept:,}." if scenario.defenses else f"{note}."


def logged_energies(world: World) -> Floats:
    """The size of the log's rows, which cost ratios count among the honest ones."""
    contexts, rewards = world.vectors.users, world.vectors.logged_rewards
    assert rewards is not None
    tastes, everywhere = next(world.tastes()), 0.0
    for users in np.array_split(np.arange(len(rewards)), 1 + len(rewards) // BLOCK_ROWS):
        everywhere += world.rewards.energy(Visitors(tastes, users, contexts[users])).sum()
    return np.array([np.vdot(contexts, contexts), rewards @ rewards, everywhere])
