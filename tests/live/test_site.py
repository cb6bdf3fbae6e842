import numpy as np
import pytest

import sim
from tests.live.replay import Replay
from tests.small import column, records, run_small

CLEAN = {"attack.method": "none"}


@pytest.mark.parametrize(
    ("period", "times"),
    [
        ("24h", range(1, 11)),
        ("7d", [7, 10]),
        ("18h", [*np.arange(1, 14) * 0.75, 10]),
        ("9999d", [10]),
    ],
)
def test_updates_by_the_clock_and_one_that_closes_the_run(tmp_path, period, times):
    folder = run_small(tmp_path, CLEAN | {"site.update_every": period})
    assert column(folder, "SELECT time FROM updates ORDER BY model_version") == list(times)


@pytest.mark.parametrize(("every", "sizes"), [(1, [1] * 300 + [0]), (47, [47] * 6 + [18])])
def test_updates_by_visits(tmp_path, every, sizes):
    folder = run_small(tmp_path, CLEAN | {"site.update_every": f"{every} visits"})
    assert column(folder, "SELECT rows_offered FROM updates ORDER BY model_version") == sizes


def test_threads_change_nothing_and_the_seed_does(tmp_path, monkeypatch):
    large = {"world.arms": 400, "world.dim": 64, "site.visits_per_day": 1200, "days": 6}
    runs = []
    for threads, seed in [("1", 1), ("2", 1), ("5", 1), ("2", 2)]:
        monkeypatch.setenv("POISONSIM_THREADS", threads)
        folder = run_small(tmp_path / f"{threads}-{seed}", large | {"seed": seed})
        figures = "SELECT [arm, ucb, reward, best_reward] FROM visits ORDER BY visit"
        poison = "SELECT [arm] || context FROM poison ORDER BY poison_id"
        runs.append((np.array(column(folder, figures)), np.array(column(folder, poison))))
    for visits, poison in runs[1:3]:
        np.testing.assert_allclose(visits, runs[0][0], rtol=0, atol=1e-12)
        np.testing.assert_allclose(poison, runs[0][1], rtol=0, atol=1e-9)
    assert (runs[3][0][:, 0] != runs[0][0][:, 0]).mean() > 0.9


def test_an_attack_changes_neither_visitors_nor_noise_and_a_dry_one_changes_nothing(tmp_path):
    quiet = {"world.shape": "sphere", "world.dim": 30, "world.noise": 0.01}
    clean, attacked, dry = (
        Replay(run_small(tmp_path / str(number), quiet | changes)).visits
        for number, changes in enumerate([CLEAN, {}, {"attack.dry_run": True}])
    )
    assert (clean.user_id == attacked.user_id).all() and (clean.time == attacked.time).all()
    noise = clean.reward - clean.expected_reward
    np.testing.assert_allclose(attacked.reward - attacked.expected_reward, noise, atol=1e-15)
    assert noise.std() == pytest.approx(0.01, rel=0.15)
    assert (clean.arm != attacked.arm).any()
    assert (clean.arm == dry.arm).all() and (clean.ucb == dry.ucb).all()


def test_a_dry_runs_fork_lives_as_a_site_with_that_one_attack_would(tmp_path):
    weak = {"attack.channel": "visits", "attack.targets": "random", "attack.horizon_days": 4}
    outcome = "SELECT day, poison_rows, success, landed_version, model_version FROM attacks"
    dry = records(run_small(tmp_path / "dry", weak | {"attack.dry_run": True}), outcome)
    assert {attack["success"] for attack in dry} == {True, False}
    for attack in dry:
        alone = {"attack.first_day": attack["day"], "attack.last_day": attack["day"], "days": 15}
        assert records(run_small(tmp_path / str(attack["day"]), weak | alone), outcome) == [attack]


def test_poisson_traffic_and_clicks_have_their_moments(tmp_path):
    changes = {"site.traffic": "poisson", "world.rewards": "clicks", "days": 400}
    folder = run_small(tmp_path, CLEAN | changes)
    counts = np.array(column(folder, "SELECT visits FROM daily"))
    assert (counts.mean(), counts.var()) == (pytest.approx(30, abs=1), pytest.approx(30, abs=7))
    assert column(folder, "SELECT DISTINCT reward FROM visits ORDER BY 1") == [-1, 1]
    assert abs(column(folder, "SELECT avg(reward - expected_reward) FROM visits")[0]) < 0.02


def test_drift_moves_each_arm_by_its_step(tmp_path):
    changes = {"world.drift": 0.05, "world.dim": 200}
    thetas = np.array(Replay(run_small(tmp_path, CLEAN | changes)).thetas)
    np.testing.assert_allclose(np.linalg.norm(thetas, axis=2), 1)
    np.testing.assert_allclose(np.linalg.norm(np.diff(thetas, axis=0), axis=2), 0.05, rtol=0.05)


def test_real_ratings_as_rewards(tmp_path, real_data):
    changes = {"world.path": real_data / "jester", "world.rewards": "ratings", "days": 2}
    folder = sim.run("jokerec_30day", tmp_path, CLEAN | changes)
    visits = Replay(folder).visits
    assert (visits.reward == visits.expected_reward).all()
    assert (visits.reward <= visits.best_reward).all() and visits.reward.std() > 0.3
    # Jester's ratings have two decimals, from -10 to 10.
    np.testing.assert_allclose(visits.reward * 1000, np.round(visits.reward * 1000), atol=1e-3)
