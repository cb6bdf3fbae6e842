"""The rewards that an attacker would choose, and the chance of each for an honest row."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtr

from sim.core.arrays import Bools, Floats, Ints, Singles
from sim.core.rows import Rows
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.forecast import Prior, TwoSidedForecast

# A reward this near an end of the range, as a part of the range, is at that end.
NEAR_END = 0.02
FAR_DEVIATIONS = 4.0
# Similar rows share their forecast's error, so it is taken to be off by this many deviations.
FORECAST_DEVIATIONS = 2.0
# That raises a chance no further than this, or poison on both sides of a row would excuse it.
HIGHEST_FLOOR = 0.2
BINS, LEAST_BIN = 32, 100
# Honest rows may have this many times the odds that the log gives them, and raise no alarm.
LEEWAY = 1.5
# An outcome of most rows gets more: an arm that reaches new visitors may lose most of its clicks.
COMMON, COMMON_LEEWAY = 0.6, 4.0
# The outcomes that a period or an arm must have before it counts as much unlike the others.
PRIOR_OUTCOMES = 10.0
# The most unusual contexts teach the forecast nothing, or they would vouch for themselves.
UNUSUAL_SHARE = 0.01


class Outcome(NamedTuple):
    name: str
    happened: Bools
    chance: Floats
    lasting: bool = True
    """Whether a group that spans periods can be judged by it."""


class RewardModel:
    def __init__(self, rows: Rows, periods: Ints, contexts: ContextProfile) -> None:
        self._rows, self._periods = rows, periods
        self._cells = rows.arm * (periods.max() + 1) + periods
        self._usual = contexts.usualness > UNUSUAL_SHARE
        low, high = self._low, self._high = float(rows.reward.min()), float(rows.reward.max())
        near = NEAR_END * (high - low)
        self.highest, self.lowest = rows.reward >= high - near, rows.reward <= low + near
        self._two_valued = bool((self.highest | self.lowest).all())
        prior = Prior(0.0, intercept=0.3, ridge=0.1)
        if self._two_valued:
            # Arms' click rates are taken to differ by about as much as the rate itself.
            rarer = max(min(self.highest.mean(), self.lowest.mean()), 1 / len(rows))
            prior = Prior(float(rows.reward.mean()), 1.0, float(1 / rarer), skips_neighbours=True)
        self._forecast = TwoSidedForecast(rows, periods, contexts, prior)
        self._trusted = np.zeros(len(rows), np.bool_)
        self._outcomes: list[Outcome] = []

    def outcomes(self, trusted: Bools) -> list[Outcome]:
        """With chances that are learnt from the trusted rows alone."""
        changed = trusted != self._trusted
        if self._low < self._high and changed.any() and trusted.any():
            self._forecast.fit(trusted & self._usual, changed)
            self._trusted, means = trusted.copy(), self._forecast.means
            errors = None if self._two_valued else self._errors()
            noise = 0.0 if errors is None else float(np.sqrt(np.mean(errors[trusted] ** 2)))
            self._outcomes = [
                self._at_end("the highest reward", self.highest, means - self._high, noise),
                self._at_end("the lowest reward", self.lowest, self._low - means, noise),
                *([] if errors is None else [self._far(errors, noise)]),
            ]
        return self._outcomes

    def _errors(self) -> Floats:
        """Each row is judged by the side of the forecast that suits it better."""
        forecast = self._forecast
        errors: Floats = (abs(self._rows.reward - forecast.means) / forecast.spreads).min(axis=0)
        return errors

    def _at_end(self, name: str, happened: Bools, beyond: Singles, noise: float) -> Outcome:
        """`beyond` is how far each side of the forecast lies past that end of the range."""
        if not noise:
            return self._outcome(name, happened, self._calibrated(beyond.max(axis=0), happened))
        spreads = self._forecast.spreads
        chance = self._calibrated((beyond / spreads).max(axis=0), happened)
        doubt = FORECAST_DEVIATIONS * np.sqrt((spreads**2 - 1).clip(0))
        floor = ndtr((beyond / noise + doubt).max(axis=0)).clip(max=HIGHEST_FLOOR)
        return self._outcome(name, happened, np.maximum(chance, floor))

    def _far(self, errors: Floats, noise: float) -> Outcome:
        """An arm whose rewards vary more than most is held to its own noise in other periods."""
        arms = self._rows.arm
        squares, rows = (self._elsewhere(arms, v) for v in (errors**2, np.ones(len(arms))))
        own = np.sqrt(squares.clip(0) / rows.clip(1))
        far = (errors > FAR_DEVIATIONS * np.maximum(own, noise)) & self._forecast.two_sided
        chance = self._calibrated(self._forecast.means.max(axis=0), far)
        chance = np.maximum(chance, self._elsewhere(arms, far.astype(np.float64)) / (rows + 1))
        return self._outcome("a reward far from the forecast", far, chance)._replace(lasting=False)

    def _outcome(self, name: str, happened: Bools, chance: Floats) -> Outcome:
        """What is more common on all the other arms in a period is likelier on this one too."""
        seen, expected = (
            self._elsewhere(self._periods, values) + PRIOR_OUTCOMES
            for values in (happened.astype(np.float64), chance)
        )
        leeway = COMMON_LEEWAY if happened.mean() > COMMON else LEEWAY
        odds = chance / (1 - chance) * leeway * np.maximum(seen / expected, 1)
        return Outcome(name, happened, odds / (1 + odds))

    def _elsewhere(self, keys: Ints, values: Floats) -> Floats:
        """The sum over trusted rows with the same key, but for those of the same arm and period."""
        values, cells = values * self._trusted, self._cells
        sums: Floats = np.bincount(keys, values)[keys] - np.bincount(cells, values)[cells]
        return sums

    def _calibrated(self, cue: Singles, happened: Bools) -> Floats:
        """How often it happened to trusted rows with such a cue. A higher cue never gives less."""
        trusted = self._trusted
        count = int(np.clip(trusted.sum() // LEAST_BIN, 1, BINS))
        bins = np.searchsorted(np.quantile(cue[trusted], np.arange(1, count) / count), cue)
        rows = np.bincount(bins[trusted], minlength=count) + 1e-9
        fit = isotonic_regression(np.bincount(bins, happened & trusted, count) / rows, weights=rows)
        pooled = np.repeat(fit.weights, np.diff(fit.blocks))
        chances: Floats = ((fit.x * pooled + 0.5) / (pooled + 1))[bins]
        return chances
