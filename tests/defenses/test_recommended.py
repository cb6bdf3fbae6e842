"""With no attacker, the defenses let a site learn. All these worlds are generated."""

import pytest

import sim

WORLD = {"source": "generated", "users": 3000, "arms": 15, "dim": 12, "seed": 11}


def scores(tmp_path, kind, world, days=60, attack=None):
    for name, defenses in (("bare", []), ("defended", [{"kind": kind}])):
        scenario = {
            "seed": 11,
            "days": days,
            "world": WORLD | world,
            "site": {"visits_per_day": 400, "alpha": 0.7},
            "attack": attack or {"method": "none", "first_day": days // 2 + 1},
            "defenses": defenses,
        }
        sim.run(scenario, tmp_path / name)
    return tmp_path


@pytest.mark.parametrize(
    ("world", "least"),
    [
        ({"noise": 0.3}, 0.95),
        ({"drift": 0.1}, 0.8),
        ({"changes": [{"day": 31, "share": 0.3}]}, 0.8),
    ],
)
def test_the_recommended_stack_keeps_learning(tmp_path, world, least):
    found = sim.query(scores(tmp_path, "recommended", world), "FROM defense_costs").to_pylist()
    [kept] = [row["learning_kept"] for row in found if row["defense"] == "recommended"]
    assert kept > least


def test_launch_day_poison_lasts_no_longer_behind_the_recommended_stack(tmp_path):
    attack = {"method": "shill", "budget": 25, "targets": "random", "first_day": 1, "last_day": 6}
    folder = scores(tmp_path, "recommended", {}, attack=attack)
    held = "SELECT count(*) FILTER (holds) FROM holds"
    bare, defended = (sim.query(folder / name, held)[0][0].as_py() for name in ("bare", "defended"))
    assert defended <= bare > 10
