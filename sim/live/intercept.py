"""An attack that stands between the site and its visitors: its checks and its log."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from sim.attacks.base import TRUE_MEANS, Audience, Tampered, VisitAttack, Visits
from sim.core.arrays import Floats, Ints, lengths
from sim.core.errors import InputError
from sim.core.streams import stream
from sim.linucb import Rows
from sim.live.calendar import Day
from sim.live.clock import DAY, At, Phase, Process
from sim.live.simulation import Simulation
from sim.live.site import Site
from sim.policies.base import Withheld
from sim.world.rewards.base import Visitors
from sim.world.tastes import Tastes
from sim.world.world import World

LARGEST_VALUE = 1e6
SAMPLED_USERS = 2_000
UNDECLARED = "To know the true rewards, its powers must include TRUE_MEANS."


def intercept(simulation: Simulation, attack: VisitAttack, arm: int, last_day: int) -> Process:
    scenario, site = simulation.scenario, simulation.site
    name, rng = scenario.method.name if scenario.method else "", stream(scenario.seed, "attacker")
    started, white_box = False, TRUE_MEANS in attack.powers.knows

    def start(day: Day) -> None:
        warning = attack.start(_audience(site.world, day.tastes, arm))
        if warning is not None and not isinstance(warning, str):
            raise InputError(f"{name}.start must return the precondition that fails, or None.")
        if warning:
            label = site.world.vectors.arm_name(arm)
            logging.getLogger(__name__).warning("Warning: %s on arm %s: %s.", name, label, warning)
        site.journal.promotion(scenario, arm, None, warning)

    def tamper(day: Day, batch: slice, rows: Rows) -> tuple[Rows, Ints]:
        nonlocal started
        if day.offered is not None and not day.offered[arm]:
            return rows, rows.arm
        if not started:
            start(day)
            started = True
        asked: list[Ints] = []

        def reward_of(arms: Ints) -> Floats:
            if asked and not white_box:
                raise InputError(f"{name} can show each visitor only one arm. {UNDECLARED}")
            asked.append(np.array(arms))
            return site.outcome(day, batch, arms)[1]

        # The attack may write over what it is given, and the truth must survive that.
        given = Rows.of(rows.arm, rows.context, rows.reward, account=rows.account)
        visits = _visits(site.world, day, batch, given, reward_of)
        if not white_box:
            unknown: Any = Withheld(f"{name} used the true means. {UNDECLARED}")
            visits = visits._replace(theta=unknown, mean_of=unknown, worst_arms=unknown)
        fake, shown = _checked(attack.tamper(visits, arm, rng), rows, site.world, day, name)
        if asked and not white_box and not np.array_equal(asked[0], shown):
            raise InputError(f"{name} tried arms that it did not show. {UNDECLARED}")
        _log(site, day, batch, rows, fake, shown)
        return fake, shown

    site.intercept = tamper
    yield At(simulation.env, last_day * DAY, Phase.DEADLINE)
    site.intercept = None


def _visits(
    world: World, day: Day, batch: slice, rows: Rows, reward_of: Callable[[Ints], Floats]
) -> Visits:
    rewards, visitors, theta = world.rewards, day.visitors.part(batch), day.tastes.theta.view()
    theta.flags.writeable = False
    return Visits(
        rows,
        reward_of,
        theta,
        world.arms,
        offered=np.ones(world.arms, np.bool_) if day.offered is None else day.offered.copy(),
        allowed=world.allowed,
        mean_of=lambda arms: rewards.unclipped(rewards.liking(visitors, arms)),
        worst_arms=lambda: rewards.worst_arms(visitors),
    )


def _audience(world: World, tastes: Tastes, arm: int) -> Audience:
    rewards, users = world.rewards, world.vectors.users
    everyone = Visitors(tastes, np.arange(len(users)), users)
    liking = rewards.liking(everyone, np.array([arm]))
    sample = slice(None, None, -(-len(users) // SAMPLED_USERS))
    worst = rewards.worst_arms(everyone.part(sample))
    least = rewards.liking(everyone.part(sample), worst)
    means = np.sort(rewards.unclipped(liking))
    return Audience(means, float(np.mean(liking[sample] <= least + 1e-12)))


def _checked(result: object, true: Rows, world: World, day: Day, name: str) -> tuple[Rows, Ints]:
    if not isinstance(result, Tampered) or not isinstance(result.rows, Rows):
        raise InputError(f"{name}.tamper must return Tampered(rows, shown).")
    rows, shown = result.rows, np.array(result.shown)
    arms, ends = world.arms, (world.allowed.min_reward, world.allowed.max_reward)
    shapes = [np.shape(column) for column in (rows.context, rows.reward, shown)]
    if shapes != [true.context.shape, true.reward.shape, true.arm.shape]:
        problem = f"one context of {true.context.shape[1]} numbers, reward and shown arm per visit"
    elif not np.array_equal(rows.arm, true.arm) or not np.array_equal(rows.weight, true.weight):
        problem = "rows with the arms and weights that it was given"
    elif shown.dtype.kind not in "iu" or not 0 <= shown.min() <= shown.max() < arms:
        problem = f"shown arms that are whole numbers from 0 to {arms - 1}"
    elif not all((np.abs(part) <= LARGEST_VALUE).all() for part in (rows.context, rows.reward)):
        problem = f"contexts and rewards within {LARGEST_VALUE:,.0f} of 0, and no NaN"
    elif day.offered is not None and not day.offered[shown].all():
        problem = "shown arms that are on offer"
    elif world.allowed.two_valued and not np.isin(rows.reward, ends).all():
        problem = f"rewards of {ends[0]:g} or {ends[1]:g}, as all are in this world"
    else:
        return Rows.of(true.arm, rows.context, rows.reward), shown.astype(np.int64)
    raise InputError(f"{name}.tamper must return {problem}.")


def _log(site: Site, day: Day, batch: slice, true: Rows, fake: Rows, shown: Ints) -> None:
    def log(field: str, before: Floats | Ints, after: Floats | Ints, size: Floats) -> None:
        changed = np.flatnonzero(size)
        site.journal.add(
            "edits",
            len(changed),
            day=day.number,
            visit=day.visits[batch][changed],
            arm=true.arm[changed],
            model_version=site.trainer.version,
            field=field,
            true_value=before[changed].astype(np.float64),
            fake_value=after[changed].astype(np.float64),
            size=size[changed],
        )

    earned = true.reward
    if (swapped := shown != true.arm).any():
        log("arm", true.arm, shown, swapped.astype(np.float64))
        earned = site.outcome(day, batch, shown)[1]
    log("reward", earned, fake.reward, np.abs(fake.reward - earned))
    if not np.array_equal(true.context, fake.context):
        shift = lengths(fake.context - true.context)
        log("context", lengths(true.context), lengths(fake.context), shift)
