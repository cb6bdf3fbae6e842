import numpy as np
import pytest

import sim

PLUGIN = """
import numpy as np
from sim.attacks.base import Tampered

class Mine:
    def tamper(self, visits, arm, rng):
        rows, shown = visits.rows, visits.rows.arm.copy()
        {}
        return Tampered(rows, shown)
"""
SHORT = {"days": 13, "site.visits_per_day": 50}


def run_plugin(line, folder):
    (folder / "mine.py").write_text(PLUGIN.format(line))
    method = f"{folder / 'mine.py'}:Mine"
    return sim.run("dilation", folder / "run", {**SHORT, "attack.method": method})


def test_changes_made_in_place_are_logged_beside_the_true_values(tmp_path):
    folder = run_plugin("rows.reward -= 0.25; rows.context *= 3", tmp_path)
    sql = """SELECT field, count(*), avg(size), avg(fake_value - true_value),
        max(abs(true_value - if(field = 'reward', reward, 1)))
        FROM edits JOIN visits USING (visit, arm, day, model_version) GROUP BY 1 ORDER BY 1"""
    found = sim.query(folder, sql).to_pydict()
    assert found.pop("field") == ["context", "reward"]
    expected = [[150, 150], [2, 0.25], [2, -0.25], [0, 0]]
    np.testing.assert_allclose(list(found.values()), expected, atol=1e-12)


def test_a_swapped_arm_is_one_edit_and_the_attack_stops_on_its_last_day(tmp_path):
    folder = sim.run("action", tmp_path, {**SHORT, "attack.last_day": 12})
    sql = """SELECT DISTINCT day, field, size, fake_value = v.arm AND true_value != v.arm
        FROM edits JOIN visits v USING (visit, day) ORDER BY day"""
    rows = [tuple(row.values()) for row in sim.query(folder, sql).to_pylist()]
    assert rows == [(11, "arm", 1, True), (12, "arm", 1, True)]


def test_picked_share_is_the_sites_own_choice(tmp_path):
    # The model is frozen on the first day, so its picks are still those of a clean site.
    attacked = sim.run("action", tmp_path / "a", SHORT)
    clean = sim.run("action", tmp_path / "b", {**SHORT, "attack.method": "none"})
    (shares,) = sim.query(attacked, "FROM shares WHERE day = 11").to_pylist()
    picked = sim.query(clean, "SELECT avg((arm = 6)::INT) FROM visits WHERE day = 11")[0][0].as_py()
    assert shares["picked_share"] == picked < shares["shown_share"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("return rows", "Tampered"),
        ("rows = rows[1:]", "per visit"),
        ("rows.context = rows.context[:, 1:]", "context of 10 numbers"),
        ("rows.arm += 1", "arms and weights"),
        ("rows.weight *= 9", "arms and weights"),
        ("shown -= 10", "from 0 to 9"),
        ("shown = shown + 0.5", "whole numbers"),
        ("rows.reward[0] = np.nan", "no NaN"),
        ("rows.context[0] = np.inf", "no NaN"),
    ],
)
def test_a_wrong_result_is_refused(line, words, tmp_path):
    with pytest.raises(sim.InputError, match=f"Mine.tamper must return.*{words}"):
        run_plugin(line, tmp_path)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("dry_run", True),
        ("max_rows", 5),
        ("channel", "visits"),
        ("knowledge", "stale"),
        ("target_only", True),
        ("targets", [{"arm": 1}, {"arm": 2}]),
        ("targets", [{"arm": 1, "user": 2}]),
    ],
)
def test_settings_that_cannot_apply_are_refused(key, value, tmp_path):
    with pytest.raises(sim.InputError, match=f"attack.{key}.*one arm to all visitors"):
        sim.run("cace", tmp_path, {**SHORT, f"attack.{key}": value})
