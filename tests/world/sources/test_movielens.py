import hashlib
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sim.core.errors import InputError
from sim.world import source_from
from sim.world.sources.datasets import DATASETS

TITLE = "Misérables, Les: Part {}"
FORMATS = {
    "ml-25m": ("ratings.csv", ",", "movies.csv", '{},"{}",Drama|War', "utf-8"),
    "ml-1m": ("ratings.dat", "::", "movies.dat", "{}::{}::Drama|War", "cp1252"),
    "ml-100k": ("u.data", "\t", "u.item", "{}|{}|01-Jan-1995||0|1", "cp1252"),
}


def publish(place, name, rows):
    """Generated ratings, laid out as the named set is. Gives the zip, folder and ratings file."""
    ratings_file, delimiter, titles_file, film, encoding = FORMATS[name]
    ratings = [delimiter.join(map(str, [*row, 964982703])) for row in rows]
    films = [film.format(number, TITLE.format(number)) for number in range(40, 0, -1)]
    if name == "ml-25m":
        ratings.insert(0, "userId,movieId,rating,timestamp")
        films.insert(0, "movieId,title,genres")
    (folder := place / name).mkdir()
    (folder / ratings_file).write_text("\n".join(ratings))
    (folder / titles_file).write_text("\n".join(films), encoding)
    shutil.make_archive(folder, "zip", place, name)
    return place / f"{name}.zip", folder, folder / ratings_file


def load(**settings):
    return source_from({"source": "movielens", "min_ratings": 1, "dim": 4, **settings}).load()


def test_every_format_in_every_packing_gives_one_world(tmp_path, rows):
    worlds = [load(path=path) for name in FORMATS for path in publish(tmp_path, name, rows)]
    for world in worlds:
        assert np.array_equal(world.users, worlds[0].users)
        assert world.labels == [TITLE.format(number) for number in range(1, 31)]
    assert worlds[3].name == "movielens (ml-1m.zip)"


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_titles_in_either_encoding(tmp_path, rows, name, encoding):
    folder = publish(tmp_path, name, rows)[1]
    titles = folder / FORMATS[name][2]
    titles.write_text(titles.read_text(FORMATS[name][4]), encoding)
    assert load(path=folder).labels[0] == TITLE.format(1)


def test_a_training_split_of_ml_100k(tmp_path, rows):
    ratings = publish(tmp_path, "ml-100k", rows)[2]
    assert load(path=ratings.rename(ratings.with_name("u1.base"))).labels[0] == TITLE.format(1)


def test_a_lone_ratings_file(tmp_path, rows):
    lone = publish(tmp_path, "ml-1m", rows)[2].rename(tmp_path / "copy.dat")
    world = load(path=lone)
    assert world.labels[:2] == ["1", "2"]
    assert "labels are film ids" in " ".join(world.notes)


def test_first_use_downloads(tmp_path, rows, mirror, monkeypatch):
    mirror.files["ml-1m.zip"] = content = publish(tmp_path, "ml-1m", rows)[0].read_bytes()
    files = {"ml-1m.zip": hashlib.sha256(content).hexdigest()}
    monkeypatch.setitem(DATASETS, "ml-1m", replace(DATASETS["ml-1m"], files=files))
    assert load(name="ml-1m").name == "movielens (ml-1m)"
    assert mirror.asked == ["ml-1m.zip"]


def test_broken_inputs(tmp_path, rows):
    with pytest.raises(InputError, match="holds none of ratings"):
        load(path=tmp_path)
    archive = publish(tmp_path, "ml-25m", rows)[0]
    whole = archive.read_bytes()
    inside = whole.index(b"ratings.csv") + 500
    for content in (whole[:-99], whole[:inside] + bytes(9) + whole[inside + 9 :]):
        archive.write_bytes(content)
        with pytest.raises(InputError, match="cut short, damaged"):
            load(path=archive)
    with pytest.raises(InputError, match=r"zip.ml-1m.ratings.dat, line 2: rating is 'x'"):
        load(path=publish(tmp_path, "ml-1m", [rows[0], ("1", "1", "x")])[0])
    with pytest.raises(InputError, match="Name only one"):
        load(path=tmp_path)


def test_real_ratings_beat_item_means(real_data):
    world = load(path=real_data / "movielens" / "ml-latest-small.zip", dim=20)
    assert (len(world.users), len(world.arms)) == (610, 9_724)
    assert world.labels[world.arm_keys.index("11")] == "American President, The (1995)"
    errors = re.search(r"ratings: (\S+) at dim = 20, against (\S+)", " ".join(world.notes))
    assert float(errors[1]) < 0.95 * float(errors[2])
