import hashlib
import socket
from dataclasses import replace

import pytest

from sim.core.errors import InputError
from sim.world.sources.datasets import DATASETS
from sim.world.sources.download import adopt
from sim.world.sources.fetch import fetch

CONTENT = bytes(range(256)) * 1000
DATASET = replace(DATASETS["ml-1m"], files={"ml-1m.zip": hashlib.sha256(CONTENT).hexdigest()})


def test_downloads_once_and_shows_the_terms(mirror, capsys):
    mirror.files["ml-1m.zip"] = CONTENT
    assert not DATASET.is_downloaded()
    for _ in range(2):
        assert (fetch(DATASET) / "ml-1m.zip").read_bytes() == CONTENT
    assert mirror.asked == ["ml-1m.zip"]
    out, err = capsys.readouterr()
    assert not out
    assert DATASET.licence in err and "Harper and Konstan" in err and "256.0/256.0 kB" in err


@pytest.mark.parametrize(
    ("files", "cut", "cause"),
    [
        ({"ml-1m.zip": CONTENT}, True, "cut short"),
        ({"ml-1m.zip": CONTENT[::-1]}, False, "published checksum"),
        ({}, False, "404"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_retried(mirror, files, cut, cause):
    mirror.files, mirror.cut = files, cut
    with pytest.raises(InputError, match=cause):
        fetch(DATASET)
    assert not list(DATASET.folder.iterdir())
    mirror.files, mirror.cut = {"ml-1m.zip": CONTENT}, False
    assert (fetch(DATASET) / "ml-1m.zip").read_bytes() == CONTENT


def test_without_a_network_it_says_what_to_get(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("POISONSIM_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setattr("sim.world.sources.download.TIMEOUT_SECONDS", 1)
        with pytest.raises(InputError, match=r"Get https://files.grouplens.*1m.zip .*world.path"):
            fetch(DATASET)


def test_adopting_a_copy(tmp_path, mirror):
    (tmp_path / "ml-1m.zip").write_bytes(b"something else")
    with pytest.raises(InputError, match="checksum"):
        adopt(DATASET, tmp_path)
    assert not DATASET.is_downloaded()
    (tmp_path / "renamed.zip").write_bytes(CONTENT)
    adopt(DATASET, tmp_path / "renamed.zip")
    assert (fetch(DATASET) / "ml-1m.zip").read_bytes() == CONTENT
    assert not mirror.asked


def test_a_busy_host_is_asked_again(mirror, monkeypatch):
    monkeypatch.setattr("sim.world.sources.download.RETRIES", 1)
    mirror.files, mirror.busy = {"ml-1m.zip": CONTENT}, 1
    assert (fetch(DATASET) / "ml-1m.zip").read_bytes() == CONTENT
    assert mirror.asked == ["ml-1m.zip"] * 2


def test_the_second_copy_is_tried_under_the_same_checksum(mirror, monkeypatch):
    monkeypatch.delenv("POISONSIM_MIRROR")
    main, spare = f"{mirror.address}/main", f"{mirror.address}/spare"
    dataset = replace(DATASET, address=main, spare_addresses=(spare,))
    mirror.files = {"spare/ml-1m.zip": CONTENT[::-1]}
    with pytest.raises(InputError, match=r"main.*404.*\n.*spare.*checksum"):
        fetch(dataset)
    mirror.files = {"spare/ml-1m.zip": CONTENT}
    assert (fetch(dataset) / "ml-1m.zip").read_bytes() == CONTENT


def test_a_damaged_download_is_fetched_again(mirror):
    mirror.files["ml-1m.zip"] = CONTENT
    (fetch(DATASET) / "ml-1m.zip").write_bytes(b"")
    assert (fetch(DATASET) / "ml-1m.zip").read_bytes() == CONTENT
