"""The scan's parts, against direct computation."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.linucb import LinUCB, Rows
from sim.policies.features import FeatureMap
from sim.studies.audit.scan.contexts import ContextProfile
from sim.studies.audit.scan.forecast import Prior, TwoSidedForecast
from sim.studies.audit.scan.groups import Groups
from sim.studies.audit.scan.outcomes import Outcome, RewardModel
from sim.studies.audit.scan.shortfalls import shortfalls
from tests.naive import sphere

seeds = st.integers(0, 10_000)


def honest(rng, count, chance):
    return Outcome("a click", rng.random(count) < chance, np.broadcast_to(chance, count))


@given(seeds, st.booleans(), st.booleans())
def test_a_groups_evidence_is_its_best_likelihood_ratio(seed, ranked, lasting):
    rng = np.random.default_rng(seed)
    outcome = Outcome("a click", rng.random(40) < 0.6, rng.uniform(0.01, 0.9, 40))
    keys, order, trusted = rng.integers(5, size=40), rng.permutation(40), rng.random(40) < 0.9
    groups = Groups.by("", keys, order, ranked, lasting)

    def ratio(rows, fake):
        honest = np.where(outcome.happened, outcome.chance, 1 - outcome.chance)[rows]
        return math.log(np.prod(((1 - fake) * honest + fake * outcome.happened[rows]) / honest))

    expected = []
    for key in np.flatnonzero(np.bincount(keys) >= 3):
        rows = order[(keys[order] == key) & trusted[order]]
        cuts = range(len(rows) + 1) if ranked else [len(rows)]
        expected.append(max(0, *(ratio(rows[:n], f) for n in cuts for f in groups.shares)))
    assert groups.strengths(outcome, trusted) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("threshold", [2, 4, 6])
def test_honest_lists_reach_a_threshold_as_seldom_as_ville_allows(threshold):
    rng, count = np.random.default_rng(0), 400_000
    groups = Groups.by("", np.arange(count) // 40, np.arange(count), True, False)
    strengths = groups.strengths(honest(rng, count, 0.1), np.ones(count, bool))
    assert 0 < np.mean(strengths > threshold) <= len(groups.shares) * math.exp(-threshold)


def test_dispersion_is_measured_from_the_groups():
    rng, keys, everyone = (
        np.random.default_rng(0),
        np.arange(200_000) // 100,
        np.ones(200_000, bool),
    )
    groups = Groups.by("", keys, np.arange(len(keys)), False, False)
    assert groups.dispersion(honest(rng, len(keys), 0.5), everyone) == pytest.approx(1, abs=0.2)
    varied = honest(rng, len(keys), rng.normal(0.5, 0.1, 2000)[keys])
    # The variance of a group's clicks is 25 by chance, and 100 more from its rate.
    stated = varied._replace(chance=np.full(len(keys), 0.5))
    assert groups.dispersion(stated, everyone) == pytest.approx(5, rel=0.2)


@given(seeds)
def test_forecasts_are_ridge_fits_to_the_earlier_and_the_later_rows(seed):
    rng = np.random.default_rng(seed)
    rows = Rows.of(rng.integers(2, size=60), sphere(rng, 60, 3), rng.normal(size=60))
    periods, trusted = rng.integers(5, size=60), rng.random(60) < 0.8
    contexts = ContextProfile(rows.context)
    forecast = TwoSidedForecast(rows, periods, contexts, Prior(0.5, 0.3, 2.0))
    forecast.fit(trusted, np.ones(60, bool))
    x = np.column_stack([contexts.scaled(slice(None)), np.full(60, 0.3)])
    for row in range(0, 60, 7):
        same = trusted & (rows.arm == rows.arm[row])
        sides = [same & (periods < periods[row]), same & (periods > periods[row])]
        for side, used in enumerate(sides):
            used = used if used.any() else sides[1 - side]
            solved = np.linalg.solve(x[used].T @ x[used] + 2 * np.eye(4), x[row])
            mean = 0.5 + solved @ x[used].T @ (rows.reward[used] - 0.5)
            assert forecast.means[side, row] == pytest.approx(mean, abs=1e-5)
            assert forecast.spreads[side, row] ** 2 == pytest.approx(1 + solved @ x[row], abs=1e-5)


def test_chances_follow_the_true_click_rates():
    rng, rates = np.random.default_rng(0), np.array([0.01, 0.05, 0.2])
    arms = rng.integers(3, size=30_000)
    rows = Rows.of(arms, sphere(rng, len(arms), 3), 1.0 * (rng.random(len(arms)) < rates[arms]))
    model = RewardModel(rows, np.arange(len(arms)) // 3000, ContextProfile(rows.context))
    chance = model.outcomes(np.ones(len(arms), bool))[0].chance
    ratios = np.bincount(arms, chance) / np.bincount(arms) / rates
    assert ((ratios > 1.1) & (ratios < 2)).all()  # the leeway is 1.5


@given(seeds)
def test_rows_share_an_identity_only_if_their_contexts_are_equal(seed):
    rng = np.random.default_rng(seed)
    contexts = rng.choice([-1.0, -0.0, 0.0, 1.0, 2.5], (50, 3))
    identity = ContextProfile(contexts).identity
    assert ((identity[:, None] == identity) == (contexts[:, None] == contexts).all(axis=2)).all()


def test_rows_that_the_site_did_not_choose_fall_short_whatever_alpha_is_given():
    rng, site, parts = np.random.default_rng(0), LinUCB(5, 3, 0.5), []
    tastes = sphere(rng, 5, 3)
    for _ in range(6):
        contexts = sphere(rng, 200, 3)
        arms = site.choose(contexts, rng.random(200))[0]
        arms[:3] = (arms[:3] + 1) % 5
        parts.append(Rows.of(arms, contexts, np.vecdot(contexts, tastes[arms])))
        site.add(parts[-1])
    places = np.arange(1200).reshape(6, 200)
    gaps = shortfalls(
        Rows.join(parts), places, LinUCB(5, 3, 9.0), FeatureMap(), places.ravel() > -1
    )
    short = (gaps > 1e-9).reshape(places.shape)
    assert short[1:, :3].all() and short[:, 3:].mean() < 0.01
