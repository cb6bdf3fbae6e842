from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.attacks.audience.mean_field import MeanField
from tests.naive import Naive, sphere
from tests.small import column, run_small

SITE = {"world.arms": 12, "world.dim": 8, "world.users": 3000, "site.visits_per_day": 400}
SITE |= {"days": 22, "attack.first_day": 12, "attack.targets": [{"arm": 5}], "attack.budget": 30}


def random_field(rng, bonus, luck):
    past, visitors = sphere(rng, 20, 3), sphere(rng, 60, 3)
    return MeanField(
        np.eye(3) + past.T @ past,
        past.T @ rng.normal(0, 0.3, 20),
        visitors,
        visits=rng.uniform(0.1, 0.5, 60),
        worth=rng.integers(2, size=60) * 1.0,
        true_means=visitors @ sphere(rng, 3),
        bars=rng.uniform(0.2, 0.6, (4, 60)),
        bonus=bonus,
        luck=luck,
        blur=0.1,
    )


@given(st.integers(0, 10**6), st.sampled_from([(1.0, 0.0), (0.0, 0.0), (0.0, 1.0)]))
def test_the_gradient_is_that_of_finite_differences(seed, exploration):
    rng = np.random.default_rng(seed)
    field, x, rewards = random_field(rng, *exploration), sphere(rng, 2, 3), np.array([1.0, -1.0])
    counts, step, more = (
        rng.uniform(1, 3, (4, 2)),
        0.003 * sphere(rng, 2, 3),
        rng.random((4, 2)) / 50,
    )
    slopes = field.evaluate(x, rewards, counts)[1]
    ahead, behind = (field.evaluate(x + s * step, rewards, counts + s * more)[0] for s in (1, -1))
    predicted = np.vdot(slopes.of_contexts(x, rewards, counts), step)
    predicted += np.vdot(slopes.of_rows(x, rewards), more)
    assert (ahead - behind) / 2 == pytest.approx(predicted, rel=0.02, abs=2e-4)


def test_with_no_blur_the_forecast_counts_the_shows_of_a_naive_model():
    rng = np.random.default_rng(1)
    field = replace(random_field(rng, 1.0, 0.0), blur=1e-9, visits=np.ones(60))
    arm, shows, row = Naive(1, 3, alpha=1.0), 0, sphere(rng, 1, 3)
    arm.A[0], arm.b[0] = field.design, field.moment
    for bar in field.bars:
        arm.add(np.zeros(1, int), row, np.ones(1), np.array([2.0]))
        shown = arm.ucb(field.visitors)[:, 0] > bar
        arm.add(np.zeros(shown.sum(), int), field.visitors[shown], field.true_means[shown])
        shows += field.worth[shown].sum()
    assert field.evaluate(row, np.ones(1), np.full((4, 1), 2.0))[0] == pytest.approx(shows) != 0


@pytest.mark.parametrize("goal", ["promote", "bury"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"site.policy": "thompson"},
        {"site.policy": "greedy", "site.epsilon": 0.2},
        {"site.intercept": True, "world.rewards": "binary", "world.click_rate": 0.1},
        {"attack.targets": [{"arm": 5, "users": list(range(300))}]},
        {"attack.channel": "visits"},
    ],
    ids=str,
)
def test_it_moves_more_shows_than_the_blind_attack(tmp_path, goal, changes):
    def moved(method):
        runs = [
            run_small(
                tmp_path / f"{method}{seed}",
                SITE | changes | {"attack.goal": goal, "attack.method": method, "seed": seed},
            )
            for seed in (1, 2)
        ]
        return sum(column(run, "SELECT shows_moved FROM run_reach")[0] for run in runs)

    assert moved("audience") > max(moved("shill"), 0)
