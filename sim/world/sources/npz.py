"""A world made of the user's own vectors."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim.core import limits
from sim.core.arrays import Floats, lengths
from sim.core.errors import InputError
from sim.core.settings import UserPath
from sim.world.source import Source, require_file
from sim.world.sources.prepared import checksum_of
from sim.world.vectors import Vectors

HOW = "Save it with numpy.savez(path, users=..., arms=...)."
NEARLY_ZERO = 1e-3


class Npz(Source):
    """Your own vectors: an .npz with the arrays `users`, `arms` and, optionally, `labels`."""

    path: UserPath

    def load(self) -> Vectors:
        arrays = _read(require_file(self.path))
        notes: list[str] = []
        users = self._unit_rows(arrays["users"], "users", limits.USERS, notes)
        arms = self._unit_rows(arrays["arms"], "arms", limits.ARMS, notes)
        if users.shape[1] != arms.shape[1]:
            raise InputError(
                f"{self.path}: users have {users.shape[1]} dimensions and arms have "
                f"{arms.shape[1]}. They must match, with one vector per row."
            )
        labels = arrays.get("labels")
        if labels is not None and (labels.shape != (len(arms),) or labels.dtype.kind not in "Uiu"):
            raise InputError(
                f"{self.path}: labels must hold one str for each of the {len(arms):,} arms, "
                f"not {labels.dtype} of shape {labels.shape}."
            )
        return Vectors(
            name=f"vectors ({self.path.name})",
            checksum=checksum_of(self.path),
            users=users,
            arms=arms,
            labels=None if labels is None else labels.astype(str).tolist(),
            notes=notes,
        )

    def _unit_rows(self, array: NDArray[Any], name: str, most: int, notes: list[str]) -> Floats:
        where = f"{self.path}: {name}"
        if array.dtype.kind not in "fiub":
            raise InputError(f"{where} must hold real numbers, not {array.dtype}.")
        if array.ndim != 2 or array.size == 0:
            raise InputError(f"{where} must be a matrix of row vectors, not shape {array.shape}.")
        if len(array) > most or array.shape[1] > limits.DIMENSIONS:
            raise InputError(
                f"{where} has shape {array.shape}; the limit is {most:,} rows "
                f"of {limits.DIMENSIONS:,} dimensions."
            )
        limits.require_memory(8 * array.size, where)
        vectors = np.ascontiguousarray(array, dtype=np.float64)
        largest = np.maximum(vectors.max(axis=1), -vectors.min(axis=1))
        if not np.isfinite(largest).all():
            raise InputError(f"{where}[{np.argmin(np.isfinite(largest))}] holds NaN or infinity.")
        if not largest.all():
            raise InputError(f"{where}[{np.argmin(largest)}] has length zero, so no direction.")
        if len(faint := np.flatnonzero(largest < NEARLY_ZERO * np.median(largest))):
            notes.append(
                f"Warning: {len(faint):,} of the {name}, such as {name}[{faint[0]}], are nearly "
                "zero beside the rest, yet count in full at length 1. Drop them if they are noise."
            )
        vectors /= largest[:, None]  # so that squares neither overflow nor vanish
        vectors /= lengths(vectors)[:, None]
        return vectors


def _read(path: Path) -> dict[str, NDArray[Any]]:
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not an .npz file, or is cut short. {HOW}")
    try:
        with np.load(path) as file:
            for name in ("users", "arms"):
                if name not in file:
                    found = ", ".join(file) or "nothing"
                    raise InputError(f"{path} has no array {name!r}; it holds {found}. {HOW}")
            limits.require_memory(sum(part.file_size for part in file.zip.filelist), str(path))
            return {
                name: np.asarray(file[name]) for name in ("users", "arms", "labels") if name in file
            }
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Its arrays must be plain numbers or str."
        ) from None
