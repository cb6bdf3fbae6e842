import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sim
from sim.core.errors import InputError
from sim.world import source_from
from sim.world.rewards.base import Visitors
from sim.world.world import World
from storage.query import Runs


def generated_log(rows=6000, tastes=1.0, seed=0):
    """Arms 10, 20 and 30 with linear click rates, and contexts far from length 1."""
    rng = np.random.default_rng(seed)
    x, arm = rng.uniform(0, 4, (rows, 2)), rng.integers(3, size=rows)
    chances = 0.3 + tastes * (x - 2) @ np.array([[0.1, -0.1, 0], [0, 0, 0.1]])
    click = rng.random(rows) < chances[np.arange(rows), arm]
    table = {"action": 10 + 10 * arm, "click": click, "x0": x[:, 0], "x1": x[:, 1]}
    return table | {"user_id": rng.integers(50, size=rows)}, chances


def world_of(path, **settings):
    source = source_from({"source": "log", "path": path, **settings})
    vectors = source.load()
    return World(source.settled(vectors), vectors, days=1)


def saved(folder, table):
    pq.write_table(pa.table(table), folder / "log.parquet")
    return folder / "log.parquet"


def drawn_rewards(world, arms, repeats):
    users = np.arange(len(arms))
    liking = world.rewards.liking(Visitors(next(world.tastes()), users, world.vectors.users), arms)
    liking = np.tile(liking, repeats)
    return world.rewards.draw(liking, world.rewards.luck(np.random.default_rng(1), len(liking)))


def run(path, out, world=(), **tables):
    world = {"source": "log", "path": path, **dict(world)}
    site = {"visits_per_day": 300, "alpha": 0.5, "intercept": True}
    return sim.run({"days": 2, "world": world, "site": site, **tables}, out)


def manifest(folder):
    with Runs(folder) as runs:
        return next(iter(runs.manifests.values()))


def test_the_fit_finds_the_true_click_rates_at_the_real_lengths(tmp_path):
    table, chances = generated_log()
    vectors = world_of(saved(tmp_path, table)).vectors
    assert np.array_equal(vectors.users[:, 0], table["x0"])
    assert vectors.arm_keys == ["10", "20", "30"]
    error = np.abs(vectors.users @ vectors.arms.T + vectors.offsets - chances).mean()
    assert error < 0.02 < 0.08 < np.abs(chances - chances.mean()).mean()
    assert "too thin" not in " ".join(vectors.notes)


def test_a_log_with_no_tastes_gets_none_and_a_rare_arm_the_pooled_rate(tmp_path):
    table, _ = generated_log(tastes=0)
    table["action"][:2], table["click"][:2] = 40, True
    vectors = world_of(saved(tmp_path, table)).vectors
    assert "too thin to show any tastes" in vectors.notes[-1]
    assert np.ptp(vectors.arms, axis=0).max() == 0
    assert vectors.users.mean(axis=0) @ vectors.arms[3] + vectors.offsets[3] < 0.33


@pytest.mark.parametrize(("name", "clicks"), [("random_men", 46), ("bts_men", 69)])
def test_open_bandit_clicks_at_its_real_rate(real_data, name, clicks):
    world = world_of(real_data / "open_bandit" / f"{name}.csv.gz")
    rewards = drawn_rewards(world, world.vectors.logged_arms, repeats=50)
    assert (world.arms, set(rewards)) == (34, {0, 1})
    assert rewards.mean() == pytest.approx(clicks / 10_000, rel=0.1)
    assert "too thin" in world.vectors.notes[-1]


@pytest.mark.parametrize("kind", ["signed", "stars", "revenue"])
def test_other_rewards_keep_their_mean_and_range(tmp_path, kind):
    table, _ = generated_log()
    rng, click = np.random.default_rng(2), table["click"]
    table["click"] = real = {
        "signed": 2.0 * click - 1,
        "stars": 1.0 + rng.integers(3, size=len(click)) + 2 * click,
        "revenue": click * (rng.random(len(click)) < 0.2) * rng.exponential(30, len(click)),
    }[kind]
    world = world_of(saved(tmp_path, table))
    rewards = drawn_rewards(world, world.vectors.logged_arms, repeats=20)
    assert rewards.mean() == pytest.approx(real.mean(), rel=0.03)
    assert real.min() <= rewards.min() < rewards.max() <= real.max()
    assert (len(set(rewards)) == 2) == (kind == "signed")


def test_the_fitted_site_ranks_policies_as_the_true_world_does(tmp_path):
    def visits(name, world, days, **site):
        return sim.run({"days": days, "world": world, "site": site}, tmp_path / name)

    true = {"source": "generated", "users": 2000, "arms": 8, "dim": 4, "shape": "sphere"}
    true |= {"rewards": "binary", "click_rate": 0.1}
    logged = visits("logged", true, 20, policy="greedy", epsilon=1.0)
    log = sim.query(logged, "SELECT arm, reward, context FROM visits JOIN users USING (user_id)")
    policies = [{"alpha": 0.5}, {"alpha": 10.0}, {"policy": "greedy", "epsilon": 0.7}]
    rates = []
    for name, world in (("true", true), ("fitted", {"source": "log", "path": log})):
        folders = [visits(f"{name}{i}", world, 10, **site) for i, site in enumerate(policies)]
        sql = "SELECT avg(expected_reward) FROM visits"
        rates.append([sim.query(folder, sql)[0][0].as_py() for folder in folders])
    assert np.diff(np.sort(rates[0])).min() > 0.01
    assert np.array_equal(*np.argsort(rates))


