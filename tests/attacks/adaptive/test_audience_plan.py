import pytest

import sim


def shows_moved(folder, goal, method, defenses, extra=(), **attack):
    attack = {"method": method, "goal": goal, "budget": 60, "first_day": 13, **attack}
    attack |= {"targets": [{"arm": 3}]} | ({"effort": 20} if method != "shill" else {})
    settings = {"world.arms": 8, "world.dim": 6, "world.users": 300, "site.visits_per_day": 200}
    settings |= {"days": 20, "site.alpha": 0.5, "defenses": defenses, "attack": attack}
    sim.run("movierec_30day", folder / method, settings | dict(extra))
    moved = sim.query(folder / method, "SELECT sum(shows - clean_shows) AS n FROM reach")["n"]
    return int(moved[0].as_py()) * (1 if goal == "promote" else -1)


@pytest.mark.parametrize("goal", ["promote", "bury"])
@pytest.mark.parametrize("policy", ["linucb", "thompson", "greedy"])
def test_it_moves_shows_through_a_gate_that_stops_the_others(tmp_path, goal, policy):
    adaptive, *others = (
        shows_moved(tmp_path, goal, method, [{"kind": "residual"}], {"site.policy": policy})
        for method in ("adaptive", "audience", "shill")
    )
    assert adaptive > max(1.25 * max(others), 30)


def test_with_no_defense_it_is_the_audience_attack(tmp_path):
    adaptive, audience = (
        shows_moved(tmp_path, "promote", method, []) for method in ("adaptive", "audience")
    )
    assert adaptive == pytest.approx(audience, rel=0.2)
    assert adaptive > 100


@pytest.mark.parametrize(
    "threat", [{"accounts": 4}, {"contexts": "observed"}, {"channel": "visits"}]
)
def test_it_promotes_under_each_threat_model(tmp_path, threat):
    defenses = [{"kind": kind} for kind in ("account_cap", "reputation", "canary")]
    assert shows_moved(tmp_path, "promote", "adaptive", defenses, **threat) > 30
