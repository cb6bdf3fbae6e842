import numpy as np
import pytest

from sim.core.errors import InputError
from sim.world import source_from

GOOD = {"users": [[3, 4], [1e-200, 0], [0, -1e200]], "arms": [[0, 2], [-5, 12]]}


def load(path):
    return source_from({"source": "vectors", "path": path}).load()


def test_rows_are_normalised_and_labelled(tmp_path):
    np.savez(tmp_path / "v.npz", **GOOD, labels=["é", "b"])
    vectors = load(tmp_path / "v.npz")
    assert np.allclose(vectors.users, [[0.6, 0.8], [1, 0], [0, -1]])
    assert np.allclose(vectors.arms, [[0, 1], [-5 / 13, 12 / 13]])
    assert vectors.labels == ["é", "b"]
    assert "such as users[1], are nearly zero" in vectors.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"users": [[1, 0], [np.nan, 1]]}, r"users\[1\] holds NaN"),
        ({"arms": [[-np.inf, 1]]}, r"arms\[0\] holds NaN or infinity"),
        ({"arms": [[1, 0], [0, 0]]}, r"arms\[1\] has length zero"),
        ({"arms": [[1, 0, 0]]}, "2 dimensions and arms have 3"),
        ({"arms": np.empty((0, 2))}, "matrix of row vectors"),
        ({"arms": [1, 2]}, "matrix of row vectors"),
        ({"arms": [["a", "b"]]}, "real numbers"),
        ({"arms": None}, "no array 'arms'; it holds users"),
        ({"labels": ["one"]}, "each of the 2 arms"),
        ({"labels": np.array(["a", "b"], object)}, "plain numbers or str"),
    ],
)
def test_bad_arrays(tmp_path, change, message):
    arrays = {name: array for name, array in (GOOD | change).items() if array is not None}
    np.savez(tmp_path / "v.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "v.npz")


def test_bad_files(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load(path := tmp_path / "v.npz")
    np.savez(path, **GOOD)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cut short"):
        load(path)
