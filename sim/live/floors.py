"""What a site that stopped learning would have earned on a day."""

from typing import NamedTuple

import numpy as np

from sim.config.scenario import Scenario
from sim.core.arrays import Floats
from sim.live.calendar import Day
from sim.policies.base import SitePolicy
from sim.policies.features import FeatureMap
from sim.world.rewards.base import Rewards

# A frozen model is tried on this share of a day's visits, but on no fewer than these.
FROZEN_SHARE, FROZEN_VISITS = 1 / 16, 64


class Frozen(NamedTuple):
    policy: SitePolicy
    features: FeatureMap


def freezing_day(scenario: Scenario) -> int | None:
    """The day at whose start the site's model is frozen. Only an undefended one is a floor."""
    return None if scenario.defenses else scenario.world.change_day(scenario.days)


def frozen_reward(rewards: Rewards, frozen: Frozen, day: Day, earned: Floats) -> float:
    """The mean expected reward of `frozen`, on a day on which the live site's were `earned`."""
    # A day's visitors are independent, so its first ones are a random sample.
    sample = slice(max(FROZEN_VISITS, int(FROZEN_SHARE * len(earned))))
    if day.offered is not None:
        frozen.policy.offer(np.flatnonzero(day.offered))
    arms, _ = frozen.policy.serve(
        frozen.features.apply(day.contexts[sample]), day.tie_draws[sample]
    )
    instead = rewards.expected(rewards.liking(day.visitors.part(sample), arms))
    # The difference on the same visitors is far less noisy than the sample's own mean.
    return float(earned.mean() + np.mean(instead - earned[sample]))