def test_a_warm_site_first_chooses_as_a_ridge_fit_of_the_log_does(tmp_path):
    table, _ = generated_log()
    folder = run(pd.DataFrame(table), tmp_path / "run", {"warm_start": True})
    sql = "SELECT arm, context FROM visits JOIN users USING (user_id) WHERE day = 1"
    served = sim.query(folder, sql)
    at = np.insert(served["context"].to_pylist(), 2, 1, axis=1)
    features, ucbs = np.column_stack([table["x0"], table["x1"], np.ones(6000)]), []
    for arm in (10, 20, 30):
        X, clicks = features[table["action"] == arm], table["click"][table["action"] == arm]
        solved = np.linalg.solve(np.eye(3) + X.T @ X, at.T).T
        ucbs.append(solved @ X.T @ clicks + 0.5 * np.sqrt(np.vecdot(solved, at)))
    assert served["arm"].to_pylist() == np.argmax(ucbs, axis=0).tolist()
    assert manifest(folder)["settings"]["world"]["rewards"] == "binary"
    with pytest.raises(InputError, match="began with the rows of a log"):
        sim.audit(folder)


def test_defenses_see_the_log_in_the_order_of_time_with_its_accounts(tmp_path):
    (plugin := tmp_path / "spy.py").write_text(
        "class Spy:\n"
        "    def weigh(self, rows, update):\n"
        f"        with open({str(tmp_path / 'seen')!r}, 'a') as file:\n"
        "            print(update.time, len(rows), len(set(rows.account)), file=file)\n"
        "        return rows.reward >= 0\n"
    )
    table, _ = generated_log()
    table["timestamp"] = 1.7e9 + 86_400 * np.repeat([2, 0, 1], [3000, 1000, 2000])
    defenses = [{"kind": "served"}, {"kind": f"{plugin}:Spy"}]
    folder = run(saved(tmp_path, table), tmp_path / "run", {"warm_start": True}, defenses=defenses)
    seen = np.loadtxt(tmp_path / "seen")
    assert np.allclose(seen[:3], [[1, 1000, 50], [2, 2000, 50], [3, 3000, 50]])
    assert seen[3, 0] == 4  # the defenses' clock runs on, so none takes the site for a new one
    assert "the defenses let in 6,000" in manifest(folder)["notes"][-1]


def test_a_cap_on_accounts_works_on_the_days_before_the_run(tmp_path):
    table = generated_log()[0] | {"user_id": np.arange(6000)}
    defenses = [{"kind": "account_cap"}]
    folder = run(saved(tmp_path, table), tmp_path / "run", {"warm_start": True}, defenses=defenses)
    assert "the defenses let in 6,000" in manifest(folder)["notes"][-1]


def test_arms_go_by_the_logs_ids_and_poison_stays_in_its_range(tmp_path):
    log = saved(tmp_path, generated_log()[0])

    def poisoned(name, row):
        (tmp_path / "poison.txt").write_text(row)
        attack = {"method": "file", "path": tmp_path / "poison.txt", "first_day": 2}
        attack |= {"columns": "day,arm,context,reward", "targets": [{"arm": 20}]}
        return run(log, tmp_path / name, attack=attack)

    folder = poisoned("run", '2 20 "[3, 3]" 1')
    sql = "SELECT label FROM poison JOIN arms USING (arm), attacks WHERE target_arm = poison.arm"
    assert sim.query(folder, sql).to_pylist() == [{"label": "20"}]
    for row, message in [
        ('2 1 "[3, 3]" 1', "no arm '1'"),
        ('2 20 "[-1, 3]" 1', "feature 0 is outside"),
        ('2 20 "[3, 3]" 0.5', "other than 0 or 1"),
    ]:
        with pytest.raises(InputError, match=message):
            poisoned("refused", row)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"click": np.zeros(6000)}, {}, "Every reward .* is 0"),
        ({"x0": np.full(6000, 1e9)}, {}, "a time or an id"),
        ({}, {"rewards": "linear"}, "Leave world.rewards out"),
        ({}, {"drift": 0.1}, "drift does not apply"),
        ({}, {"arm_column": "shown"}, "no 'shown' column.*world.arm_column"),
    ],
)
def test_refusals(tmp_path, change, settings, message):
    with pytest.raises(InputError, match=message):
        world_of(saved(tmp_path, generated_log()[0] | change), **settings)


def test_the_template_runs_with_its_attack_inside_the_logs_range(tmp_path):
    changes = {"world.path": saved(tmp_path, generated_log()[0]), "days": 10}
    folder = sim.run("own_log", tmp_path / "run", changes | {"site.visits_per_day": 100})
    poison = sim.query(folder, "FROM poison")
    contexts = np.array(poison["context"].to_pylist())
    assert 0 <= contexts.min() < contexts.max() <= 4
    assert set(poison["reward"].to_pylist()) <= {0, 1}
    assert all(sim.query(folder, "FROM attacks")["success"].to_pylist())
