"""MovieRec: vectors fitted to a MovieLens data set."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Literal, TypeVar

from sim.core.errors import InputError
from sim.core.settings import Count, UserPath
from sim.world.source import require_file
from sim.world.sources.archive import members, open_zip
from sim.world.sources.datasets import DATASETS, MOVIELENS_CITATION
from sim.world.sources.fetch import fetch
from sim.world.sources.ratings import Factorised, Rank, Rated
from sim.world.vectors import Vectors

if TYPE_CHECKING:
    from sim.inputs.tables.text_file import Opener

RATINGS_FILES = ("ratings.csv", "ratings.dat", "u.data")
TITLES_FILES = {".dat": "movies.dat", ".data": "u.item", ".base": "u.item", ".test": "u.item"}
"""By the suffix of the ratings files that have no header. The others go with movies.csv."""
COLUMNS = ["userId", "movieId", "rating"]

AnyPath = TypeVar("AnyPath", bound=PurePath)


class MovieLens(Factorised):
    """Real ratings of films, downloaded on first use unless `path` names a zip, folder or file."""

    name: Literal["ml-25m", "ml-32m", "ml-1m", "ml-100k", "ml-latest-small"] = "ml-25m"
    path: UserPath | None = None
    min_ratings: Count = 1000
    dim: Rank = 100

    def load(self) -> Vectors:
        path = require_file(self.path or fetch(DATASETS[self.name]) / f"{self.name}.zip")
        # A path may hold any of the sets, so the run is named after it and not after `name`.
        name = f"movielens ({path.name if self.path else self.name})"
        if path.is_dir():
            path = require_file(_ratings_among([*path.glob("*"), *path.glob("*/*")], path))
        files = [path]
        if path.suffix.lower() != ".zip" and (titles := _titles_beside(path)).is_file():
            files.append(titles)
        return self._prepared(name, files, lambda: self._read(files))

    def _read(self, files: list[Path]) -> Rated:
        from sim.inputs.tables.delimited import Delimited
        from sim.inputs.tables.text_file import TextFile
        from sim.world.factorisation.rating_matrix import read_matrix

        with _opened(files) as [(name, opener), *titles]:
            file = TextFile(name, opener)
            headless = PurePath(name).suffix.lower() in TITLES_FILES
            table = Delimited(file, file.find_layout(COLUMNS, COLUMNS if headless else None))
            user, item, rating = map(table.require, COLUMNS)
            matrix = read_matrix(table, user, item, rating, self.min_ratings, self.rating_range)
            films = _read_titles(*titles[0]) if titles else {}
        untitled = [] if titles else ["No file of titles was found, so the labels are film ids."]
        credit = f"MovieLens data: {MOVIELENS_CITATION}"
        return Rated(matrix, films, [*untitled, credit])


def _ratings_among(paths: Iterable[AnyPath], place: Path) -> AnyPath:
    found = sorted(path for path in paths if path.name in RATINGS_FILES)
    if not found:
        raise InputError(
            f"{place} holds none of {', '.join(RATINGS_FILES)}. "
            "Name a MovieLens zip, its unpacked folder or its ratings file."
        )
    if len(found) > 1:
        raise InputError(f"{place} holds both {found[0]} and {found[1]}. Name only one.")
    return found[0]


def _titles_beside(ratings: AnyPath) -> AnyPath:
    return ratings.with_name(TITLES_FILES.get(ratings.suffix.lower(), "movies.csv"))


@contextmanager
def _opened(files: list[Path]) -> Iterator[list[tuple[str, "Opener"]]]:
    """The name and the opener of the ratings file, then of the titles file if there is one."""
    if files[0].suffix.lower() != ".zip":
        yield [(str(file), _opener(file)) for file in files]
        return
    with open_zip(files[0]) as archive:
        inside = members(archive)
        ratings = _ratings_among(inside, files[0])
        yield [
            (str(files[0] / member), partial(archive.open, str(member)))
            for member in (ratings, _titles_beside(ratings))
            if member in inside
        ]


def _opener(file: Path) -> "Opener":
    return lambda: file.open("rb")


def _read_titles(name: str, opener: "Opener") -> dict[str, str]:
    from ftfy import guess_bytes

    from sim.inputs.tables.delimited import Delimited
    from sim.inputs.tables.text_file import TextFile

    with opener() as stored:
        text, _ = guess_bytes(stored.read())  # published in Windows-1252, often copied as UTF-8
    if name.endswith(".csv"):
        file = TextFile(name, partial(io.BytesIO, text.encode()))
        table = Delimited(file, file.find_layout(["movieId", "title"]))
        rows = table.read(text=[table.require("movieId"), table.require("title")])
        ids, titles = ([keys.names[code] for code in keys.codes] for keys in rows.text.values())
        return dict(zip(ids, titles, strict=True))
    lines = text.removeprefix("\ufeff").splitlines()
    films = (line.split("::" if name.endswith(".dat") else "|") for line in lines)
    return {film[0]: film[1] for film in films if len(film) > 1}
