"""Turning styles into rows that move arms' scores at one context."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sim.attacks.adaptive.trial.contexts import POOL, served_contexts, visitor_contexts
from sim.attacks.adaptive.trial.row_styles import (
    AIMED,
    FLIP,
    LEAN,
    LENGTH,
    PUSH,
    SCATTER,
    SERVED,
    SOURCE,
    SPREAD,
    STRAIGHT,
    TILT,
    VARIETY,
    VISITORS,
    Styles,
)
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, Ints, dots, lengths, unit
from sim.defenses.forecast import Errors, deviation
from sim.linucb import LinUCB, Rows

# Larger batches repeat their contexts.
DISTINCT = 256
TILTS = np.arange(-2, 2)


@dataclass(frozen=True)
class Aim:
    """Which way each arm's score should move at a context."""

    context: Floats
    signs: Floats
    """For every arm, 1 to raise it or -1 to lower it."""
    allowed: AllowedRows
    contexts_per_arm: int = DISTINCT


class RowMaker:
    """The same arm, style and count always give the same rows."""

    def __init__(self, model: LinUCB, honest: Rows, aim: Aim, rng: np.random.Generator) -> None:
        self._model, self._honest, self.aim, self._rng = model, honest, aim, rng
        self._random = unit(rng.standard_normal((DISTINCT // 2, model.dim)))
        seen = honest.context[-2048:] if len(honest) else self._random
        self._visitors = seen if aim.allowed.pool is None else aim.allowed.pool
        self._usual = self._visitors.mean(axis=0)
        self._noise = _noise(honest, model)
        self.limits = np.full(model.arms, np.inf)
        """For each arm, how many deviations off a reward can be before it weighs less."""
        self._axes, self._sides = cache(self._find_axes), cache(self._find_sides)
        self._honest_pull = cache(self._find_honest_pull)

    def rows(self, arms: Ints, styles: Styles, counts: Ints) -> Rows:
        batches = zip(arms.tolist(), styles, counts.tolist(), strict=True)
        parts = [self._batch(arm, style, count) for arm, style, count in batches]
        arm, allowed = np.repeat(arms, counts), self.aim.allowed
        contexts, rewards = (np.concatenate(column) for column in zip(*parts, strict=True))
        rewards = rewards.clip(allowed.min_reward, allowed.max_reward)
        if allowed.two_valued:  # a reward between the two is given as a mix of both
            span = allowed.max_reward - allowed.min_reward
            highs = np.floor(np.cumsum((rewards - allowed.min_reward) / span) + 0.5)
            rewards = allowed.min_reward + span * np.diff(highs, prepend=0).clip(0, 1)
        return Rows(arm, contexts, rewards, np.ones(len(arm)))

    def ladders(self, arms: Ints, styles: Styles, deviations: Floats) -> Rows:
        """For each arm, copies of one context with rewards these deviations from its prediction."""
        first = self.rows(arms, styles, np.ones_like(arms))
        residual, variance, solved = Errors.of(first, self._model)
        towards = self.aim.signs[arms] * np.sign(solved @ self.aim.context)
        steps = (towards * deviation(self._noise, variance, solved))[:, None] * deviations
        rewards = ((first.reward - residual)[:, None] + steps).ravel()
        rows = first[np.repeat(np.arange(len(arms)), deviations.shape[1])]
        return replace(rows, reward=self.aim.allowed.nearest_rewards(rewards))

    def _batch(self, arm: int, style: Styles, count: int) -> tuple[Floats, Floats]:
        allowed, sign = self.aim.allowed, self.aim.signs[arm]
        inverse, axes = self._axes(arm)
        theta, lever = self._model.theta[arm], axes[1]
        x = self._contexts(arm, style, min(count, self.aim.contexts_per_arm))
        if not allowed.any_direction:
            x = allowed.nearest_contexts(x)
        solved, predicted = x @ inverse, x @ theta
        towards = sign * np.sign(x @ lever)
        room = np.where(towards > 0, allowed.max_reward - predicted, predicted - allowed.min_reward)
        widest = self.limits[arm] * deviation(self._noise, dots(solved, x), solved)
        widest = np.minimum(widest, np.maximum(room, 0))
        residuals = towards * widest * style[PUSH]
        if style[STRAIGHT] and len(x) > 1:
            residuals += style[STRAIGHT] * (self._straight(arm, x, residuals, count) - residuals)
            residuals = residuals.clip(*np.outer([-1, 1], widest * max(style[PUSH], 1)))
        repeated = np.arange(count) % len(x)
        return x[repeated], (predicted + residuals)[repeated]

    def _contexts(self, arm: int, style: Styles, count: int) -> Floats:
        axes, source, sine = self._axes(arm)[1], int(style[SOURCE]), style[SPREAD]
        axis = np.maximum(1 - np.abs(TILTS - style[TILT]), 0) @ axes
        axis = unit(unit(axis) - style[LEAN] * self.aim.signs[arm] * self._model.theta[arm])
        if source == AIMED:
            count = count if sine else 1
            pairs = self._sides(arm, AIMED)[:, : (count + 1) // 2]
            blend = np.maximum(1 - np.abs(np.arange(-1, 2) - style[SCATTER]), 0)
            sides = unit(np.einsum("k,kij->ij", blend, pairs))
            sides = np.stack([sides, -sides], axis=1).reshape(-1, len(axis))[:count]
            x = unit(np.sqrt(1 - sine**2) * axis + (count > 1) * sine * sides)
            x *= np.where(x @ self._usual < 0, -1.0, 1.0)[:, None] * self.aim.allowed.max_length
        else:
            sides = self._sides(arm, source)[: min(count, 1 + int(style[VARIETY] * (POOL - 1)))]
            along = np.sign(sides @ axes[1])[:, None] * axis
            x = unit(np.sqrt(1 - sine**2) * along + sine * unit(sides)) * lengths(sides)[:, None]
        shaped: Floats = x * style[LENGTH] * (-1 if style[FLIP] > 0.5 else 1)
        return shaped

    def _straight(self, arm: int, x: Floats, residuals: Floats, count: int) -> Floats:
        """The least residuals that move the mean as far as these would, but theta only along x*.
        They undo the pending honest rows' pull too."""
        context, copies = self.aim.context, count / len(x)
        design, pull = self._honest_pull(arm)
        gram = copies * x.T @ x
        move = np.linalg.solve(design + gram, copies * residuals @ x + pull)
        force = (design + gram) @ context * (move @ context) / (context @ context) - pull
        ridge = 1e-2 * np.trace(gram) / len(gram) * np.eye(len(gram)) + 1e-12
        least: Floats = x @ np.linalg.solve(gram + ridge, force)
        return least

    def _find_axes(self, arm: int) -> tuple[Floats, Floats]:
        """A^-1, and the direction of A^t x* for each t in TILTS."""
        inverse, context = self._model.inverse(arm), self.aim.context
        lever = inverse @ context
        axes = [inverse @ lever, lever, context, np.linalg.solve(inverse, context)]
        return inverse, unit(np.array(axes))

    def _find_sides(self, arm: int, source: int) -> Floats:
        inverse, axes = self._axes(arm)
        if source == VISITORS:
            return np.asarray(visitor_contexts(axes[1:2], self._visitors)[0])
        if source == SERVED:
            arms, context = np.array([arm]), self.aim.context
            found = served_contexts(self._model, arms, context, self._visitors, self._rng)
            served: Floats = found[0] * self.aim.allowed.max_length
            return served
        visitors = self._visitors[np.arange(len(self._random)) % len(self._visitors)]
        sides = np.array([self._random @ inverse, self._random, visitors])
        # Without their part along A^-1 x*, they leave the move at x* to the axis.
        across: Floats = unit(sides - (sides @ axes[1])[:, :, None] * axes[1])
        return across

    def _find_honest_pull(self, arm: int) -> tuple[Floats, Floats]:
        """The arm's A with its pending rows in, and their sum of residual times context."""
        own = self._honest[self._honest.arm == arm]
        design = np.linalg.inv(self._axes(arm)[0]) + own.context.T @ own.context
        pull = (own.reward - own.context @ self._model.theta[arm]) @ own.context
        return design.astype(np.float64), pull


def _noise(honest: Rows, model: LinUCB) -> float:
    if not len(honest):
        return 0.1
    residual, variance, _ = Errors.of(honest, model)
    return float(np.sqrt(np.mean(residual**2 / (1 + variance)))) + 1e-9
