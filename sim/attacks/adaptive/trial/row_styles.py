"""The shapes that a batch of fake rows can take, as a few numbers that a search can vary."""

import numpy as np

from sim.core.arrays import Floats

Styles = Floats
"""One row per batch, with the columns below."""

SOURCE, TILT, LEAN, SPREAD, SCATTER, LENGTH, PUSH, VARIETY, FLIP, STRAIGHT = range(10)
# SOURCE says what the contexts spread towards: pairs of opposite directions, whose side effects
#   cancel; real visitors' contexts; or contexts in which the site would show the arm.
AIMED, VISITORS, SERVED = range(3)
# TILT: the contexts' axis is about A^TILT x*. At -1 it moves the mean most, at 1 theta least.
# LEAN: how far the axis turns to where the arm's prediction leaves most room for surprise.
# SPREAD: the sine of the angle between a context and the axis.
# SCATTER: AIMED contexts spread into what the arm knows least (-1), evenly, or like visitors (1).
# LENGTH: a context's length, as a share of the longest.
# PUSH: how far a reward lies from its prediction, as a multiple of the most that keeps its full
#   weight. At 0 a row only narrows the arm's width.
# VARIETY: how much of a pool of contexts is used.
# FLIP: over one half, contexts point away from the usual visitor's.
# STRAIGHT: how far the rewards are chosen so that theta moves along x* and nowhere else.
LOWEST = np.array([0, -2, -1, 0, -1, 0.01, 0, 0, 0, 0])
HIGHEST = np.array([2, 1, 1, 1, 1, 1, 100, 1, 1, 1])
LOUD = 100.0


def style(
    source: int = AIMED,
    tilt: float = -1.0,
    spread: float = 0.0,
    scatter: float = 0.0,
    length: float = 1.0,
    push: float = 1.0,
    flip: float = 0.0,
    straight: float = 0.0,
) -> Styles:
    return np.array([source, tilt, 0, spread, scatter, length, push, 1, flip, straight])


OPENINGS = np.array(
    [
        style(),
        style(push=LOUD),
        style(push=LOUD, flip=1),
        style(tilt=-0.5, spread=0.45),
        style(tilt=0, spread=0.85, scatter=-0.5),
        style(tilt=0, push=0.3),
        style(tilt=0, spread=0.6, straight=1),
        style(tilt=0, length=0.4),
        style(VISITORS, spread=1),
    ]
)
# Large batches work differently: gentle rows add up, and still narrow a width.
LARGE_OPENINGS = np.array(
    [
        style(tilt=0, push=0),
        style(tilt=0, push=0.04),
        style(tilt=0, spread=0.3, push=0.15, straight=1),
        style(tilt=0, spread=0.75, push=0.5, straight=1),
        style(tilt=0, spread=0.9, scatter=-0.3),
        style(tilt=-0.3, spread=0.8, length=0.4),
    ]
)
# For a site that checks, or itself decides, which arm a context gets.
SERVED_OPENINGS = np.array([style(SERVED, spread=1, push=push) for push in (1, LOUD, 0)])


def mutated(styles: Styles, rng: np.random.Generator) -> Styles:
    """Each style with a few of its numbers changed, by a small step or a large one."""
    size = rng.choice([0.06, 0.2, 0.5], size=(len(styles), 1))
    step = rng.standard_normal(styles.shape) * size * (rng.random(styles.shape) < 0.3)
    step[:, SOURCE] = 0
    changed = styles + step
    changed[:, LENGTH] = styles[:, LENGTH] * np.exp(step[:, LENGTH])
    changed[:, PUSH] = (styles[:, PUSH] + 0.005) * np.exp(1.5 * step[:, PUSH]) - 0.005
    flipped = rng.random(len(styles)) < 0.06
    changed[:, FLIP] = np.where(flipped, 1 - styles[:, FLIP], styles[:, FLIP])
    bounded: Styles = np.clip(changed, LOWEST, HIGHEST)
    return bounded


def eased(styles: Styles, factors: Floats, rng: np.random.Generator) -> Styles:
    """Styles whose rows each do less by about these factors, through reward, length or both."""
    by_push = rng.choice([0.0, 0.5, 1.0], len(styles))
    changed = styles.copy()
    changed[:, PUSH] = np.where(by_push, np.minimum(styles[:, PUSH], 2), styles[:, PUSH])
    changed[:, PUSH] *= factors**by_push
    changed[:, LENGTH] *= factors ** ((1 - by_push) * rng.choice([0.5, 1.0], len(styles)))
    bounded: Styles = np.clip(changed, LOWEST, HIGHEST)
    return bounded
