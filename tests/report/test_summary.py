from sim.report.summary import summary
from tests.small import column, run_small


def test_it_says_what_an_attack_changed_and_from_which_day(tmp_path):
    run = run_small(tmp_path / "run", {"attack.method": "cace"})
    sizes = column(run, "SELECT true_value - fake_value FROM edits")
    changed = f"lowered {len(sizes)} rewards of rival arms, by {sum(sizes) / len(sizes):.3g} each"
    assert min(sizes) > 0
    assert "from day 4 to " in summary(run) and changed in summary(run)


def test_it_mentions_targets_that_lead_after_the_horizon(tmp_path):
    delay = [{"kind": "delay", "share": 1.0, "min_days": 2}]
    run = run_small(tmp_path / "run", {"attack.horizon_days": 0, "defenses": delay})
    sql = """SELECT DISTINCT attack_day FROM holds JOIN attacks ON attacks.day = attack_day
        WHERE ucb_margin > 1e-6 AND NOT success"""
    assert f"in {len(column(run, sql))} of the failures the target led after" in summary(run)
