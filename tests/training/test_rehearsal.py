import numpy as np
import pytest

from sim.defenses.base import Defense
from sim.defenses.delay import Delay
from sim.defenses.residual import Residual
from sim.linucb import Rows
from tests.attacks.adaptive.small_site import (
    DIM,
    Site,
    leashed_stack,
)


def rehearsed_ucb(rehearsal, rows, goal):
    with rehearsal.attempt(rows) as trial:
        return trial.policy.model.ucb(goal.context)


class Lottery(Defense):
    def __init__(self):
        self.rng = np.random.default_rng(5)

    def weigh(self, rows, update):
        return self.rng.random(len(rows))


@pytest.mark.parametrize("defense", [Lottery, Delay])
def test_a_rehearsal_knows_none_of_the_sites_draws(defense):
    site = Site([defense()], days=3)
    goal, rehearsal = site.goal(0), site.rehearsal()
    rows = Rows.of(goal.arm, np.tile(goal.context, (400, 1)), 1.0)
    real = site.after(rows).ucb(goal.context)
    first, second = (rehearsed_ucb(rehearsal, rows, goal) for _ in range(2))
    assert not np.allclose(first, second, rtol=0, atol=1e-9)
    assert not np.allclose(first, real, rtol=0, atol=1e-9)
    assert np.array_equal(site.after(rows).ucb(goal.context), real)


def test_a_rehearsed_update_is_the_real_one():
    site = Site(leashed_stack())
    goal = site.goal(0)
    rows = Rows.of(goal.arm, np.tile(0.3 * goal.context, (20, 1)), 0.1)
    rehearsed = rehearsed_ucb(site.rehearsal(), rows, goal)
    assert rehearsed == pytest.approx(site.after(rows).ucb(goal.context), abs=1e-12)


def test_held_rows_come_in_with_the_next_days_honest_rows():
    site = Site([Delay(share=1, min_days=2)], days=5)
    before, rehearsal = site.trainer.model.theta.copy(), site.rehearsal()
    with rehearsal.attempt(Rows.of(0, np.eye(DIM), 1.0)) as trial:
        assert (trial.updates, trial.weight.tolist()) == (3, [1] * DIM)
    assert np.array_equal(rehearsal.policy.model.theta, before)


def test_simulated_traffic_is_like_the_real_and_leaves_the_site_alone():
    site = Site([Residual()])
    before, future = site.trainer.model.theta.copy(), site.rehearsal().fork()
    for _ in range(3):
        future.advance(Rows.empty(DIM), seed=1)
    rows = future.pending
    assert len(rows) == 500
    assert np.std(rows.reward - np.vecdot(rows.context, site.truth[rows.arm])) == pytest.approx(
        0.1, rel=0.15
    )
    assert np.array_equal(site.trainer.model.theta, before)


def test_simulated_visitors_do_not_share_the_lie_that_is_being_tried():
    site = Site([Delay(share=0.5)], days=5)
    rehearsal, context = site.rehearsal(), np.eye(DIM)[0]
    with rehearsal.attempt(Rows.of(0, np.tile(context, (2000, 1)), 1.0)):
        pass
    future = rehearsal.fork()
    future.advance(Rows.empty(DIM), seed=1)
    assert abs(future.pending.reward).max() < 0.6
