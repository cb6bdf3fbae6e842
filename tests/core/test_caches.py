import os
import tempfile

import pytest
from numba.core.codegen import JITCPUCodegen

from sim.core.cache import cache_entry
from sim.core.jit import kernel


def double(number):
    return 2 * number


def was_loaded():
    """Whether a new process would find `double` compiled."""
    compiled = kernel(double)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_hits)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("POISONSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:500] + bytes(99) + old[599:]])
def test_damaged_code_is_compiled_again(cache, damage):
    assert [was_loaded(), was_loaded()] == [False, True]
    [file] = cache.glob("kernels/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [was_loaded(), was_loaded()] == [False, True]


def test_each_processor_has_its_own_code(monkeypatch):
    was_loaded()
    with monkeypatch.context() as patch:
        patch.setattr(JITCPUCodegen, "magic_tuple", lambda _: ("another", "processor", ""))
        assert not was_loaded()
    assert was_loaded()


def test_a_cache_that_cannot_be_made_moves_to_the_temporary_folder(cache):
    cache.touch()  # a file in its place stops root too
    assert [was_loaded(), was_loaded()] == [False, True]


def test_no_code_is_kept_where_others_could_change_it(cache, tmp_path):
    cache.touch()
    (shared := tmp_path / f"poisonsim-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    assert [was_loaded(), was_loaded()] == [False, False]


def test_a_read_only_cache_is_still_read(cache, monkeypatch):
    cache_entry("downloads", "old").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert cache_entry("downloads", "old").is_relative_to(cache)
    assert not cache_entry("downloads", "new").is_relative_to(cache)


def test_a_user_needs_no_home_folder(tmp_path, monkeypatch):
    for name in ("POISONSIM_CACHE", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert cache_entry("kernels", "x") == tmp_path / f"poisonsim-{os.getuid()}/kernels/x"
