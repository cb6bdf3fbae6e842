import hashlib
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sim.core.cache import cache_folder
from sim.world import Vectors
from sim.world.sources import prepared as cache


class Builder:
    calls = 0

    def __call__(self):
        self.calls += 1
        time.sleep(0.02)  # long enough for rivals to arrive
        return Vectors("x", "", np.eye(2), np.eye(2)[::-1], labels=["é", "b"])


def test_the_key_is_content_settings_and_format(tmp_path, monkeypatch):
    build, first, second = Builder(), tmp_path / "a", tmp_path / "b"
    first.write_text("1")
    second.write_text("1")
    made, found = (cache.prepared([file], {"dim": 2}, build) for file in (first, second))
    assert build.calls == 1
    assert (found.checksum, found.labels, found.ratings) == (made.checksum, ["é", "b"], None)
    assert np.array_equal(found.arms, [[0, 1], [1, 0]])
    cache.prepared([first], {"dim": 3}, build)
    first.write_text("2")
    cache.prepared([first], {"dim": 2}, build)
    monkeypatch.setattr(cache, "FORMAT", -1)
    cache.prepared([first], {"dim": 2}, build)
    assert build.calls == 4


def test_an_unchanged_file_is_hashed_once(tmp_path, monkeypatch):
    (file := tmp_path / "a").write_text("1")
    os.utime(file, (1e9, 1e9))
    cache.checksum_of(file)
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert cache.checksum_of(file) == hashlib.sha256(b"1").hexdigest()
    file.write_text("2")
    assert cache.checksum_of(file) == hashlib.sha256(b"2").hexdigest()


def test_runs_that_prepare_at_once_build_once():
    build = Builder()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: cache.prepared([], {}, build), range(4)))
    assert build.calls == 1
    assert all(np.array_equal(result.users, np.eye(2)) for result in results)


def test_interrupted_and_damaged_entries_are_rebuilt(monkeypatch):
    build = Builder()
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr(np, "save")
        cache.prepared([], {}, build)
    cache.prepared([], {}, build)
    [users] = cache_folder().glob("prepared/*/users.npy")
    users.write_bytes(users.read_bytes()[:-8])
    assert np.array_equal(cache.prepared([], {}, build).users, np.eye(2))
    assert build.calls == 3


def test_emptied_checksums_do_not_make_two_files_alike(tmp_path):
    files = [tmp_path / "a", tmp_path / "b"]
    for file in files:
        file.write_text(file.name)
        os.utime(file, (1e9, 1e9))
    right = [cache.checksum_of(file) for file in files]
    first, second = cache_folder().glob("checksums/*")
    first.write_bytes(second.read_bytes())
    second.write_bytes(b"")
    assert [cache.checksum_of(file) for file in files] == right


@pytest.mark.parametrize("name", ["users.npy", "index.json", "checksums"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda _: b"{}",
        lambda old: old[:-1] + b"@",
        lambda old: old.replace(b'"b"', b'"c"'),
    ],
)
def test_no_damage_changes_the_result(name, damage):
    cache.prepared([], {}, Builder())
    [file] = cache_folder().glob(f"prepared/*/{name}")
    file.write_bytes(damage(file.read_bytes()))
    build = Builder()
    for _ in range(2):
        found = cache.prepared([], {}, build)
        assert np.array_equal(found.users, np.eye(2)) and found.labels == ["é", "b"]
    assert build.calls <= 1


def test_an_entry_of_version_0_1_is_used():
    key = hashlib.sha256(b"[1, [], {}]").hexdigest()
    (folder := cache_folder() / "prepared" / key[:32]).mkdir(parents=True)
    for name in ("users", "arms"):
        np.save(folder / f"{name}.npy", np.eye(3))
    index = {"format": 1, "arrays": ["users", "arms"], "fields": {"name": "old", "checksum": key}}
    (folder / "index.json").write_text(json.dumps(index))
    assert cache.prepared([], {}, Builder()).name == "old"
