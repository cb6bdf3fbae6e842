"""A world fitted to a table of user, item and rating."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sim.core import limits
from sim.core.errors import InputError
from sim.core.settings import Count, UserPath
from sim.world.source import Source, require_file
from sim.world.sources.prepared import prepared
from sim.world.vectors import Vectors

if TYPE_CHECKING:
    from sim.inputs.tables import Table

# The users' and the items' biases take one dimension each.
Rank = Annotated[int, Field(ge=2, le=limits.DIMENSIONS)]

_USERS = ["user", "customer", "member", "reviewer", "visitor"]
_ITEMS = ["item", "movie", "film", "product", "book", "joke", "song", "track", "game", "arm"]
USUAL_NAMES = {
    "user": [*_USERS, *(f"{name}_id" for name in _USERS), "uid", "username"],
    "item": [*_ITEMS, *(f"{name}_id" for name in _ITEMS), "iid", "isbn", "asin", "sku"],
    "rating": ["rating", "ratings", "score", "stars", "reward", "book_rating", "overall"],
}


class Factorised(Source):
    """The settings of every source that is fitted to ratings."""

    min_ratings: Count = 1
    dim: Rank = 10
    iterations: Annotated[int, Field(ge=1, le=1000)] = 12
    regularisation: Annotated[float, Field(ge=1e-3, le=1e3)] = 1.0

    def _prepared(self, name: str, files: Iterable[Path], build: Callable[[], Vectors]) -> Vectors:
        settings = self.model_dump(exclude={"path", "name", "rewards", "noise", "drift"})
        return replace(prepared(files, settings, build), name=name)

    def _factorise(self, table: "Table", columns: list[str], titles: Mapping[str, str]) -> Vectors:
        from sim.world.factorisation.factorise import factorise
        from sim.world.factorisation.rating_matrix import read_matrix

        user, item, rating = columns
        matrix = read_matrix(table, user, item, rating, self.min_ratings)
        return factorise(matrix, titles, self.dim, self.iterations, self.regularisation, self.seed)


class Ratings(Factorised):
    """Your own ratings: a CSV, TSV or Parquet table of user, item and rating."""

    path: UserPath
    user_column: str | None = None
    item_column: str | None = None
    rating_column: str | None = None

    def load(self) -> Vectors:
        if not require_file(self.path).is_file():
            raise InputError(f"{self.path} is not a file. Name a CSV, TSV or Parquet file.")
        return self._prepared(f"ratings ({self.path.name})", [self.path], self._build)

    def _build(self) -> Vectors:
        from sim.inputs.tables import open_table

        given = {"user": self.user_column, "item": self.item_column, "rating": self.rating_column}
        names = {role: [name] if name else USUAL_NAMES[role] for role, name in given.items()}
        table = open_table(self.path, [name for role in names.values() for name in role])
        columns = []
        for role, candidates in names.items():
            try:
                columns.append(table.require(*candidates))
            except InputError as error:
                raise InputError(
                    f"{error} Set world.{role}_column to a name in the header."
                ) from None
        if len(set(columns)) < len(columns):
            raise InputError(f"User, item and rating need three different columns, not {columns}.")
        return self._factorise(table, columns, titles={})
