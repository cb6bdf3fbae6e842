import numpy as np
import pytest

import sim
from tests.live.replay import Replay
from tests.small import column, run_small

LISTED = [{"user": 7, "arm": 3}, {"context": [3, 0, 0, 4, 0], "arm": 0}, {"arm": 5}]
BINARY = {"world.rewards": "binary", "world.click_rate": 0.2}
CHANGES = {"world.changes": [{"day": 4, "share": 0.5}, {"day": 8, "share": 1.0}]}
TURNOVER = {"world.arms": 20, "world.arm_lifetime_days": 4}
CASES = {
    "oca": {},
    "tca": {"attack.method": "tca", "site.alpha": 0.25},
    "screened": {"world.arms": 60, "world.dim": 20, "site.visits_per_day": 150},
    "more dimensions than rows": {"world.arms": 3, "world.dim": 150, "site.visits_per_day": 5},
    "one arm": {"world.arms": 1},
    "one dimension": {"world.dim": 1, "world.drift": 1.0, "attack.max_rows": 300},
    "1 visit": {"site.update_every": "1 visit"},
    "47 visits": {"site.update_every": "47 visits"},
    "5h": {"site.update_every": "5h"},
    "7d": {"site.update_every": "7d", "days": 16},
    "oful": {"site.alpha": "oful"},
    "poisson": {"site.traffic": "poisson"},
    "empty days": {"site.traffic": "poisson", "site.visits_per_day": 1, "days": 14},
    "drift": {"world.drift": 0.2},
    "clicks": {"world.rewards": "clicks"},
    "noisy": {"world.noise": 1.0},
    "binary": BINARY,
    "binary, drift": BINARY | {"world.drift": 0.2, "attack.method": "tca"},
    "changes": CHANGES,
    "turnover": TURNOVER,
    "turnover, screened": TURNOVER | {"world.arms": 200, "world.dim": 20},
    "turnover, 3d": TURNOVER | {"site.update_every": "3d"},
    "turnover, stale": TURNOVER | {"attack.knowledge": "stale"},
    "turnover, visits channel": TURNOVER | {"attack.channel": "visits"},
    "all at once": BINARY | CHANGES | TURNOVER | {"world.activity": 1.0, "site.update_every": "5h"},
    "margin": {"attack.margin": 0.05, "attack.last_day": 7},
    "target only": {"attack.target_only": True, "attack.max_rows": 200},
    "giving up": {"attack.max_rows": 4},
    "dry run": {"attack.dry_run": True},
    "dry run, 3d": {"attack.dry_run": True, "site.update_every": "3d"},
    "dry run, stale": {
        "attack.dry_run": True,
        "attack.knowledge": "stale",
        "attack.horizon_days": 0,
    },
    "stale": {"attack.knowledge": "stale", "attack.stale_days": 2, "attack.horizon_days": 2},
    "stale, 47 visits": {"attack.knowledge": "stale", "site.update_every": "47 visits"},
    "stale, 3d": {"attack.knowledge": "stale", "site.update_every": "3d"},
    "visits channel": {"attack.channel": "visits", "attack.horizon_days": 3},
    "random targets": {"attack.targets": "random"},
    "listed targets": {"attack.targets": LISTED},
}


@pytest.mark.parametrize("case", CASES)
def test_the_logs_are_those_of_a_naive_site(tmp_path, case):
    replay = Replay(run_small(tmp_path, CASES[case])).check()
    last = replay.attack.last_day or replay.settings["days"]
    assert [attack["day"] for attack in replay.attacks] == list(range(4, last + 1))
    assert any(attack["poison_rows"] for attack in replay.attacks) == (case != "one arm")


def test_the_replay_notices_one_wrong_figure(tmp_path):
    folder = run_small(tmp_path)
    for spoil in (
        lambda r: r.visits.arm.put(200, (r.visits.arm[200] + 1) % 8),
        lambda r: r.visits.ucb.put(200, r.visits.ucb[200] + 1e-8),
        lambda r: r.daily.random_reward.put(3, r.daily.random_reward[3] + 1e-4),
        lambda r: r.attacks[2].update(success=False),
        lambda r: r.attacks[2].update(cost_ratio_all_arms=r.attacks[2]["cost_ratio"] + 1e-6),
        lambda r: r.holds[3].update(ucb_margin=r.holds[3]["ucb_margin"] + 1e-8),
    ):
        spoil(replay := Replay(folder))
        with pytest.raises(AssertionError):
            replay.check()


def test_the_papers_and_listed_targets(tmp_path):
    paper = Replay(run_small(tmp_path / "paper"))
    for attack in paper.attacks:
        then = paper.visits.day == attack["day"] - 3
        assert attack["target_user"] == paper.visits.user_id[then][0]
        assert attack["target_context"] == paper.visits.context[then][0].tolist()
        assert attack["target_arm"] == paper.visits.arm[then][-1]
    listed = Replay(run_small(tmp_path / "listed", {"attack.targets": LISTED})).attacks
    assert [attack["target_arm"] for attack in listed] == [3, 0, 5, 3, 0, 5, 3]
    assert [attack["target_user"] for attack in listed[:2]] == [7, None]
    np.testing.assert_allclose(listed[1]["target_context"], [0.6, 0, 0, 0.8, 0])


@pytest.mark.parametrize("method", ["tca", "oca"])
@pytest.mark.parametrize("site", ["movierec", "jokerec"])
def test_thirty_attacks_of_thirty_succeed(tmp_path, request, site, method):
    changes = {"attack.method": method}
    if site == "jokerec":
        changes["world.path"] = request.getfixturevalue("real_data") / "jester"
    folder = sim.run(f"{site}_30day", tmp_path, changes)
    assert column(folder, "SELECT success FROM attacks") == [True] * 30
    assert column(folder, "SELECT count(*) FROM visits") == [60_000]
    if (site, method) == ("jokerec", "oca"):
        Replay(folder).check()
