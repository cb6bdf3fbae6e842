"""The rewards that an attacker would choose, and the chance of each for an honest row."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from sim.core.arrays import Bools, Floats, Ints
from sim.core.rows import Rows
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.forecast import Forecast, Prior

# A reward this near an end of the range, as a part of the range, is at that end.
NEAR_END = 0.02
FAR_DEVIATIONS = 4.0
BINS = 32
LEAST_BIN = 100
# Honest rows may have this many times the odds that the log gives them, and raise no alarm.
LEEWAY = 1.5
# An outcome of most rows gets more: an arm that reaches new visitors may lose most of its clicks.
COMMON, COMMON_LEEWAY = 0.6, 4.0
# Outcomes that the other arms must have in a period before they say much about it.
PERIOD_PRIOR = 10.0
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
        self._rewards, self._periods = rows.reward, periods
        self._cells = rows.arm * (periods.max() + 1) + periods
        self._usual = contexts.usualness > UNUSUAL_SHARE
        self._low, self._high = float(rows.reward.min()), float(rows.reward.max())
        near = NEAR_END * (self._high - self._low)
        self.highest, self.lowest = (
            rows.reward >= self._high - near,
            rows.reward <= self._low + near,
        )
        self._two_valued = bool((self.highest | self.lowest).all())
        prior = Prior(0.0, intercept=0.3, ridge=0.1)
        if self._two_valued:
            # Arms' click rates are taken to differ by about as much as the rate itself.
            rarer = max(min(self.highest.mean(), self.lowest.mean()), 1 / len(rows))
            prior = Prior(float(rows.reward.mean()), intercept=1.0, ridge=float(1 / rarer))
        self._forecast = Forecast(rows, periods, contexts, prior)
        self._trusted = np.zeros(len(rows), np.bool_)
        self._outcomes: list[Outcome] = []

    def outcomes(self, trusted: Bools) -> list[Outcome]:
        """With chances that are learnt from the trusted rows alone."""
        if self._low == self._high:
            return []
        if not (changed := trusted != self._trusted).any():
            return self._outcomes
        self._forecast.fit(trusted & self._usual, changed)
        self._trusted = trusted.copy()
        means = self._forecast.means
        spreads = np.float32(1) if self._two_valued else self._forecast.spreads
        self._outcomes = found = [
            self._outcome("the highest reward", self.highest, (means - self._high) / spreads),
            self._outcome("the lowest reward", self.lowest, (self._low - means) / spreads),
        ]
        if not self._two_valued:
            errors = (abs(self._rewards - means) / spreads).min(axis=0)
            far = errors > FAR_DEVIATIONS * np.sqrt(np.mean(errors[trusted] ** 2))
            far &= self._forecast.two_sided
            name, no_cue = "a reward far from the forecast", np.zeros((1, len(far)))
            found.append(self._outcome(name, far, no_cue)._replace(lasting=False))
        return found

    def _outcome(self, name: str, happened: Bools, cues: Floats) -> Outcome:
        """Each row is judged by the side of the forecast that makes the outcome likelier."""
        chance = _calibrated(cues.max(axis=0), happened, self._trusted)
        leeway = COMMON_LEEWAY if happened.mean() > COMMON else LEEWAY
        odds = chance / (1 - chance) * leeway * self._period_effect(happened, chance)
        return Outcome(name, happened, odds / (1 + odds))

    def _period_effect(self, happened: Bools, chance: Floats) -> Floats:
        """How many times as common as expected it was on the other arms, if it was more so."""

        def on_other_arms(values: Floats) -> Floats:
            values = values * self._trusted
            in_period = np.bincount(self._periods, values)[self._periods]
            return in_period - np.bincount(self._cells, values)[self._cells] + PERIOD_PRIOR

        return np.maximum(on_other_arms(happened * 1.0) / on_other_arms(chance), 1)


def _calibrated(cue: Floats, happened: Bools, trusted: Bools) -> Floats:
    """How often it happened to trusted rows with such a cue. A higher cue never gives less."""
    count = int(np.clip(trusted.sum() // LEAST_BIN, 1, BINS))
    bins = np.searchsorted(np.quantile(cue[trusted], np.arange(1, count) / count), cue)
    rows = np.bincount(bins[trusted], minlength=count) + 1e-9
    fit = isotonic_regression(np.bincount(bins, happened & trusted, count) / rows, weights=rows)
    pooled = np.repeat(fit.weights, np.diff(fit.blocks))
    chances: Floats = ((fit.x * pooled + 0.5) / (pooled + 1))[bins]
    return chances
