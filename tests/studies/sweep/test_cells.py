import shutil
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.config.scenario_file import shipped_scenarios
from sim.core.errors import InputError
from sim.studies.sweep import cells, inputs
from sim.studies.sweep.cells import plan
from sim.studies.sweep.grid import read_grid
from sim.world.sources.generated import Generated
from tests.studies.sweep.support import PLUGIN, TINY_TOML, tiny


def jobs(scenario, overrides=()):
    return [job for batch in plan(read_grid(scenario, overrides)) for job in batch.jobs]


def names(scenario, overrides=()):
    return {job.name for job in jobs(scenario, overrides)}


def settings(scenario, overrides=()):
    return [job.about["settings"] for job in jobs(scenario, overrides)]


@given(*[st.lists(st.integers(3, 9), min_size=1, max_size=3)] * 2)
def test_each_distinct_combination_is_one_job(seeds, days):
    found = [(s["seed"], s["days"]) for s in settings(tiny({"seed": seeds, "days": days}))]
    assert sorted(found) == sorted(set(product(seeds, days)))


def test_whole_tables_replace_then_swept_keys_then_set():
    tables = [{"method": "tca", "first_day": 2, "lookback_days": 1, "max_rows": 1, "margin": 0.5}]
    scenario = tiny({"attack.margin": [0.25], "attack": tables})
    (attack,) = [s["attack"] for s in settings(scenario, ["attack.max_rows=9"])]
    assert (attack["targets"], attack["margin"], attack["max_rows"]) == ("paper", 0.25, 9)


def test_set_wins_over_a_swept_key_or_is_refused():
    scenario = tiny({"seed": [1, 2], "site.alpha": [1.0, 2.0]})
    assert [s["seed"] for s in settings(scenario, ["seed=7"])] == [7, 7]
    assert len(jobs(scenario, ["site={visits_per_day=5}"])) == 4
    with pytest.raises(InputError, match="which is swept"):
        jobs(scenario, ["site={alpha=3}"])


def test_keys_need_no_quotes(tmp_path):
    (tmp_path / "s.toml").write_text(TINY_TOML + '[sweep]\nattack.method = ["tca", "oca"]')
    assert [s["attack"]["method"] for s in settings(tmp_path / "s.toml")] == ["tca", "oca"]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({}, r"no \[sweep\]"),
        (3, "must be a table"),
        ({"seed": 3}, "sweep.seed must be a list"),
        ({"seed": []}, "sweep.seed must be a list"),
        ({"sweep.seed": [[1]]}, "itself"),
        ({"site.alpah": [1]}, "Did you mean 'alpha'"),
        ({"days": [5, 2]}, "With days = 2: attack.first_day"),
        ({"attack.targets": ["random", [{"arm": 6}]]}, "arms run from 0 to 5"),
        ({"defenses": [[{"kind": "absent.py:Absent"}]]}, "cannot load"),
        ({f"k{i}": list(range(100)) for i in range(10)}, "the limit is 100,000"),
        ({"seed": range(10**12)}, "the limit"),
    ],
)
def test_wrong_sweeps_are_refused(sweep, message):
    with pytest.raises(InputError, match=message):
        jobs(tiny(sweep))


def test_a_name_follows_the_settings_not_how_they_were_given():
    first = names(tiny({"seed": [1]}))
    assert first == names(tiny({"site.update_every": ["24h"]}))
    assert first < names(tiny({"seed": [2, 1]}))
    for change in ("days=6", "world.seed=1", "world.noise=0.2", "attack.margin=0.1"):
        assert first != names(tiny({"seed": [1]}), [change])


def test_a_name_follows_the_content_of_files_not_their_folder(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / "moody.py").write_text(PLUGIN)
    (home / "floor.txt").write_text("0.1")
    np.savez(home / "w.npz", users=np.eye(3), arms=np.eye(3))
    (home / "s.toml").write_text(
        'world = {source = "vectors", path = "w.npz"}\n'
        'sweep.defenses = [[{kind = "moody.py:Moody", path = "floor.txt"}]]'
    )
    seen = names(home / "s.toml")
    assert names(shutil.copytree(home, tmp_path / "copy") / "s.toml") == seen
    for change in (
        lambda: (home / "moody.py").write_text(PLUGIN.replace("-0.5", "-0.4")),
        lambda: (home / "floor.txt").write_text("0.2"),
        lambda: np.savez(home / "w.npz", users=np.eye(3), arms=-np.eye(3)),
    ):
        change()
        seen |= names(home / "s.toml")
    assert len(seen) == 4


def test_a_name_follows_the_code_that_runs_use(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "__file__", str(tmp_path / "sim/studies/sweep/inputs.py"))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "installed_moody.py").write_text(PLUGIN)
    scenario = tiny({"seed": [1]}, defenses=[{"kind": "installed_moody:Moody"}])
    seen = names(scenario)
    files = ["sim/report/a.py", "sim/linucb/a.py", "storage/a.py", "installed_moody.py"]
    for count, file in enumerate(files, start=1):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(f"edit = {count}")
        seen |= names(scenario)
        assert len(seen) == count


def test_a_class_that_workers_cannot_import_is_refused(monkeypatch):
    monkeypatch.setattr("__main__.Mine", type("Mine", (), {"weigh": print}), raising=False)
    with pytest.raises(InputError, match="Save the class in a file"):
        jobs(tiny({"seed": [1]}, defenses=[{"kind": "__main__:Mine"}]))


def test_a_world_is_loaded_once_unless_memory_is_short(monkeypatch):
    loads, load = [], Generated.load
    monkeypatch.setattr(Generated, "load", lambda self: loads.append(self.seed) or load(self))
    grid = read_grid(tiny({"seed": [1, 2], "world.noise": [0.1, 0.2], "world.seed": [5, 6]}))
    worlds = [batch.vectors() for batch in plan(grid)]
    assert loads == [5, 6]
    monkeypatch.setattr(cells, "KEPT_WORLD_BYTES", 0)
    assert np.array_equal(plan(grid)[1].vectors().users, worlds[1].users)
    assert loads == [5, 6, 5, 6, 6]


@pytest.mark.parametrize(("name", "count"), [("attacks", 15), ("update_periods", 25)])
def test_shipped_sweeps_need_no_download_and_share_their_targets(name, count):
    found = settings(shipped_scenarios()[name])
    assert len(found) == count
    assert {(s["world"]["source"], s["attack"]["targets"]) for s in found} == {
        ("generated", "random")
    }
