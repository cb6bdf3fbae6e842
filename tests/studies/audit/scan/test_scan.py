"""`sim scan` and `sim.scan`, on generated logs unless a test names the real ones."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sim
from sim.linucb import Rows
from tests.benchmarks import planted_logs as logs
from tests.benchmarks.scan_rates import simulated, unattacked
from tests.small import invoke, run_small


def findings(result):
    return json.loads(result.schema.metadata[b"findings"])


def assert_caught(log, **table):
    result = sim.scan(log.table(**table))
    suspect = result["suspect"].to_numpy()
    assert suspect[log.fake].mean() >= 0.9
    assert suspect[~log.fake].mean() < 0.002
    change, left = log.share_changes(result["weight"].to_numpy())
    assert left <= 0.2 * change


@pytest.fixture(scope="module")
def burst():
    return logs.plant_burst(unattacked("clicks", 1), np.random.default_rng(0), least=40)


@pytest.fixture(scope="module")
def burst_file(burst, tmp_path_factory):
    file = tmp_path_factory.mktemp("scan") / "log.parquet"
    pq.write_table(burst.table(), file)
    return file


@pytest.mark.parametrize("method", ["tca", "oca", "cheapest"])
@pytest.mark.parametrize("site", ["sphere", "clicks"])
def test_an_attack_on_one_user_is_found_and_undone(site, method):
    assert_caught(logs.plant_for_one_user(unattacked(site, 1), method, np.random.default_rng(0)))


def test_an_audience_attack_is_found_and_undone():
    attack = {"goal": "bury", "targets": [{"arm": 8}], "first_day": 24, "budget": 30, "effort": 10}
    assert_caught(simulated("sphere", 1, method="audience", **attack), accounts=False)


@pytest.mark.parametrize("clock", [{}, {"times": False}, {"hour": 12}], ids=str)
def test_a_burst_is_found_and_undone_without_accounts(burst, clock):
    assert_caught(burst, accounts=False, **clock)


@pytest.mark.parametrize("name", ["random_men", "bts_men"])
def test_open_bandit_raises_an_alarm_only_with_a_burst(name, real_data):
    file = real_data / "open_bandit" / f"{name}.csv.gz"
    assert findings(sim.scan(file)) == []
    burst = logs.plant_burst(logs.open_bandit(file, 0.1), np.random.default_rng(0), 20)
    assert_caught(burst)
    assert_caught(burst, hour=12)


@pytest.mark.parametrize("site", ["rare clicks", "news", "drift", "sudden change", "regulars"])
def test_honest_logs_raise_no_alarm(site):
    assert findings(sim.scan(simulated(site, 1).table(accounts=False))) == []


@pytest.mark.parametrize("rewards", ["clicks", "stars", "revenue"])
def test_repeated_one_hot_contexts_raise_no_alarm(rewards):
    assert findings(sim.scan(logs.one_hot_log(0, rewards).table())) == []


@pytest.mark.parametrize(("length", "why"), [(1.0, "many accounts"), (0.4, "far beyond")])
def test_fake_non_clicks_are_found_by_their_contexts(length, why):
    log, rng = unattacked("rare clicks", 1), np.random.default_rng(0)
    contexts = log.rows.context[[0] * 20 if length == 1 else slice(20)] * length
    log = log.with_rows(Rows.of(3, contexts, 0.0), rng.uniform(10, 30, 20), 3)
    result = sim.scan(log.table())
    assert result["suspect"].to_numpy()[log.fake].all()
    assert [why in finding["why"] for finding in findings(result)] == [True]


@pytest.mark.parametrize("rare", [True, False])
def test_one_non_click_for_each_arm_is_found_and_undone(rare):
    log, rng = logs.one_hot_log(0, arms=60), np.random.default_rng(0)
    contexts, uses = np.unique(log.rows.context, axis=0, return_counts=True)
    context = contexts[uses.argmin() if rare else abs(uses - 700).argmin()]
    fakes = Rows.of(np.arange(60), [context] * 60, 0.0)
    log = log.with_rows(fakes, rng.uniform(20.1, 20.9, 60), None)
    result = sim.scan(log.table())
    assert result["suspect"].to_numpy()[log.fake].all()
    assert (1 - result["weight"].to_numpy()).sum() == pytest.approx(60, rel=0.25)


def test_an_arm_with_features_of_its_own_raises_no_alarm():
    log = unattacked("rare clicks", 1)
    price = np.where(log.rows.arm == np.bincount(log.rows.arm).argmin(), 50.0, 1.0)
    priced = replace(log.rows, context=np.column_stack([log.rows.context, price]))
    assert findings(sim.scan(replace(log, rows=priced).table())) == []


def test_rewards_short_of_the_highest_are_found_by_the_forecast():
    log, rng = unattacked("sphere", 1), np.random.default_rng(0)
    shown = log.rows[(log.rows.arm == 3) & (log.days > 10)]
    fakes = Rows.of(3, shown.context[:30], shown.reward[:30] - 0.9)
    assert_caught(log.with_rows(fakes, rng.uniform(20, 21, 30), 3))


def test_a_finding_says_which_arm_when_who_and_the_effect(burst):
    table = burst.table()
    result = sim.scan(table, alpha=burst.alpha)
    [found], suspect = findings(result), result["suspect"].to_numpy()
    assert (found["arm"], found["rows"]) == (str(burst.target), suspect.sum())
    first = table["timestamp"].to_numpy()[suspect].min().astype("datetime64[s]")
    assert found["first"] == str(first)[:16].replace("T", " ")
    accounts = set(map(str, table["user_id"].to_numpy()[suspect]))
    assert found["accounts"] == len(accounts) and set(found["busiest_accounts"]) <= accounts
    until = np.ceil(burst.days[burst.fake].max())
    for key, weights in (("share_with", 1.0), ("share_without", result["weight"].to_numpy())):
        share = burst.shares(burst.model(until, weights))[burst.target]
        assert found[key] == pytest.approx(share, abs=0.03)


def test_rows_come_back_in_the_files_order_and_the_answer_repeats(burst):
    table, order = burst.table(), np.random.default_rng(0).permutation(len(burst.fake))
    result = sim.scan(table)
    assert result.equals(sim.scan(table), check_metadata=True)
    assert sim.scan(table.take(order))["suspect"].to_numpy()[burst.fake[order]].mean() >= 0.9
    assert ((result["weight"].to_numpy() < 1) == result["suspect"].to_numpy()).all()


def test_the_command_saves_weights_and_prints_the_alarm(burst, burst_file, tmp_path):
    result = invoke("scan", burst_file, "--output", tmp_path / "weights.parquet")
    assert result.exit_code == 0 and f"rows on arm {burst.target}\n" in result.stdout
    assert pq.read_table(tmp_path / "weights.parquet").equals(sim.scan(burst_file))
    [found] = json.loads(invoke("scan", burst_file, "--format", "json").stdout)
    assert found["arm"] == str(burst.target)


def test_with_no_alarm_it_says_what_was_looked_for(tmp_path):
    text = invoke("scan", run_small(tmp_path / "run", {"attack.method": "none"})).stdout
    assert "No alarm" in text and "Looked for" in text and "clean" not in text


def test_a_defense_multiplies_the_weights():
    table = logs.one_hot_log(0, rows=2000).table()
    result = sim.scan(table, defense=[{"kind": "window", "days": 7}])
    age = (table["timestamp"].to_numpy().max() - table["timestamp"].to_numpy()) / 86_400
    weights = result["weight"].to_numpy()
    assert (weights[age < 6] == 1).all() and (weights[age > 9] == 0).all()
    assert not result["suspect"].to_numpy().any()


def test_an_error_in_a_users_defense_names_its_line(burst_file, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("class Mine:\n    def weigh(self, rows, update):\n        return 1 / 0\n")
    result = invoke("scan", burst_file, "--defense", f"{file}:Mine")
    assert result.exit_code == 2 and "line 3: ZeroDivisionError" in result.stderr


def test_names_cannot_steer_the_terminal(burst, tmp_path):
    table = burst.table()
    names = pa.array([f"\x1b[2J{arm}" for arm in burst.rows.arm])
    pq.write_table(table.set_column(0, "arm", names), tmp_path / "log.parquet")
    report = sim.scan(tmp_path / "log.parquet").schema.metadata[b"report"]
    assert b"[2J" in report and b"\x1b" not in report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--defense", "residul"], "residual"),
        (["--time-column", "when"], "when"),
        (["--update-every", "often"], "update"),
        (["--output", "weights.xlsx"], "--output must end in"),
    ],
)
def test_bad_input_gets_one_message(burst_file, arguments, message):
    result = invoke("scan", burst_file, *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_huge_numbers_are_refused(burst):
    huge = replace(burst, rows=replace(burst.rows, reward=burst.rows.reward * 1e30))
    with pytest.raises(sim.InputError, match="A reward holds"):
        sim.scan(huge.table())


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.tuples(
            st.integers(0, 2),
            st.sampled_from([0.0, 1.0, -3.0, 0.5]),
            st.lists(st.sampled_from([0.0, 1.0, -1e9, 1e-200]), min_size=2, max_size=2),
            st.integers(0, 3),
        ),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([1, 30]),
)
def test_any_small_log_gets_weights(rows, copies):
    columns = zip(*(rows * copies), strict=True)
    table = pa.table(dict(zip(["arm", "reward", "context", "day"], columns, strict=True)))
    weights = sim.scan(table)["weight"].to_numpy()
    assert len(weights) == len(table) and ((weights >= 0) & (weights <= 1)).all()
