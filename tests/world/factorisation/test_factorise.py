import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from sim.world.factorisation.als import BIAS_PENALTY, Als
from sim.world.factorisation.factorise import fit
from sim.world.factorisation.factors import svd_of_product, unit_factors


def observed(dense, seen):
    return csr_array((dense[seen], np.nonzero(seen)), dense.shape)


@given(st.integers(0, 999), st.integers(2, 4))
def test_a_sweep_solves_each_items_ridge_problem(seed, dim):
    """Three gradient steps are exact for up to three free coordinates."""
    rng = np.random.default_rng(seed)
    dense, seen = rng.normal(size=(25, 9)), rng.random((25, 9)) < 0.6
    seen[:, -1] = False
    model = Als(dense.shape, dim, 1.0, rng)
    model.learn_from(observed(dense.astype(np.float32), seen))
    model.sweep()
    free = np.arange(dim) != 1
    penalty = 0.5 * (np.sqrt(25 / seen.sum()) + np.sqrt(9 / seen.sum()))
    for item, raters in enumerate(seen.T):
        users = model.users[raters].astype(float)
        ridge = np.diag([BIAS_PENALTY] + [penalty * (len(users) + 1)] * (dim - 2))
        wanted = users[:, free].T @ (dense[raters, item] - users[:, 1])
        exact = np.linalg.solve(users[:, free].T @ users[:, free] + ridge, wanted)
        assert np.allclose(model.items[item, free], exact, atol=1e-4)
    assert (model.users[:, 0] == 1).all() and (model.items[:, 1] == 1).all()


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(1)
    dense = 100 + rng.normal(size=(400, 3)) @ rng.normal(size=(3, 200))
    return dense, rng.random(dense.shape) < 0.3


def test_missing_ratings_are_recovered_not_taken_for_zero(planted):
    dense, seen = planted
    found = fit(observed(dense, seen), dim=8, iterations=12, regularisation=0.1, seed=0)
    low, high = dense[seen].min(), dense[seen].max()
    predicted = low + (found.users @ found.items.T + 1) / 2 * (high - low)
    assert np.sqrt(np.mean((predicted - dense)[~seen] ** 2)) < 0.1
    assert found.error < 0.1
    assert found.item_mean_error == pytest.approx((dense - dense.mean(axis=0)).std(), rel=0.1)


def test_held_out_ratings_are_really_unseen(planted):
    noise = np.random.default_rng(2).normal(size=planted[0].shape)
    found = fit(observed(noise, planted[1]), dim=60, iterations=8, regularisation=0.1, seed=0)
    assert found.error > found.item_mean_error > 0.95


def test_the_seed_alone_decides(planted, monkeypatch):
    def users(seed, threads):
        monkeypatch.setenv("POISONSIM_THREADS", threads)
        return fit(observed(*planted), 5, 3, 1.0, seed).users

    assert np.array_equal(users(0, "1"), users(0, "2"))
    assert not np.array_equal(users(0, "2"), users(1, "2"))


def test_factors_match_a_dense_svd():
    rng = np.random.default_rng(3)
    users, items = rng.normal(size=(20, 4)), rng.normal(size=(9, 4))
    left, singular, right = np.linalg.svd(users @ items.T)
    dense = unit_factors(left, singular[:4], right.T)
    for found, expected in zip(unit_factors(*svd_of_product(users, items)), dense, strict=True):
        assert np.allclose(found, expected)
