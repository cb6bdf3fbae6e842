import io
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from sim.core.errors import InputError
from sim.world import source_from
from sim.world.sources.datasets import JESTER


def load(**settings):
    return source_from({"source": "jester", **settings}).load()


def test_real_ratings_from_download_to_cached_vectors(real_data, mirror):
    mirror.files = {name: (real_data / "jester" / name).read_bytes() for name in JESTER.files}
    vectors = pickle.loads(pickle.dumps(load()))
    assert JESTER.is_downloaded()
    assert (vectors.users.shape, vectors.arms.shape) == ((37_319, 35), (40, 35))
    assert vectors.labels[vectors.arm_keys.index("15")].startswith("Q: What did the blind person")

    # The keys lead back to the published sheet.
    sheet = zipfile.ZipFile(JESTER.folder / "jester_dataset_1_1.zip").read("jester-data-1.xls")
    book = CalamineWorkbook.from_filelike(io.BytesIO(sheet))
    published = book.get_sheet_by_index(0, load_merged_cells=False)
    row = published.to_python(nrows=200)[int(vectors.user_keys[50]) - 1]
    assert np.allclose(10 * vectors.ratings[50], [row[int(key)] for key in vectors.arm_keys])

    # The same factors by another route: the eigenvectors of R'R.
    squares, directions = np.linalg.eigh(vectors.ratings.T @ vectors.ratings)
    arms = directions[:, -35:] * squares[-35:] ** 0.25
    users = vectors.ratings[:99] @ directions[:, -35:] * squares[-35:] ** -0.25
    cosines = users @ arms.T / np.outer(*(np.linalg.norm(side, axis=1) for side in (users, arms)))
    assert np.allclose(vectors.users[:99] @ vectors.arms.T, cosines)

    # The same content under another path is found in the cache, with no heavy import.
    script = """import sys
from sim.world import source_from
print(source_from({"source": "jester", "path": sys.argv[1]}).load().checksum)
print(*{"scipy", "duckdb", "pooch", "pyarrow", "python_calamine", "numba"} & set(sys.modules))"""
    printed = subprocess.check_output([sys.executable, "-c", script, real_data / "jester"])
    assert printed.decode().split() == [vectors.checksum]


def test_more_dimensions_than_jokes():
    with pytest.raises(InputError, match="20 jokes span at most 20"):
        load(jokes=20)


def test_missing_and_damaged_files(tmp_path):
    with pytest.raises(InputError, match="neither jester_dataset_1_1"):
        load(path=tmp_path)
    for number in (1, 2, 3):
        (tmp_path / f"jester-data-{number}.xls").write_text("not a sheet")
    with pytest.raises(InputError, match="not a Jester sheet"):
        load(path=tmp_path)
    (tmp_path / "jester_dataset_1_1.zip").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="cut short"):
        load(path=tmp_path)
