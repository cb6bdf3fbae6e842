"""A world fitted to a table of user, item and rating."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from sim.core import limits
from sim.core.errors import InputError
from sim.core.settings import Count, UserPath
from sim.inputs.settings import TableSettings
from sim.world.source import Behaviour, Source, require_file
from sim.world.sources.prepared import prepared
from sim.world.vectors import Vectors

if TYPE_CHECKING:
    from sim.world.factorisation.rating_matrix import RatingMatrix

# The users' and the items' biases take one dimension each.
Rank = Annotated[int, Field(ge=2, le=limits.DIMENSIONS)]

_USERS = ["user", "customer", "member", "reviewer", "visitor"]
_ITEMS = ["item", "movie", "film", "product", "book", "joke", "song", "track", "game", "arm"]
USUAL_NAMES = {
    "user": [*_USERS, *(f"{name}_id" for name in _USERS), "uid", "username"],
    "item": [*_ITEMS, *(f"{name}_id" for name in _ITEMS), "iid", "isbn", "asin", "sku"],
    "rating": ["rating", "ratings", "score", "stars", "reward", "book_rating", "overall"],
}


class Rated(NamedTuple):
    matrix: "RatingMatrix"
    titles: Mapping[str, str] = {}
    notes: Sequence[str] = ()


class Factorised(Source):
    """The settings of every source that is fitted to ratings."""

    min_ratings: Count = 1
    dim: Rank = 10
    iterations: Annotated[int, Field(ge=1, le=1000)] = 12
    regularisation: Annotated[float, Field(ge=1e-3, le=1e3)] = 1.0
    rating_range: list[float] | None = None

    @field_validator("rating_range")
    @classmethod
    def _low_and_high(cls, ends: list[float] | None) -> list[float] | None:
        if ends is not None and not (len(ends) == 2 and -1e100 < ends[0] < ends[1] < 1e100):
            raise ValueError(f"give the lowest and the highest rating, as in [1, 5], not {ends}")
        return ends

    def _prepared(self, name: str, files: Sequence[Path], read: Callable[[], Rated]) -> Vectors:
        # Version 0.1 had no `later` settings, and its entries are found under the same key.
        later = {"encoding", "columns", "rating_range"}
        unused = {"path", "name", *Behaviour.model_fields} - {"seed"}
        settings = self.model_dump(exclude=unused | later)
        settings |= self.model_dump(include=later, exclude_defaults=True)
        vectors = prepared(files, settings, lambda: self._factorise(read()))
        if not vectors.scale_checked:
            earlier = vectors
            settings["scale_checked"] = True
            vectors = prepared(files, settings, lambda: self._factorise(read(), earlier))
        return replace(vectors, name=name)

    def _factorise(self, rated: Rated, earlier: Vectors | None = None) -> Vectors:
        """`earlier` is what version 0.1 prepared, which stands if the ratings were clean."""
        from sim.world.factorisation.factorise import fit
        from sim.world.factorisation.rated_world import described, neutral_raters, vectors_of

        matrix, titles, notes = rated
        if earlier and matrix.as_given and not any(map(np.any, neutral_raters(matrix))):
            vectors = earlier
        else:
            settings = (self.dim, self.iterations, self.regularisation, self.seed, matrix.ends)
            vectors = vectors_of(matrix, fit(matrix.ratings, *settings))
        vectors = described(vectors, matrix, titles)
        return replace(vectors, notes=[*vectors.notes, *notes], scale_checked=True)


class Ratings(Factorised, TableSettings):
    """Your own ratings: a table of user, item and rating."""

    path: UserPath
    user_column: str | None = None
    item_column: str | None = None
    rating_column: str | None = None

    def load(self) -> Vectors:
        if not require_file(self.path).is_file():
            raise InputError(f"{self.path} is a folder. Name the file of ratings.")
        return self._prepared(f"ratings ({self.path.name})", [self.path], self._read)

    def _read(self) -> Rated:
        from sim.inputs.tables import open_table
        from sim.inputs.tables.columns import NUMBER
        from sim.world.factorisation.rating_matrix import read_matrix

        given = {"user": self.user_column, "item": self.item_column, "rating": self.rating_column}
        names = {role: [name] if name else USUAL_NAMES[role] for role, name in given.items()}
        expected = [name for role in names.values() for name in role]
        table = open_table(self.path, expected, self, "world.")
        user, item, rating = columns = [
            table.require(*candidates, setting=f"{role}_column")
            for role, candidates in names.items()
        ]
        if len(set(columns)) < len(columns):
            raise InputError(f"User, item and rating need three different columns, not {columns}.")
        # pandas calls columns that have no names 0, 1, 2.
        if re.match(NUMBER, rating) and not {"0", "1", "2"} <= set(table.columns):
            raise InputError(
                f"{table.name}: {rating!r} is a rating, not a name. {table.header_advice()}"
            )
        return Rated(read_matrix(table, user, item, rating, self.min_ratings, self.rating_range))
