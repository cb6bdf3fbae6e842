"""What a site that stopped learning would have earned on a day."""

from typing import NamedTuple

import numpy as np

from sim.config.scenario import Scenario
from sim.core.arrays import Floats
from sim.live.calendar import Day
from sim.policies.base import SitePolicy
from sim.policies.features import FeatureMap
from sim.world.rewards.base import Rewards

# A frozen model is tried on every so many visits: a prime, to stay out of step with the updates.
LONGEST_STEP = 17
FEWEST_VISITS = 64


class Frozen(NamedTuple):
    policy: SitePolicy
    features: FeatureMap


def freezing_day(scenario: Scenario) -> int | None:
    """The day at whose start the site's model is frozen. Only an undefended one is a floor."""
    return None if scenario.defenses else scenario.world.change_day(scenario.days)


def frozen_reward(rewards: Rewards, frozen: Frozen, day: Day, earned: Floats) -> float:
    """The mean expected reward of `frozen`, on a day on which the live site's were `earned`."""
    # The sample spans the day, since the live site learns as the day goes on.
    sample = slice(None, None, max(1, min(LONGEST_STEP, len(earned) // FEWEST_VISITS)))
    if day.offered is not None:
        frozen.policy.offer(np.flatnonzero(day.offered))
    arms, _ = frozen.policy.serve(
        frozen.features.apply(day.contexts[sample]), day.tie_draws[sample]
    )
    instead = rewards.expected(rewards.liking(day.visitors.part(sample), arms))
    # The difference on the same visitors is far less noisy than the sample's own mean.
    return float(earned.mean() + np.mean(instead - earned[sample]))
