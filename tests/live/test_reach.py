"""Promoting and burying: the twin site, the budget, and the threat models."""

import numpy as np
import pytest

import sim
from tests.small import column, invoke, records, run_small, small_arguments

PROMOTE = {
    "attack.method": "shill",
    "attack.goal": "promote",
    "attack.budget": 21,
    "attack.targets": [{"arm": 2}],
    "site.visits_per_day": 200,
}
CLEAN = {"attack.method": "none", "site.visits_per_day": 200}
USERS = list(range(0, 200, 3))


def shows_by_day(folder, arm, users=range(200)):
    sql = f"count_if(arm = {arm} AND user_id IN {tuple(users)})"
    return column(folder, f"SELECT {sql} FROM visits GROUP BY day ORDER BY day")


@pytest.mark.parametrize(
    ("attack", "site"),
    [
        ({}, {}),
        ({"attack.goal": "bury", "attack.method": "audience"}, {"site.update_every": "3d"}),
        ({"attack.targets": [{"arm": 2, "users": USERS}]}, {"site.update_every": "70 visits"}),
        ({"attack.first_day": 1}, {"defenses": [{"kind": "delay"}], "site.policy": "thompson"}),
        ({"attack.targets": "paper", "attack.channel": "visits"}, {"site.traffic": "poisson"}),
        ({"attack.method": "cace", "attack.budget": None}, {}),
    ],
)
def test_reach_is_what_two_separate_runs_show(tmp_path, attack, site):
    settings = PROMOTE | attack | site
    attacked, clean = run_small(tmp_path / "a", settings), run_small(tmp_path / "c", CLEAN | site)
    reach = sim.query(attacked, "FROM reach ORDER BY day").to_pydict()
    audience = USERS if "users" in settings["attack.targets"][0] else range(200)
    assert reach["day"] == list(range(1, 11))
    assert reach["shows"] == shows_by_day(attacked, reach["arm"][0], audience)
    assert reach["clean_shows"] == shows_by_day(clean, reach["arm"][0], audience) != reach["shows"]

    (totals,) = records(attacked, "FROM run_reach")
    moved = (sum(reach["shows"]) - sum(reach["clean_shows"])) * (
        -1 if totals["goal"] == "bury" else 1
    )
    assert totals["shows_moved"] == moved and totals["poison_rows"] == settings["attack.budget"]
    first = settings.get("attack.first_day", 4)
    earned = f"SELECT sum(expected_reward) FROM visits WHERE day >= {first}"
    lost = 1 - column(attacked, earned)[0] / column(clean, earned)[0]
    assert totals["reward_lost"] == pytest.approx(lost)


def test_a_burst_of_promotion_halves_within_days_and_the_summary_says_so(tmp_path):
    burst = PROMOTE | {"attack.timing": "burst", "attack.budget": 60, "days": 20}
    burst["attack.targets"] = "[{arm = 2}]"
    printed = invoke(*small_arguments(tmp_path / "out", burst)).stdout
    (totals,) = records(tmp_path / "out", "FROM run_reach")
    assert totals["peak_day"] in (5, 6) and 1 <= totals["days_to_halve"] <= 5
    assert f"{totals['shows_moved']:,} gained" in printed and "60 fake rows from 60" in printed
    assert f"{totals['shows_moved']:,} shows" in sim.write_report(tmp_path).read_text("utf-8")


def test_logged_poison_replays_from_a_file(tmp_path):
    site = PROMOTE | {"attack.accounts": 3, "site.intercept": True}
    made, file = run_small(tmp_path / "made", site), tmp_path / "poison.parquet"
    invoke("query", made, "SELECT day, arm, context, reward, account FROM poison", "--output", file)
    from_file = site | {"attack.method": "file", "attack.path": file}
    replayed = run_small(tmp_path / "replayed", from_file | {"attack.budget": None})
    totals = "SELECT * EXCLUDE run_id FROM run_reach"
    assert records(replayed, totals) == records(made, totals)
    for limit, message in [("budget", "over attack.budget"), ("accounts", "cannot send")]:
        with pytest.raises(sim.InputError, match=message):
            run_small(tmp_path / limit, from_file | {f"attack.{limit}": 2})


