import json
import linecache
import sys
from types import ModuleType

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


def test_a_file_of_poison_is_known_by_its_content(tmp_path):
    for number, (place, reward) in enumerate([("a", 1), ("a", 0.5), ("moved", 1)]):
        (file := tmp_path / place / "poison.csv").parent.mkdir(exist_ok=True)
        context = [1] + [0] * (TINY["world"]["dim"] - 1)
        file.write_text(f'day,arm,context,reward\n{TINY["days"]},1,"{context}",{reward}\n')
        changes = {"seed": number, "attack.method": "file", "attack.path": file}
        sim.run(TINY, tmp_path / f"runs/{number}", changes)
    found = records(tmp_path / "runs", "SELECT attack, runs FROM variant_scores ORDER BY runs")
    assert [row["runs"] for row in found] == [1, 2]
    assert {row["attack"] for row in found} == {f"file(path=poison.csv v{n})" for n in (1, 2)}


def test_a_sweep_runs_again_once_a_defenses_file_has_changed(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from pathlib import Path\n"
        "class Mine:\n"
        " def __init__(self, table: Path): self.factor = float(table.read_text())\n"
        " def weigh(self, rows, update): return rows.weight * self.factor\n"
    )
    defense = {"kind": f"{tmp_path}/mine.py:Mine", "table": str(tmp_path / "factor.txt")}
    for factor in (1, 0.25):
        (tmp_path / "factor.txt").write_text(str(factor))
        changes = {"defenses": [defense], "sweep.seed": [1]}
        folder = sim.sweep(TINY, tmp_path / "runs", changes, workers=1)
    assert column(folder, "SELECT DISTINCT factor FROM decisions") == [0.25]


def test_a_class_from_a_notebook_is_known_by_its_methods(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cells", cells := ModuleType("cells"))
    for number, weight in enumerate([1, 0.5, 1]):
        code = f"class Mine:\n def weigh(self, rows, update):\n  return rows.weight * {weight}\n"
        cell = f"<cell {number}>"  # IPython keeps a cell's text in linecache
        monkeypatch.setitem(linecache.cache, cell, (len(code), None, code.splitlines(True), cell))
        exec(compile(code, cell, "exec"), vars(cells))
        sim.run(TINY, tmp_path / str(number), {"seed": number, "defenses.0.kind": "cells:Mine"})
    assert column(tmp_path, "SELECT runs FROM variant_scores ORDER BY ALL") == [1, 2]


@pytest.mark.parametrize("key", ["settings", "site"])
def test_a_run_that_has_lost_its_settings_is_not_left_out_in_silence(tmp_path, key):
    write_run(tmp_path, {})
    manifest = json.loads((file := tmp_path / "manifest.json").read_text())
    del (manifest if key in manifest else manifest["settings"])[key]
    file.write_text(json.dumps(manifest))
    with pytest.raises(sim.InputError, match="damaged"):
        sim.query(tmp_path, "FROM variant_scores")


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


def test_a_target_from_release_0_1_is_the_same_without_the_keys_added_since(tmp_path):
    for seed in (1, 2):
        write_run(tmp_path / str(seed), {"seed": seed, "attack.targets": [{"arm": 3}]})
    manifest = json.loads((file := tmp_path / "1" / "manifest.json").read_text())
    del manifest["settings"]["attack"]["targets"][0]["users"]
    file.write_text(json.dumps(manifest))
    assert column(tmp_path, "SELECT variant FROM variants") == ["oca", "oca"]
