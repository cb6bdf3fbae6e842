from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.core.errors import InputError
from sim.world import source_from
from sim.world.tastes import Catalogue
from tests.small import invoke, small_arguments
from tests.world.rewards.test_rewards import generated, rated


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(1, 60), st.integers(1, 30), st.integers(1, 40))
def test_each_arm_is_on_offer_once_for_its_lifetime(arms, lifetime, days):
    try:
        catalogue = Catalogue(arms, lifetime, days)
    except InputError as error:
        enough = int(str(error).split()[-2])
        assert enough > arms and Catalogue(enough, lifetime, days)
        return
    offered = np.zeros((days, arms), bool)
    for day in range(days):
        offered[day, catalogue.on_offer(day + 1)] = True
    counts = offered.sum(axis=1)
    assert counts.min() >= 1 and np.ptp(counts) <= 1
    for own in offered.T:
        when = np.flatnonzero(own)
        assert (np.diff(when) == 1).all() and 1 <= len(when) <= lifetime
        assert len(when) == lifetime or own[0] or own[-1]
    assert catalogue.on_offer(days + 9) == catalogue.on_offer(days)


def test_changes_renew_their_share_of_arms_on_their_days():
    world = generated(arms=400, changes=[{"day": 5, "share": 0.5}, {"day": 3, "share": 0.2}])
    thetas = np.array([tastes.theta for tastes in islice(world.tastes(), 7)])
    assert np.diff(thetas, axis=0).any(axis=2).sum(axis=1).tolist() == [0, 80, 0, 200, 0, 0]
    np.testing.assert_allclose(np.linalg.norm(thetas, axis=2), 1)
    # New arms are as popular as the old, and unrelated to those that they replace.
    np.testing.assert_allclose(thetas[-1].mean(axis=0), thetas[0].mean(axis=0), atol=0.04)
    new = (thetas[4] != thetas[3]).any(axis=1)
    assert abs(np.corrcoef(thetas[3, new, 1], thetas[4, new, 1])[0, 1]) < 0.2
    assert world.settings.change_day(60) == 3 and world.settings.change_day(2) is None


def test_users_visit_at_rates_that_fall_with_rank():
    world, visits = generated(users=10, activity=1.5), 200_000
    shares = np.bincount(world.draw_users(np.random.default_rng(0), visits)) / visits
    rates = np.arange(1, 11) ** -1.5
    np.testing.assert_allclose(shares, rates / rates.sum(), rtol=0.06)


def test_settings_of_behaviour_share_their_data():
    def key(**keys):
        return source_from({"source": "generated"} | keys).data_key()

    busy = {"rewards": "binary", "click_rate": 0.1, "activity": 1.0, "arm_lifetime_days": 3}
    assert key() == key(**busy, changes=[{"day": 2, "share": 0.5}])
    assert len({key(), key(seed=1), key(arms=5)}) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"world.click_rate": 0.1}, 'only with world.rewards = "binary"'),
        ({"world.rewards": "binary", "world.click_rate": 5}, "click_rate should be less than 1"),
        ({"world.changes": "{day = 3, share = 0.5}"}, "give a list such as"),
        ({"world.changes": "[{day = 3}]"}, "changes[0].share is required"),
        ({"world.changes": "[{day = 3, shar = 1}]"}, "Did you mean 'share'"),
        ({"world.arm_lifetime_days": 1}, "takes at least 10 arms"),
        ({"world.arm_lifetime_days": 3, "attack.targets": "[{arm = 0}]"}, "arm 0 is on offer"),
    ],
)
def test_wrong_settings_get_one_message(tmp_path, changes, message):
    result = invoke(*small_arguments(tmp_path / "run", changes))
    assert result.exit_code == 2 and message in result.output


def test_real_ratings_cannot_change():
    with pytest.raises(InputError, match="changes cannot move real ratings"):
        rated(changes=[{"day": 2, "share": 0.5}])