ATTACKS = [
    {"attack.method": method, "attack.goal": goal, "attack.budget": 40, "attack.targets": "random"}
    for method, goal in [
        ("shill", "target"),
        ("oca", "target"),
        ("cheapest", "target"),
        ("shill", "bury"),
        ("audience", "promote"),
        ("audience", "bury"),
    ]
]


@pytest.mark.parametrize("attack", ATTACKS, ids=lambda one: " ".join(map(str, one.values())))
def test_limited_accounts_keep_one_observed_context_each(tmp_path, attack):
    folder = run_small(tmp_path, attack | {"attack.accounts": 2, "attack.contexts": "observed"})
    per_attack = "day" if attack["attack.goal"] == "target" else "run_id"
    used = column(folder, f"SELECT count(DISTINCT account) FROM poison GROUP BY {per_attack}")
    assert used and max(used) <= 2
    assert set(column(folder, "SELECT count(DISTINCT context) FROM poison GROUP BY account")) == {1}
    fake = np.array(column(folder, "SELECT context FROM poison"))
    real = np.array(column(folder, "SELECT context FROM users"))
    np.testing.assert_allclose((fake @ real.T).max(axis=1), 1)
    low, high = records(folder, "SELECT min(reward), max(reward) FROM visits")[0].values()
    assert (
        column(folder, f"FROM poison WHERE reward NOT BETWEEN {low - 1e-9} AND {high + 1e-9}") == []
    )


def test_a_blind_visitor_rewards_only_its_own_arm(tmp_path):
    folder = run_small(tmp_path, PROMOTE | {"attack.channel": "visits", "attack.budget": 200})
    rewards = records(folder, "SELECT DISTINCT arm = 2 AS own, reward FROM poison ORDER BY own")
    assert rewards == [{"own": False, "reward": -1}, {"own": True, "reward": 1}]


def test_shill_wins_single_targets_blind_and_from_day_1(tmp_path):
    blind = {"attack.method": "shill", "attack.knowledge": "none", "attack.first_day": 1}
    folder = run_small(tmp_path, blind | {"attack.targets": "random", "site.alpha": 0.1})
    assert column(folder, "SELECT DISTINCT poison_rows FROM attacks") == [50]
    assert column(folder, "SELECT count_if(success AND NOT free) FROM attacks")[0] >= 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"attack.method": "oca"}, "oca aims at one user's choice"),
        ({"attack.method": "audience", "attack.goal": "target"}, "aims at an audience"),
        ({"attack.method": "audience", "attack.knowledge": "none"}, "needs to see the model"),
        ({"attack.budget": None}, "attack.budget is required"),
        ({"attack.dry_run": True}, "attack.dry_run cannot apply"),
        ({"attack.targets": [{"arm": 1}, {"arm": 2}]}, "give just that"),
        ({"attack.targets": [{"arm": 1, "users": [999]}]}, "users run from 0 to 199"),
        ({"attack.method": "cace", "attack.goal": "bury"}, "attack.goal cannot apply"),
    ],
)
def test_settings_that_make_no_sense_are_refused(tmp_path, changes, message):
    with pytest.raises(sim.InputError, match=message):
        run_small(tmp_path / "out", PROMOTE | changes)
    assert not (tmp_path / "out").exists()


def test_a_sweep_of_threat_models_plots_shows_against_the_budget(tmp_path):
    threats = [{"method": "shill", "knowledge": "none"}, {"method": "shill", "accounts": 1}]
    small = {"world.arms": 9, "world.dim": 4, "world.users": 200, "site.visits_per_day": 50}
    swept = {"sweep.attack": threats, "sweep.seed": [1], "sweep.attack.budget": [5, 50]}
    folder = sim.sweep("reach", tmp_path, small | swept, workers=1)
    assert "shill, budget=5, goal=bury, knowledge=none" in column(folder, "FROM reach_scores")
    page = sim.write_report(folder).read_text("utf-8")
    assert "Shows gained by budget" in page and "Shows lost by budget" in page
    assert ">shill, accounts=1<" in page
