import pytest

import sim
from tests.small import column, records
from tests.storage.support import write_run
from tests.studies.sweep.support import TINY

RESIDUAL, CLEAN = {"defenses": [{"kind": "residual"}]}, {"attack.method": "none"}


def labels(folder, *changes):
    for number, own in enumerate(changes):
        write_run(folder / str(number), own)
    return column(folder, "SELECT variant FROM variants JOIN runs USING (run_id) ORDER BY folder")


def test_seeds_pool(tmp_path):
    assert labels(tmp_path, {}, {"seed": 2}, {"world.seed": 5}) == ["oca"] * 3


@pytest.mark.parametrize(
    ("changes", "label"),
    [
        ({"attack.horizon_days": 1}, "oca, horizon_days=1"),
        ({"attack.margin": 0.5}, "oca, margin=0.5"),
        ({"attack.last_day": 9}, "oca, last_day=9"),
        ({"attack.targets": [{"arm": 3, "user": 7}]}, "oca, targets=arm 3 user 7"),
        ({"attack.targets": [{"arm": arm} for arm in range(6)]}, "oca, targets=list of 6"),
        ({"site.policy": "greedy"}, "oca, policy=greedy"),
        ({"world.users": 50}, "oca, users=50"),
        ({"days": 9}, "oca, days=9"),
        (RESIDUAL, "oca, residual"),
    ],
)
def test_any_other_setting_parts_runs_and_names_them(tmp_path, changes, label):
    plain, changed = labels(tmp_path, {}, changes)
    assert changed == label != plain


def test_arguments_are_named_only_where_they_tell_runs_apart(tmp_path):
    tight = {"kind": "residual", "c": 2}
    stacks = [[{"kind": "residual"}], [tight], [tight, {"kind": "throttle"}]]
    found = labels(tmp_path, *({"defenses": stack} for stack in stacks))
    assert found == ["oca, residual", "oca, residual(c=2)", "oca, residual + throttle"]


def test_changed_data_under_one_name_is_not_pooled(tmp_path):
    for number, checksum in enumerate("aab"):
        write_run(tmp_path / str(number), {"seed": number}, data_checksum=checksum)
    assert column(tmp_path, "SELECT runs FROM variant_scores ORDER BY ALL") == [1, 2]


def test_a_plugin_is_known_by_its_content(tmp_path):
    for number, (name, weight) in enumerate([("a.py", 1), ("a.py", 0.5), ("moved.py", 1)]):
        code = f"class Mine:\n def weigh(self, rows, update):\n  return rows.weight * {weight}\n"
        (tmp_path / name).write_text(code)
        changes = {"seed": number, "defenses": [{"kind": f"{tmp_path / name}:Mine"}]}
        sim.run(TINY, tmp_path / f"runs/{number}", changes)
    sql = "SELECT defense, runs FROM variant_scores ORDER BY runs"
    found = records(tmp_path / "runs", sql)
    assert [row["runs"] for row in found] == [1, 2]
    assert {row["defense"] for row in found} == {"Mine v1", "Mine v2"}


def test_a_run_is_paired_with_the_one_that_has_its_site_and_seeds(tmp_path):
    decoys = [{"seed": 2}, {"world.seed": 2}, {"world.noise": 0.3}, {"site.alpha": 1}]
    for number, decoy in enumerate(decoys):
        write_run(tmp_path / f"a{number}", CLEAN | decoy)
    write_run(tmp_path / "bare", CLEAN | {"attack.first_day": 20})
    write_run(tmp_path / "clean", CLEAN | RESIDUAL)
    write_run(tmp_path / "hit", RESIDUAL)
    (found,) = records(tmp_path, "FROM variants WHERE attacked")
    assert found["clean_run_id"].startswith("clean-")
    assert found["undefended_run_id"].startswith("bare-")
