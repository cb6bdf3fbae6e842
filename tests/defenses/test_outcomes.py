"""No shipped defense erases an outcome of honest visits, however rare it is."""

from functools import cache

import numpy as np
import pyarrow.csv
import pytest

import sim
from sim.core.arrays import unit
from sim.defenses import DEFENSES
from sim.linucb import LinUCB, Rows
from tests.defenses.bench import trainer_for

ARMS, DIM, DAYS, VISITS = 8, 5, 24, 800
# `served` drops a replayed log's rows, and the others never look at a reward.
LOOK_AT_REWARDS = sorted(
    DEFENSES.keys() - {"served", "window", "discount", "delay", "duplicates", "uncertainty"}
)


def weight_ratio(kind, days, arms, high, **settings):
    """Mean weight of the high rewards over that of the others, once the defense has settled."""
    trainer = trainer_for([(kind, settings)], arms, days[0].context.shape[1])
    rows = Rows.join(days)
    ends = np.cumsum([len(day) for day in days])
    for number, (day, end) in enumerate(zip(days, ends, strict=True), 1):
        trainer.offer(day, np.arange(end - len(day), end))
        trainer.update(number)
    kept, ids = trainer.history()
    weights = np.zeros(len(rows))
    weights[ids] = kept.weight
    late = np.arange(len(rows)) >= len(rows) // 2
    return weights[late & high(rows.reward)].mean() / weights[late & ~high(rows.reward)].mean()


@cache
def honest_days(rate, amount):
    """A generated site's visits, of which about `rate` earn something."""
    rng, model, days = np.random.default_rng(0), LinUCB(ARMS, DIM, 0.5), []
    theta = rng.standard_normal((ARMS, DIM))
    for _ in range(DAYS):
        x = unit(rng.standard_normal((VISITS, DIM)) + 2 * np.eye(DIM)[0])
        arm = model.choose(x, rng.random(VISITS))[0]
        odds = rate / (1 - rate) * np.exp(0.4 * np.vecdot(x, theta[arm]))
        earns = rng.random(VISITS) < odds / (1 + odds)
        reward = {
            "0/1": earns,
            "-1/+1": 2.0 * earns - 1,
            "purchase": earns * np.minimum(0.1 * rng.lognormal(size=VISITS), 1),
        }[amount]
        days.append(Rows.of(arm, x, reward))
        model.add(days[-1])
    return days


@pytest.mark.parametrize("kind", LOOK_AT_REWARDS)
@pytest.mark.parametrize(
    ("rate", "amount"),
    [(0.005, "0/1"), (0.05, "0/1"), (0.5, "0/1"), (0.99, "0/1"),
     (0.005, "-1/+1"), (0.2, "-1/+1"), (0.99, "-1/+1"), (0.03, "purchase"), (0.8, "purchase")],
)  # fmt: skip
def test_clicks_keep_the_weight_of_other_visits(kind, rate, amount):
    days = honest_days(rate, amount)
    split = 0.165 if (rate, amount) == (0.8, "purchase") else 0  # the mean purchase
    assert 0.8 < weight_ratio(kind, days, ARMS, lambda reward: reward > split) < 1.25


def test_a_narrow_gate_keeps_rare_clicks_too():
    days = honest_days(0.005, "0/1")
    assert weight_ratio("residual", days, ARMS, lambda reward: reward > 0, c=2.0) > 0.95


@pytest.mark.parametrize("kind", LOOK_AT_REWARDS)
@pytest.mark.parametrize("name", ["random_men", "bts_men"])
def test_real_clicks_keep_the_weight_of_other_visits(real_data, kind, name):
    log = pyarrow.csv.read_csv(real_data / "open_bandit" / f"{name}.csv.gz")
    codes = [log[f"user_feature_{i}"].combine_chunks().dictionary_encode() for i in range(4)]
    x = unit(np.hstack([np.eye(len(code.dictionary))[code.indices] for code in codes]))
    rows = Rows.of(log["item_id"], x, log["click"])
    days = [rows[part] for part in np.array_split(np.arange(len(rows)), 25)]
    assert 0.8 < weight_ratio(kind, days, 34, lambda reward: reward > 0) < 1.25


@pytest.mark.parametrize(("kind", "rate"), [("influence", 0.005), ("duplicates", 0.99)])
def test_a_small_live_site_weighs_both_outcomes_alike_from_its_first_day(tmp_path, kind, rate):
    world = {"source": "generated", "users": 200, "arms": 8, "dim": 4}
    scenario = {
        "seed": 77,
        "days": 30,
        "world": world | {"rewards": "binary", "click_rate": rate},
        "site": {"visits_per_day": 500, "alpha": 0.2},
        "attack": {"method": "none"},
        "defenses": [{"kind": kind}],
    }
    sql = "SELECT avg(weight) FILTER (reward = 1) / avg(weight) FILTER (reward = 0) FROM visits"
    assert 0.8 < sim.query(sim.run(scenario, tmp_path / "run"), sql)[0][0].as_py() < 1.25
