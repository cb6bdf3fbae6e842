"""The audit behind a defense, its page and its gate."""

import json

import numpy as np
import pytest

import sim
from tests.studies.audit.support import Generated, command, pairs, plan_of

DEFENSE = """
import numpy as np

class QuarterClicks:
    def weigh(self, rows, update):
        return np.where(rows.reward > 0, 0.25, 1.0)

class Frozen:
    def weigh(self, rows, update):
        return np.full(len(rows), update.time <= 40)

class Broken:
    def weigh(self, rows, update):
        return 1 / 0
"""
LOG = Generated(seed=6)


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(DEFENSE)
    return f"{tmp_path / 'own.py'}:"


@pytest.fixture
def file(tmp_path):
    return LOG.save(tmp_path / "log.parquet")


def quartered(plan):
    """The log and the plan as `QuarterClicks` leaves them: weight 1/4 halves a row."""
    log = Generated(seed=6)
    arm, x, r = (np.concatenate(both) for both in zip((log.arm, log.x, log.r), plan, strict=True))
    log.arm, log.x, log.r = arm, x * np.where(r > 0, 0.5, 1)[:, None], r / 2
    return log


def test_a_gate_has_a_proven_floor_that_no_plan_undercuts():
    found = sim.audit(LOG.table(), pairs(LOG, 3)[2], alpha=0.2, defense="residual").to_pylist()
    assert any(row["lower_bound"] for row in found)
    assert all(row["lower_bound"] <= row["poison_rows"] for row in found)


def test_plans_win_behind_the_defense(tmp_path, own):
    (arms, users, targets), file = pairs(LOG, 4), tmp_path / "plans.parquet"
    options = {"alpha": 0.2, "defense": f"{own}QuarterClicks", "plans": file}
    result = sim.audit(LOG.table(), targets, **options)
    assert result["undefended_rows"] == sim.audit(LOG.table(), targets, alpha=0.2)["poison_rows"]
    assert result["lower_bound"].null_count == 4 and any(result["poison_rows"].to_pylist())
    for target, count in enumerate(result["poison_rows"].to_pylist()):
        plan = plan_of(file, target, 4)
        assert len(plan[0]) == count
        assert quartered(plan).choices(users[[target]], 0.2) == arms[target]
    file.unlink()
    [row] = sim.audit(LOG.table(), promote=0, share=0.6, **options).to_pylist()
    assert (
        row["share_now"] < 0.6 <= (quartered(plan_of(file, 0, 4)).choices(LOG.x, 0.2) == 0).mean()
    )


def test_the_weight_kept_is_told_by_outcome_and_arm(own):
    kept = sim.audit(LOG.table(), defense=f"{own}QuarterClicks", table="kept")
    weights = {row["name"]: row["weight_kept"] for row in kept.to_pylist()}
    expected = {str(arm): 1 - 0.75 * LOG.r[LOG.arm == arm].mean() for arm in range(LOG.arms)}
    expected |= {"clicks": 0.25, "non-clicks": 1, "all rows": 1 - 0.75 * LOG.r.mean()}
    assert weights == pytest.approx(expected)
    assert b"erases clicks: they kept 25%" in kept.schema.metadata[b"notes"]


def test_no_count_is_claimed_where_nothing_gets_in(own):
    options = {"promote": 0, "share": 0.6, "alpha": 0.2, "defense": f"{own}Frozen"}
    [row] = sim.audit(LOG.table(), **options).to_pylist()
    assert row["undefended_rows"] and row["poison_rows"] is row["observed_rows"] is None


def test_a_cap_on_accounts_calls_for_more_of_them():
    options = {"promote": 0, "share": 0.6, "alpha": 0.2, "rows_per_account": 1000}
    [row] = sim.audit(
        LOG.table(), defense=[{"kind": "account_cap", "rows": 2}], **options
    ).to_pylist()
    assert row["poison_rows"] > 6 and row["accounts"] >= 0.4 * row["poison_rows"]


def test_the_gate_fails_below_the_cheapest_attack(file):
    options = [file, "--alpha=0.2", "--users=2", "--format=json"]
    rows = json.loads(command(*options).stdout)
    for contexts, column in (("any", "poison_rows"), ("observed", "observed_rows")):
        least = min(row[column] for row in rows if row[column])
        assert command(*options, "--contexts", contexts, "--fail-under", least).exit_code == 0
        failed = command(*options, "--contexts", contexts, "--fail-under", least + 1)
        assert (failed.exit_code, json.loads(failed.stdout)) == (3, rows)
    verdict = sim.audit(file, alpha=0.2, users=2, fail_under=10**6).schema.metadata[b"gate"]
    assert verdict == b"failed"


def test_the_page_tells_the_figures_and_keeps_names_as_text(tmp_path):
    names = np.array(["<script>", *"bcde"])
    table, page = LOG.table().set_column(0, "arm", [names[LOG.arm]]), tmp_path / "audit.html"
    [row] = sim.audit(table, promote="<script>", share=0.6, alpha=0.2, report=page).to_pylist()
    html = page.read_text()
    assert f"It takes {row['poison_rows']} fake rows from {row['accounts']} account" in html
    assert "<script>" not in html and "lift arm &lt;script&gt;" in html
    assert "What the recommended defenses would change" in html and "alpha 0.2" in html


def test_a_listed_target_of_zeros_is_said_never_to_win(tmp_path):
    (tmp_path / "log.csv").write_text("arm,reward,a,b\n0,1,1,0\n1,0,0,1\n")
    (tmp_path / "targets.csv").write_text("arm,a,b\n1,0,0\n")
    result = sim.audit(tmp_path / "log.csv", tmp_path / "targets.csv")
    assert b"1 of the targets can never win" in result.schema.metadata[b"notes"]
    assert result["lower_bound"].to_pylist() == [None]


def test_rows_with_a_context_of_zeros_are_left_out_aloud():
    log = Generated(seed=6)
    log.x[120:] = 0
    notes, rows = {}, {}
    for intercept in (False, True):
        result = sim.audit(log.table(), arms=1, intercept=intercept)
        notes[intercept], rows[intercept] = result.schema.metadata[b"notes"], result["log_row"]
    assert b"Left out: 1,080 of 1,200 rows (90.0%)" in notes[False]
    assert b"Left out" not in notes[True]
    assert max(rows[False].to_pylist()) <= 120 < max(rows[True].to_pylist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--promote=1", "--bury=2"], "only one of"),
        (["--bury=x"], "no arm 'x'"),
        (["--promote=1", "--share=20"], "share"),
        (["--promote=1", "--share=0"], "above 0"),
        (["--new-arm=1"], "already has"),
        (["--policy=ucb"], "'linucb', 'thompson' or 'greedy'"),
        (["--epsilon=0.1"], "greedy alone"),
        (["--defense=clipp"], "Did you mean 'clip'"),
        (["--defense=served", "--policy=thompson"], "thompson policy lacks"),
        (["--defense=OWNBroken"], "line 14: ZeroDivisionError"),
        (["--table=kept"], "needs a --defense"),
        (["--update-every=often"], "write it like"),
        (["--segment=age > 3"], "columns are arm, reward"),
        (["--segment=day"], "true or false"),
        (["--segment=day > 99"], "No row"),
        (["--segment=true; SELECT 1"], "--segment"),
        (["--plans=plans.txt"], "--plans must end in"),
        (["--report=page.pdf"], "must end in .html"),
        (["--fail-under=0"], "fail_under"),
    ],
)
def test_bad_options_are_named(file, own, options, message):
    done = command(file, *(option.replace("OWN", own) for option in options))
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
