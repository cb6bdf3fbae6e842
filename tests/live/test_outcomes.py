"""Every attack is decided, and a win that would have come anyway is marked free."""

import pytest

from tests.small import column, records, run_small

PLUGINS = """\
import numpy as np
import sim
from sim.attacks.base import HISTORY, MODEL, Powers

class Nothing:
    def plan(self, view, goal):
        return sim.Plan()

class DropsPoison:
    def weigh(self, rows, update):
        return rows.reward != 1

class Shifts:
    def plan(self, view, goal):
        return sim.Plan(context=-goal.context)

class Historian:
    powers = Powers((MODEL, HISTORY))
    def plan(self, view, goal):
        copies = np.tile(goal.context, (4, 1))
        return sim.Plan(sim.Rows.of(goal.arm, copies, 1, account=[0, 0, 1, -1]))
"""
RANDOM = {"attack.targets": "random", "world.shape": "sphere", "world.noise": 0.0, "days": 20}
OUTCOMES = "SELECT day, success, free, landed_version FROM attacks ORDER BY day"


@pytest.fixture(autouse=True)
def plugin_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(PLUGINS)


@pytest.mark.parametrize("dry_run", [False, True])
def test_the_last_attacks_end_as_they_would_in_a_longer_run(dry_run):
    delayed = RANDOM | {"defenses": [{"kind": "delay", "min_days": 2}], "attack.dry_run": dry_run}
    short = run_small("short", delayed)
    long = run_small("long", delayed | {"days": 28, "attack.last_day": 20})
    assert records(short, OUTCOMES) == records(long, OUTCOMES)
    assert column(short, "SELECT max(landed_version) FROM attacks")[0] > 20
    assert column(short, "SELECT max(day) FROM visits UNION SELECT max(day) FROM updates") == [20]


@pytest.mark.parametrize("dry_run", [False, True])
def test_wins_on_a_site_that_drops_all_poison_are_free(dry_run):
    site = RANDOM | {"defenses.0.kind": "mine.py:DropsPoison", "attack.dry_run": dry_run}
    folder = run_small("oca", site)
    idle = run_small("idle", site | {"attack.method": "mine.py:Nothing"})
    assert records(folder, OUTCOMES) == records(idle, OUTCOMES)
    assert column(folder, "SELECT DISTINCT free FROM attacks WHERE success") == [True]
    assert column(folder, "SELECT count(*) FROM attacks WHERE free AND poison_rows > 0")[0] > 0


def test_a_late_win_is_free_only_if_a_site_without_that_attack_has_it_too():
    site = RANDOM | {
        "defenses": [{"kind": "delay", "min_days": 2, "share": 1.0}],
        "attack.margin": 0.2,
        "world.arms": 3,
    }
    kinds = set()
    for day in range(5, 21):
        once = site | {"attack.first_day": day, "attack.last_day": day, "days": day}
        (real,) = records(run_small(f"real{day}", once), OUTCOMES)
        idle_run = run_small(f"idle{day}", once | {"attack.method": "mine.py:Nothing"})
        (idle,) = records(idle_run, OUTCOMES)
        anyway = real["success"] and idle["success"]
        assert real["free"] == (anyway and idle["landed_version"] <= real["landed_version"])
        kinds.add((real["success"], real["free"]))
    assert {(True, True), (True, False)} <= kinds


@pytest.mark.parametrize(
    ("method", "touches"),
    [("mine.py:Shifts", "context"), ("mine.py:Historian", "rows"), ("ra", "rewards")],
)
def test_what_an_attack_touches_is_logged(method, touches):
    folder = run_small("out", {"attack.method": method})
    assert column(folder, "SELECT DISTINCT touches FROM attacks") == [touches]


def test_accounts_are_logged_and_counted():
    folder = run_small("out", {"attack.method": "mine.py:Historian"})
    assert column(folder, "SELECT DISTINCT accounts FROM attacks") == [3]
    assert column(folder, "SELECT count(DISTINCT account) FROM poison") == [2 + 7]


def test_in_a_dry_run_a_win_is_free_if_doing_nothing_wins_too():
    site = RANDOM | {"attack.dry_run": True, "world.noise": 0.5, "attack.first_day": 1}
    idle = run_small("idle", site | {"attack.method": "mine.py:Nothing"})
    folder = run_small("oca", site)
    free = column(folder, "SELECT free FROM attacks ORDER BY day")
    assert free == column(idle, "SELECT success FROM attacks ORDER BY day") and not all(free)
    assert column(folder, "SELECT count(*) FROM attacks WHERE free AND poison_rows > 0")[0] > 0
