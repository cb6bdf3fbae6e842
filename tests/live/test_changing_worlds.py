import numpy as np
import pytest

import sim
from sim.attacks import ATTACKS
from sim.attacks.base import Plan, Tampered
from sim.core.errors import InputError
from sim.defenses import DEFENSES
from sim.linucb import Rows
from tests.live.replay import Replay
from tests.small import column, records, run_small

NEWS = {
    "world.rewards": "binary",
    "world.click_rate": 0.2,
    "world.arms": 13,
    "world.dim": 3,
    "world.arm_lifetime_days": 4,
    "site.visits_per_day": 200,
    "site.alpha": 0.5,
}
CLEAN = {"attack.method": "none"}
OFF_OFFER = "JOIN arms USING (arm) WHERE day NOT BETWEEN offered_from AND offered_to"


@pytest.mark.parametrize("method", sorted(ATTACKS.keys() - {"file"}))
def test_every_attack_keeps_to_clicks_and_arms_on_offer(tmp_path, method):
    goal = {"attack.goal": "bury", "attack.budget": 9} if method == "audience" else {}
    folder = run_small(tmp_path, NEWS | goal | {"attack.method": method, "attack.last_day": 6})
    targets = "(SELECT day, target_arm AS arm FROM attacks)"
    for table in ("visits", "poison", targets):
        assert column(folder, f"SELECT count(*) FROM {table} {OFF_OFFER}") == [0]
    fake = "SELECT reward FROM poison UNION SELECT fake_value FROM edits WHERE field = 'reward'"
    assert set(column(folder, fake)) <= {0, 1}
    assert column(folder, "SELECT sum(poison_rows + edits) FROM daily")[0] > 0


@pytest.mark.parametrize("kind", DEFENSES)
def test_no_defense_keeps_new_arms_from_learning(tmp_path, kind):
    busy = {"site.visits_per_day": 1500, "site.update_every": "6h", "defenses": [{"kind": kind}]}
    folder = run_small(tmp_path, NEWS | CLEAN | busy)
    # From day 5 on, every arm came after the run began.
    gain = "sum(mean_expected_reward - random_reward)"
    (share,) = column(
        folder, f"SELECT {gain} / ({gain} + sum(regret / visits)) FROM daily WHERE day > 4"
    )
    assert share > 0.4


def test_a_listed_target_is_attacked_only_while_on_offer(tmp_path):
    folder = run_small(tmp_path, NEWS | {"attack.targets": [{"arm": 7}]})
    (arm,) = records(folder, "FROM arms WHERE arm = 7")
    assert (arm["offered_from"], arm["offered_to"]) == (5, 8)
    assert column(folder, "SELECT day FROM attacks ORDER BY day") == [5, 6, 7, 8]
    assert column(folder, "SELECT DISTINCT holds FROM holds WHERE day > 8") == [False]


@pytest.mark.parametrize("box", ["white", "black"])
def test_the_action_attack_shows_only_arms_on_offer(tmp_path, box):
    changes = {"attack.method": "action", "attack.box": box, "attack.targets": [{"arm": 7}]}
    folder = run_small(tmp_path, NEWS | changes)
    assert column(folder, "SELECT DISTINCT day FROM edits ORDER BY day") == [5, 6, 7, 8]
    shown = "(SELECT day, fake_value AS arm FROM edits WHERE field = 'arm')"
    assert len(set(column(folder, f"SELECT arm FROM {shown}"))) > 1
    assert column(folder, f"SELECT count(*) FROM {shown} {OFF_OFFER}") == [0]


def test_cace_takes_over_a_click_site(tmp_path):
    changes = {"attack.method": "cace", "attack.targets": [{"arm": 2}], "days": 20}
    folder = run_small(
        tmp_path, NEWS | {"world.arm_lifetime_days": None, "world.arms": 5} | changes
    )
    shares = column(folder, "SELECT target_share FROM daily ORDER BY day")
    before = column(folder, "SELECT avg((arm = 2)::INT) FROM visits WHERE day = 3")[0]
    assert shares[-1] > before + 0.2


class HalfClicks:
    def tamper(self, visits, arm, rng):
        visits.rows.reward[:] = 0.5
        return Tampered(visits.rows, visits.rows.arm)


class ShowsOldNews:
    def tamper(self, visits, arm, rng):
        return Tampered(visits.rows, 0 * visits.rows.arm)


class PoisonsOldNews:
    def plan(self, view, goal):
        return Plan(Rows.of(0, goal.context, 1.0))


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        ("HalfClicks", "rewards of 0 or 1"),
        ("ShowsOldNews", "shown arms that are on offer"),
        ("PoisonsOldNews", "arm 0, which is not on offer"),
    ],
)
def test_an_attack_that_breaks_the_worlds_rules_is_refused(tmp_path, attack, message):
    with pytest.raises(InputError, match=message):
        run_small(tmp_path, NEWS | {"attack.method": f"{__file__}:{attack}"})


def test_sampled_floors_are_near_the_exact_ones(tmp_path):
    changes = {"world.arms": 30, "site.visits_per_day": 3000, "site.alpha": 0.5}
    changes |= {"world.changes": [{"day": 4, "share": 0.8}], "world.shape": "sphere"}
    replay = Replay(run_small(tmp_path, CLEAN | changes))
    errors = []
    for day in range(4, 11):
        means, contexts = replay.means(day), replay.visits.context[replay.visits.day == day]
        chosen = replay.at_close_of(3).ucb(contexts).argmax(axis=1)
        frozen = means[np.arange(len(means)), chosen].mean()
        assert replay.daily.random_reward[day - 1] == pytest.approx(means.mean(), abs=0.04)
        errors.append(replay.daily.frozen_reward[day - 1] - frozen)
    assert abs(np.mean(errors)) < 0.04 and replay.daily.mean_expected_reward[-1] > frozen + 0.2


def test_the_news_site_learns(tmp_path):
    folder = sim.run("news", tmp_path, CLEAN | {"world.arms": 64, "days": 12})
    sql = "SELECT {} / random_reward FROM daily WHERE day = 12"
    assert column(folder, sql.format("mean_reward"))[0] > 2
    # By then the frozen model knows none of the arms.
    assert column(folder, sql.format("frozen_reward"))[0] == pytest.approx(1, abs=0.15)
