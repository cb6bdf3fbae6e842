"""The shapes that fake rows can take, as a few numbers per arm that a search can vary."""

import numpy as np

from sim.attacks.adaptive.contexts import POOL, aims, scattered, served_contexts, visitor_contexts
from sim.attacks.adaptive.leash_rows import Placer
from sim.attacks.base import Goal
from sim.core.arrays import Floats, Ints, dots, unit
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

Styles = Floats
"""One row per arm, with the columns below."""

SOURCE, TILT, SPREAD, LIKENESS, LENGTH, PUSH, VARIETY, HOME, SHARE = range(9)
# SOURCE: aimed at the target context, copied from real visitors, steered to where the arm wins,
# or placed on the end of a leash.
AIMED, VISITORS, STEERED, PLACED = 0.0, 1.0, 2.0, 3.0
# TILT: from A^-1 x* (-1), which moves the mean most, through x* (0), to A x* (1), which moves
#   theta least.
# SPREAD: the sine of the angle by which copies scatter. LIKENESS: how far they do so like visitors.
# PUSH: how far the reward lies from the prediction; 0 only shrinks the width.
# VARIETY: how much of a pool of contexts, or of a leash, is used.
# HOME and SHARE: how much honest drift placed rows undo, and how many of them do the pulling.
LOWEST = np.array([0, -1, 0, 0, 0.02, 0, 0, 0, 0])
HIGHEST = np.array([3, 1, 0.99, 1, 1, 2, 1, 1, 1])

OPENINGS = np.array(
    [
        [source, tilt, spread, 0.7, 1.0, push, 1.0, 0.5, 0.5]
        for source, tilt, spread, pushes in [
            (AIMED, -1.0, 0.0, (2, 0.3)),
            (AIMED, 0.0, 0.0, (2, 0.6, 0.28, 0.19, 0)),
            (AIMED, -0.6, 0.4, (2, 0.24)),
            (AIMED, 0.0, 0.4, (2, 0.24, 0.1)),
            (AIMED, 0.7, 0.4, (0.24,)),
            (AIMED, -0.6, 0.85, (0.24,)),
            (VISITORS, 0.0, 0.0, (2, 0.24)),
            (STEERED, 0.0, 0.0, (2, 0.24, 0)),
            (PLACED, 0.0, 0.0, (2, 0.24)),
        ]
        for push in pushes
    ]
)
# Large batches work differently from small ones, so a few are tried from the start.
LARGE_OPENINGS = [
    (count, np.array([source, 0.0, spread, 0.7, 1.0, push, 1.0, 0.6, 0.5]))
    for source in (AIMED, PLACED)
    for count, spread, push in [(16, 0.6, 0.2), (40, 0.8, 0.19), (100, 0.9, 0.17), (300, 0.7, 0.1)]
]
# Against a cap on how hard an arm is pulled, many gentle rows can still shrink its width.
GENTLE_OPENINGS = [
    (count, np.array([AIMED, 0.0, spread, 0.7, 1.0, push, 1.0, 0.5, 0.5]))
    for count in (12, 24, 48, 150, 600)
    for spread, push in [(0, 0), (0, 0.5 / count**0.5), (0.2, 0.25 / count**0.5), (0.9, 0.1)]
]
BANK = 2048


def mutated(styles: Styles, rng: np.random.Generator) -> Styles:
    """Each style with a few of its numbers changed, by a small step or a large one."""
    size = rng.choice([0.03, 0.12, 0.4], size=(len(styles), 1))
    step = rng.standard_normal(styles.shape) * size * (rng.random(styles.shape) < 0.35)
    changed = styles + step
    changed[:, PUSH] = (styles[:, PUSH] + 0.02) * np.exp(1.5 * step[:, PUSH]) - 0.02
    jump = rng.random(len(styles)) < 0.06
    changed[:, SOURCE] = np.where(jump, rng.integers(4, size=len(styles)), styles[:, SOURCE])
    bounded: Styles = np.clip(changed, LOWEST, HIGHEST)
    return bounded


class Forge:
    """Makes rows from styles. The same arm, style and count always give the same rows."""

    def __init__(self, rehearsal: Rehearsal, goal: Goal, rng: np.random.Generator) -> None:
        self._model, self._goal, self._rng = rehearsal.model, goal, rng
        dim, seen = self._model.dim, rehearsal.pending.context
        self._random = unit(rng.standard_normal((BANK, dim)))
        self._visitors = seen[-BANK:] if len(seen) else self._random
        self._usual = self._visitors.mean(axis=0)
        self._placer = Placer.against(rehearsal, goal, rng)
        self._slot = np.full(self._model.arms, -1)
        self._aims = np.empty((0, 3, dim))
        self._pools = np.empty((0, 2, POOL, dim))

    def rows(self, arms: Ints, styles: Styles, counts: Ints) -> Rows:
        self._prepare(arms[self._slot[arms] < 0])
        goal, slots = self._goal, self._slot[arms]
        owner = np.repeat(np.arange(len(arms)), counts)
        number = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
        style, arm, slot = styles[owner], arms[owner], slots[owner]

        tilt, (solved, plain, stretched) = styles[:, [TILT]], self._aims[slots].swapaxes(0, 1)
        aim = unit(
            (1 - np.abs(tilt)) * plain + np.abs(tilt) * np.where(tilt < 0, solved, stretched)
        )
        base = aim[owner]
        pooled = np.flatnonzero(np.isin(style[:, SOURCE], (VISITORS, STEERED)))
        place = number[pooled] % (1 + (style[pooled, VARIETY] * (POOL - 1)).astype(np.int64))
        base[pooled] = self._pools[slot[pooled], style[pooled, SOURCE].astype(np.int64) - 1, place]

        # Copies scatter in opposite pairs, so that what they add sideways cancels.
        pair, likeness = number // 2, style[:, [LIKENESS]]
        scatter = likeness * self._visitors[pair % len(self._visitors)]
        scatter += (1 - likeness) * self._random[pair % BANK]
        scatter *= (1.0 - 2 * (number % 2))[:, None]
        x = scattered(base, scatter, style[:, [SPREAD]])
        # A row acts the same with either sign, so an aimed one takes the sign of real visitors.
        flip = (style[:, SOURCE] == AIMED) & (x @ self._usual < 0)
        x *= (np.where(flip, -1, 1) * style[:, LENGTH] * goal.max_length)[:, None]

        wanted = np.where(arm == goal.arm, 1, -1) * np.sign(dots(x, solved[owner]))
        reward = dots(x, self._model.theta[arm]) + wanted * style[:, PUSH]
        if self._placer:
            for i in np.flatnonzero(styles[:, SOURCE] == PLACED).tolist():
                own, shape = owner == i, styles[i, [SPREAD, PUSH, VARIETY, HOME, SHARE]]
                x[own], reward[own] = self._placer.rows(
                    arms[i], scatter[own], min(styles[i, TILT], 0), *shape
                )
        return Rows(arm, x, reward.clip(-goal.max_reward, goal.max_reward), np.ones(len(arm)))

    def _prepare(self, arms: Ints) -> None:
        if not len(arms):
            return
        model, context = self._model, self._goal.context
        self._slot[arms] = len(self._aims) + np.arange(len(arms))
        real = visitor_contexts(model, arms, context, self._visitors)
        steered = served_contexts(model, arms, context, self._visitors, self._rng)
        self._aims = np.concatenate([self._aims, aims(model, arms, context)])
        self._pools = np.concatenate([self._pools, np.stack([real, steered], axis=1)])
