import numpy as np
import pytest

from sim.attacks.adaptive.gradient.arm_optimiser import ArmOptimiser
from sim.attacks.adaptive.gradient.probing import fitted_weights
from sim.core.arrays import unit
from sim.defenses.base import Update
from sim.defenses.clip import Clip
from sim.defenses.crowding import Crowding
from sim.defenses.residual import Residual
from sim.linucb import Rows
from tests.attacks.adaptive.small_site import (
    ARMS,
    DIM,
    Site,
    Wrapped,
    leashed_stack,
)


def optimiser(site, raising=True):
    goal, rehearsal = site.goal(0), site.rehearsal()
    weights = fitted_weights(rehearsal, np.arange(ARMS), goal.context, site.rng)
    arm = goal.arm if raising else (goal.arm + 1) % ARMS
    calm = site.after(Rows.empty(DIM)).ucb(goal.context)[arm]
    model = rehearsal.policy.model
    return ArmOptimiser(weights, model, goal, arm, calm, 1.0, site.rng), arm, calm


@pytest.mark.parametrize(("kind", "c"), [(Residual, 2.5), (Clip, 1.2)])
def test_probing_finds_a_hidden_limit_on_rewards(kind, c):
    defense = kind(c)
    site = Site([Wrapped([defense])])
    found = fitted_weights(site.rehearsal(), np.arange(ARMS), site.goal(0).context, site.rng)
    limit, other = (found.gate, found.clip) if kind is Residual else (found.clip, found.gate)
    assert other is None
    stated = defense.limits(Update(site.trainer.model, site.day, np.empty(0), site.rng))
    stated = stated.gate or stated.clip
    assert limit.c * limit.noise == pytest.approx(stated.c * stated.noise, rel=0.005)


@pytest.mark.parametrize("count", [1, 7, 200])
@pytest.mark.parametrize("raising", [True, False])
@pytest.mark.parametrize("stack", [lambda: leashed_stack()[:3], lambda: [Crowding(), Clip()]])
def test_the_probed_model_predicts_what_the_real_stack_makes_of_rows(count, raising, stack):
    site = Site([Wrapped(stack())])
    fitted, arm, calm = optimiser(site, raising)
    fitted.fit(count, 30)
    moved = site.after(fitted.rows(count)).ucb(site.goal(0).context)[arm] - calm
    assert fitted.batches[count].gain > 0
    assert fitted.batches[count].gain == pytest.approx(moved if raising else -moved, rel=0.01)


def test_the_slopes_are_those_of_the_gain():
    site = Site(leashed_stack()[:3])
    fitted = optimiser(site)[0]
    x, nudge = 0.9 * unit(site.rng.standard_normal((2, 8, DIM)))
    pushes, copies = site.rng.uniform(-1, 1, 8), np.r_[[30.0] * 8, np.ones(len(fitted._honest))]
    here = fitted._outcome(x, pushes, copies)
    there = fitted._outcome(x + 1e-7 * nudge, pushes + 1e-7, copies)
    slope = np.vdot(here.by_context, nudge) + here.by_push.sum()
    assert (there.gain - here.gain) / 1e-7 == pytest.approx(slope, rel=1e-3)
