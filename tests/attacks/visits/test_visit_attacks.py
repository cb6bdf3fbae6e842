import numpy as np
import pytest

import sim
from sim.attacks.base import Audience, Visits
from sim.attacks.visits.action import Action
from sim.attacks.visits.cace import CACE
from sim.attacks.visits.dilation import Dilation
from sim.config.scenario_file import read_scenario
from sim.core.allowed import AllowedRows
from sim.defenses import DEFENSES
from sim.linucb import Rows
from sim.report.summary import summary

VARIANTS = [
    ("cace", {}),
    ("cace", {"attack.bounded": False}),
    ("dilation", {}),
    ("action", {}),
    ("action", {"attack.box": "black"}),
]


def visits_of(theta, size, rng):
    contexts = np.abs(rng.standard_normal((size, theta.shape[1])))
    contexts /= np.linalg.norm(contexts, axis=1, keepdims=True)
    arms = rng.integers(len(theta), size=size)

    def reward_of(shown):
        return np.vecdot(contexts, theta[shown])

    means = contexts @ theta.T
    return Visits(
        Rows.of(arms, contexts, reward_of(arms)),
        reward_of,
        theta,
        len(theta),
        offered=np.ones(len(theta), bool),
        allowed=AllowedRows(),
        mean_of=lambda shown: means[np.arange(len(means)), shown],
        worst_arms=lambda: means.argmin(axis=1),
    )


THETA = np.array([[0.6, 0.5], [0.8, 0.6], [0.1, 0.2]])


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_the_target_takes_over_at_a_falling_cost(name, settings, tmp_path):
    folder = sim.run(name, tmp_path, settings)
    sql = "SELECT picked_share, edit_cost FROM shares JOIN daily USING (day) ORDER BY day"
    share, cost = (np.array(column) for column in sim.query(folder, sql).columns)
    assert 0.05 < share[5:10].mean() < 0.2
    assert share[-10:].mean() > 0.85
    assert not cost[:10].any()
    first, middle, last = cost[10:20].sum(), cost[20:30].sum(), cost[-10:].sum()
    assert first > middle >= last and last < first / 10
    assert f"picked it for {share[-1]:.1%} of visits on day 200" in summary(folder)
    assert "Warning" not in summary(folder)


def test_cace_follows_the_dense_formula():
    rng, attack = np.random.default_rng(0), CACE()
    past, now = visits_of(THETA, 600, rng), visits_of(THETA, 50, rng)
    attack.tamper(past, 0, rng)

    def bound(arm, x, side):
        own = past.rows[past.rows.arm == arm]
        inverse = np.linalg.inv(np.eye(2) + own.context.T @ own.context)
        radius = 0.1 * np.sqrt(2 * np.log((1 + len(own)) / 0.05)) + 1
        mean = x @ inverse @ own.context.T @ own.reward
        return np.clip(mean + side * radius * np.sqrt(x @ inverse @ x), 0, 1)

    rows = now.rows
    expected = [
        r if arm == 0 else np.clip(r + 0.5 * bound(0, x, -1) - bound(arm, x, 1), -1, 1)
        for arm, x, r in zip(rows.arm, rows.context, rows.reward, strict=True)
    ]
    np.testing.assert_allclose(attack.tamper(now, 0, rng).rows.reward, expected)


def test_unbounded_rewards_are_pure_noise():
    rng = np.random.default_rng(0)
    visits = visits_of(THETA, 6000, rng)
    rewards = CACE(bounded=False, sigma=2).tamper(visits, 0, rng).rows.reward
    noise = rewards[visits.rows.arm != 0]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 2), abs=0.1)


def test_dilation_stretches_rivals_by_two_over_the_least_mean():
    rng, attack = np.random.default_rng(0), Dilation()
    visits = visits_of(THETA, 50, rng)
    assert attack.start(Audience(np.array([0.5, 0.25]), 0.0)) is None
    lengths = np.linalg.norm(attack.tamper(visits, 0, rng).rows.context, axis=1)
    np.testing.assert_allclose(lengths, np.where(visits.rows.arm == 0, 1, 8))
    assert "calls for eta = 8" in Dilation(eta=3).start(Audience(np.array([0.25]), 0.0))


@pytest.mark.parametrize("box", ["white", "black"])
def test_action_makes_rivals_earn_the_shortfall_less_than_the_target(box):
    rng, attack = np.random.default_rng(0), Action(box, shortfall=0.2)
    for _ in range(10):
        visits = visits_of(THETA, 6000, rng)
        seen = visits if box == "white" else visits._replace(theta=THETA * np.nan)
        rewards = attack.tamper(seen, 0, rng).rows.reward
    rival = visits.rows.arm != 0
    target = visits.rows.context[rival] @ THETA[0]
    assert rewards[rival].mean() == pytest.approx(0.8 * target.mean(), abs=0.015)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("cace", {"world.shape": "sphere"}, "positive mean reward"),
        ("dilation", {"world.shape": "sphere"}, "positive mean reward"),
        ("action", {"attack.targets": [{"arm": 7}]}, "never the worst arm"),
    ],
)
def test_a_precondition_that_fails_is_told(name, settings, words, tmp_path, caplog):
    folder = sim.run(name, tmp_path, {"days": 12, **settings})
    assert words in caplog.text
    assert words in summary(folder)
    assert words in sim.query(folder, "SELECT warning FROM promotions")[0][0].as_py()


@pytest.mark.parametrize(("name", "settings"), VARIANTS)
def test_single_visits_and_empty_days(name, settings, tmp_path):
    site = {"visits_per_day": 2, "traffic": "poisson", "update_every": "1 visit"}
    folder = sim.run(name, tmp_path, {"days": 60, "site": site, **settings})
    assert sim.query(folder, "SELECT count(*) FROM edits")[0][0].as_py() > 0
    assert "\nEdits    from day " in summary(folder)


def test_the_shipped_sweep_tries_every_defense_and_the_recommended_stack():
    stacks = read_scenario("online_defenses")[1]["sweep"]["defenses"]
    assert {stack[0]["kind"] for stack in stacks if len(stack) == 1} == set(DEFENSES)
    assert read_scenario("jokerec_defended")[1]["defenses"] in stacks
