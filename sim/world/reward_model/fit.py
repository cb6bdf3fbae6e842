"""From a log's rows to a site's rewards, with a check on rows that the fit has not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, least_squares

from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats
from sim.core.streams import stream
from sim.world.reward_model.linear import LoggedRewards
from sim.world.reward_model.ridge import Coefficients
from sim.world.rewards.fitted import FittedRewards

HELD_OUT_SHARE = 0.25
STANDARD_ERRORS = 2
QUANTILES = 20_000


@dataclass(frozen=True)
class FittedRewardModel:
    coefficients: Coefficients
    noise: float
    has_tastes: bool
    """Whether slopes for each arm predicted the held-out rows clearly better than shared ones."""
    mean_reward: float
    """Simulated, under the log's own choices."""
    held_out: int
    gain: float
    """The share of a constant's squared error on the held-out rows that the model removes."""
    gain_margin: float


def fit_rewards(log: LoggedRewards, two_valued: bool, seed: int) -> FittedRewardModel:
    rewards, everything = log.rewards, np.arange(len(log.rewards))
    low, high = float(rewards.min()), float(rewards.max())
    shuffled = stream(seed, "held_out").permutation(len(rewards))
    held, seen = map(np.sort, np.split(shuffled, [round(HELD_OUT_SHARE * len(rewards))]))
    with_tastes, without = (
        (log.predict(model, held).clip(low, high) - rewards[held]) ** 2 for model in log.fit(seen)
    )
    constant = (rewards[seen].mean() - rewards[held]) ** 2
    saved, margin = _mean_and_margin(without - with_tastes)
    has_tastes = saved > margin
    gains = (constant - (with_tastes if has_tastes else without)) / (constant.mean() or np.inf)

    fits = log.fit(everything)
    model = fits.with_tastes if has_tastes else fits.without_tastes
    predicted = log.predict(model, everything)
    noise = float(np.std(rewards - predicted.clip(low, high)))
    allowed = AllowedRows(min_reward=low, max_reward=high)
    expected = FittedRewards(model.offsets, allowed, 0.0 if two_valued else noise).expected
    shift, scale = _calibration(predicted, expected, rewards)
    return FittedRewardModel(
        Coefficients(shift + scale * model.offsets, scale * model.slopes),
        noise,
        has_tastes,
        float(expected(shift + scale * predicted).mean()),
        len(held),
        *_mean_and_margin(gains),
    )


def _mean_and_margin(values: Floats) -> tuple[float, float]:
    return float(values.mean()), STANDARD_ERRORS * float(values.std() / np.sqrt(len(values) - 1))


def _calibration(
    predicted: Floats, expected: Callable[[Floats], Floats], rewards: Floats
) -> tuple[float, float]:
    """Clipping to the rewards' range flattens the model and moves its mean. This undoes both."""
    count = min(len(predicted), QUANTILES)
    sample = np.sort(predicted)[((np.arange(count) + 0.5) * len(predicted) / count).astype(int)]
    mean, span = rewards.mean(), np.ptp(rewards)
    wanted, spread = sample.clip(rewards.min(), rewards.max()), sample - mean

    def misfit(guess: Floats) -> Floats:
        errors: Floats = (expected(mean + span * guess[0] + guess[1] * spread) - wanted) / span
        return errors

    scale = float(least_squares(misfit, [0.0, 1.0], bounds=([-10, 1], [10, 100]), gtol=None).x[1])
    far = 10 * span + scale * np.abs(spread).max()
    lift = brentq(
        lambda by: expected(mean + by + scale * spread).mean() - mean, -far, far, xtol=1e-12 * span
    )
    return float(mean + lift - scale * mean), scale
