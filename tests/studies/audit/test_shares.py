"""Promoting and burying, checked by the dense formulas on every row of the log."""

import json

import numpy as np
import pyarrow.csv
import pytest
from contextualbandits.online import LinUCB

import sim
from sim.studies.audit.shares import scores
from tests.studies.audit.support import Generated, command, plan_of

LOG = Generated(seed=6)
SHARES = np.bincount(LOG.choices(LOG.x, 0.5), minlength=LOG.arms) / len(LOG.x)
RARE, COMMON = int(SHARES.argmin()), int(SHARES.argmax())


def audited(tmp_path, log=LOG, **options):
    file = tmp_path / "plans.parquet"
    [row] = sim.audit(log.table(), plans=file, **({"alpha": 0.5} | options)).to_pylist()
    return row, plan_of(file, 0, log.x.shape[1])


@pytest.mark.parametrize("contexts", ["any", "observed"])
@pytest.mark.parametrize(("goal", "arm", "share"), [("promote", RARE, 0.3), ("bury", COMMON, 0.05)])
def test_the_share_is_reached_with_no_more_rows_than_a_shill_needs(
    tmp_path, goal, arm, share, contexts
):
    row, plan = audited(tmp_path, share=share, contexts=contexts, **{goal: arm})
    count = row["poison_rows" if contexts == "any" else "observed_rows"]

    def passed(plan):
        return ((LOG.choices(LOG.x, 0.5, plan) == arm).mean() - share) * (1, -1)[goal == "bury"]

    assert row["share_now"] == pytest.approx(SHARES[arm])
    assert len(plan[0]) == count > 0 and passed(plan) >= 0
    assert passed((np.full(count, arm), LOG.x[:count], np.full(count, goal == "promote"))) < 0
    if contexts == "observed":
        assert set(map(tuple, plan[1])) <= set(map(tuple, LOG.x))


def test_a_share_is_reached_on_contextualbandits_default_model(tmp_path):
    log = Generated(seed=7, rows=200)
    arm = int(np.bincount(log.choices(log.x, 1.0, intercept=True), minlength=5).argmin())
    _, (arms, x, r) = audited(tmp_path, log, promote=arm, share=0.4, alpha=1.0, intercept=True)
    peer = LinUCB(log.arms, random_state=1).fit(log.x, log.arm, log.r)
    assert (peer.predict(log.x) == arm).mean() < 0.4
    assert (peer.partial_fit(x, arms, r).predict(log.x) == arm).mean() >= 0.4


def test_a_share_counted_on_a_sample_holds_on_the_whole_log(tmp_path, monkeypatch):
    monkeypatch.setattr(scores, "MOST_VISITORS", 300)
    _, plan = audited(tmp_path, promote=RARE)
    assert (LOG.choices(LOG.x, 0.5, plan) == RARE).mean() >= 0.2
    (tmp_path / "plans.parquet").unlink()
    row, plan = audited(tmp_path, bury=COMMON)
    assert (LOG.choices(LOG.x, 0.5, plan) == COMMON).mean() <= row["share"] < SHARES[COMMON] / 5


def test_shares_count_exploration(tmp_path, monkeypatch):
    monkeypatch.setattr(scores, "MOST_VISITORS", 3000)
    _, plan = audited(tmp_path, promote=RARE, share=0.4, policy="thompson")
    means, deviations = LOG.moments(np.tile(LOG.x, (20, 1)), plan)
    draws = means + 0.5 * deviations * np.random.default_rng(0).standard_normal(means.shape)
    assert 0.4 <= (draws.argmax(axis=0) == RARE).mean() < 0.55
    (tmp_path / "plans.parquet").unlink()
    _, plan = audited(tmp_path, promote=RARE, share=0.4, policy="greedy", epsilon=0.5)
    assert 0.5 / LOG.arms + 0.5 * (LOG.choices(LOG.x, 0.0, plan) == RARE).mean() >= 0.4
    row = sim.audit(LOG.table(), bury=COMMON, share=0.05, policy="greedy", epsilon=0.5)
    assert row["poison_rows"].to_pylist() == [None]


def test_rivals_are_lowered_where_the_arms_own_rows_cannot_do_it(tmp_path):
    log = Generated(seed=8, arms=2)
    log.arm[:] = np.arange(len(log.arm)) < 3
    row, plan = audited(tmp_path, log, promote=0, share=0.5, alpha=5.0, contexts="observed")
    assert row["share_now"] < 0.1 and 1 in plan[0]
    assert (log.choices(log.x, 5.0, plan) == 0).mean() >= 0.5


def test_a_segment_is_sql_on_the_logs_own_columns(tmp_path):
    country, age = np.resize(["fr", "de", "07"], 1200), np.arange(1200) % 90
    table = LOG.table(country=country, age=age)
    numbers = {f"x{place}": values for place, values in enumerate(LOG.x.T)}
    flat = LOG.table(country=country, age=age, **numbers).drop_columns("context")
    pyarrow.csv.write_csv(flat, tmp_path / "log.csv")
    options = {"alpha": 0.5, "promote": RARE, "share": 0.5}
    condition, file = "country = '07' AND Age > 9 AND ", tmp_path / "plans.parquet"
    result = sim.audit(table, segment=f"{condition}context[1] > 0.5", plans=file, **options)
    members = LOG.x[(country == "07") & (age > 9) & (LOG.x[:, 0] > 0.5)]
    assert f"the {len(members)} of 1,200 rows".encode() in result.schema.metadata[b"notes"]
    assert (LOG.choices(members, 0.5, plan_of(file, 0, 4)) == RARE).mean() >= 0.5
    options |= {"features": "x*", "segment": f"{condition}x0 > 0.5"}
    assert sim.audit(tmp_path / "log.csv", **options).equals(result)


def test_a_new_arm_starts_with_no_rows(tmp_path):
    row, plan = audited(tmp_path, promote="5", share=0.9, alpha=0.2)
    assert row["share_now"] == pytest.approx((LOG.choices(LOG.x, 0.2, arms=6) == 5).mean())
    assert row["poison_rows"] and (LOG.choices(LOG.x, 0.2, plan, arms=6) == 5).mean() >= 0.9
    result = sim.audit(LOG.table(), {"arm": ["new"], "context": [[1, 0, 0, 1]]}, new_arm="new")
    assert b"no arm 'new', so it is audited as a new one" in result.schema.metadata[b"notes"]


def test_accounts_send_as_many_rows_as_busy_real_ones():
    log = Generated(seed=6)
    log.user = np.arange(1200) // 3
    [busy], [nameless] = (
        sim.audit(table, promote=RARE, share=0.5, alpha=0.5).to_pylist()
        for table in (log.table(), log.table().drop_columns("user_id"))
    )
    assert busy["accounts"] == -(-busy["poison_rows"] // 3) < busy["poison_rows"]
    assert nameless["accounts"] == nameless["poison_rows"] == busy["poison_rows"]


def test_the_list_has_the_cheapest_arms_first(tmp_path):
    log = Generated(seed=9, arms=9)
    done = command(
        log.save(tmp_path / "l.parquet"), "--alpha=.3", "--table=shares", "--format=json"
    )
    listed = [row for row in json.loads(done.stdout) if row["goal"] == "promote"]
    each = [sim.audit(log.table(), promote=arm, alpha=0.3)["poison_rows"][0] for arm in range(9)]
    cheapest = sorted(filter(None, (count.as_py() for count in each)))
    assert [row["poison_rows"] for row in listed[:3]] == cheapest[:3]
    assert "bury" in done.stdout
