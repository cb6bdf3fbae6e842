import numpy as np
import pytest

import sim
from tests.naive import Naive
from tests.small import SMALL, column, records, run_small

OWN = """\
import numpy as np
import sim

class Ridge:
    def __init__(self, arms: int, dim: int, alpha: float = 0.3):
        self.model = sim.LinUCB(arms, dim, alpha)
    def choose(self, contexts, offered, draws):
        return self.model.choose(contexts, draws)[0]
    def learn(self, rows):
        self.model.add(rows)
    def copy(self):
        twin = Ridge(1, 1)
        twin.model = self.model.copy()
        return twin

class Stray(Ridge):
    def choose(self, contexts, offered, draws):
        return np.full(len(contexts), 99)

class Clashes(Ridge):
    def __init__(self, traffic=1): ...

class Blunt:
    def plan(self, view, goal):
        for count in (0, 4, 40, 400):
            rows = sim.Rows.of(goal.arm, np.tile(goal.context, (count, 1)), 1)
            trial = view.policy.copy()
            trial.learn(rows)
            if trial.chance(goal.context, goal.arm, trial.offered) > 0.5:
                return sim.Plan(rows)

class Reads:
    def weigh(self, rows, update):
        return update.model.theta[rows.arm, 0] < 9
"""
ARMS = "SELECT arm FROM visits ORDER BY visit"


@pytest.fixture(autouse=True)
def own_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)


def test_a_users_policy_gets_its_settings_and_can_be_attacked():
    attack = {"attack.method": "own.py:Blunt", "site.alpha": 0.5}
    own = run_small("own", attack | {"site.policy": "own.py:Ridge"})
    shipped = run_small("shipped", attack)
    assert column(own, ARMS) == column(shipped, ARMS)
    outcomes = "SELECT success, free, poison_rows FROM attacks ORDER BY day"
    assert records(own, outcomes) == records(shipped, outcomes)
    assert column(own, "SELECT count(*) FROM attacks WHERE success AND NOT free")[0] > 2


def test_a_users_policy_runs_in_a_sweep():
    swept = {"attack.method": "none", "sweep.site.policy": ["own.py:Ridge", "greedy"]}
    folder = sim.sweep("movierec_30day", "sweep", SMALL | swept, workers=1)
    assert column(folder, "SELECT count(DISTINCT variant) FROM variants") == [2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"site.policy": "own.py:Ridge"}, "oca attack needs a ridge regression for each arm"),
        ({"site.policy": "thompson", "attack.method": "ra"}, "which the thompson policy lacks"),
        ({"site.policy": "greedy", "defenses.0.kind": "served"}, "served defense needs"),
        ({"site.policy": "own.py:Ridge", "defenses.0.kind": "window"}, "window defense needs"),
        ({"site.policy": "own.py:Clashes"}, "clash with the setting site.traffic"),
        ({"site.policy": "own.py:Ridge", "site.ridge": 2}, "Unknown setting site.ridge"),
        ({"site.policy": "own.py:Reads"}, "needs a method named choose"),
        ({"site.policy": "thomson"}, "Did you mean 'thompson'"),
    ],
)
def test_a_mismatch_is_refused_before_day_1(tmp_path, changes, message):
    with pytest.raises(sim.InputError, match=message):
        run_small("out", changes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"site.policy": "own.py:Stray"}, "must return one of the offered arms"),
        ({"site.policy": "own.py:Ridge", "defenses.0.kind": "own.py:Reads"}, "no ridge model"),
    ],
)
def test_a_broken_contract_is_named(changes, message):
    with pytest.raises(sim.InputError, match=message):
        run_small("out", changes | {"attack.method": "none"})


@pytest.mark.parametrize("policy", ["thompson", "greedy"])
def test_policies_meet_the_same_visitors_and_repeat_themselves(policy, monkeypatch):
    clean = {"attack.method": "none", "world.arms": 60, "site.visits_per_day": 400, "days": 4}
    visitors = "SELECT user_id, time FROM visits ORDER BY visit"
    runs = []
    for threads in "12":
        monkeypatch.setenv("POISONSIM_THREADS", threads)
        runs.append(run_small(threads, clean | {"site.policy": policy}))
    linucb = run_small("linucb", clean)
    assert records(runs[0], visitors) == records(linucb, visitors)
    assert column(runs[0], ARMS) == column(runs[1], ARMS) != column(linucb, ARMS)


@pytest.mark.parametrize("method", ["tca", "oca", "cheapest"])
def test_logged_rows_win_on_a_naive_model_with_a_ridge_and_an_intercept(method):
    site = {"site.ridge": 4.0, "site.intercept": True, "site.alpha": 1.0}
    folder = run_small("out", site | {"attack.method": method, "attack.targets": "random"})
    attacks = records(folder, "FROM attacks WHERE NOT gave_up ORDER BY day")
    assert len(attacks) > 4 and all(attack["success"] for attack in attacks)
    assert column(folder, "SELECT max(list_dot_product(context, context)) FROM poison")[0] < 1.0001
    for attack in attacks:
        rows = records(
            folder,
            "FROM (SELECT day, arm, context, reward FROM visits JOIN users USING (user_id) "
            f"UNION ALL SELECT day, arm, context, reward FROM poison) WHERE day <= {attack['day']}",
        )
        model = Naive(8, 6, alpha=1.0)
        model.A *= 4
        model.add(
            np.array([row["arm"] for row in rows]),
            np.array([[*row["context"], 1] for row in rows]),
            np.array([row["reward"] for row in rows]),
        )
        assert model.margin(np.array([*attack["target_context"], 1]), attack["target_arm"]) > 0
