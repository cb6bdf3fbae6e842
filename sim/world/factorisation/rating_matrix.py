"""From rows of user, item and rating to a sparse matrix, with an account of every row."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from sim.core.errors import InputError
from sim.inputs.ids import in_id_order, lookalikes
from sim.inputs.tables import Table


@dataclass(frozen=True)
class RatingMatrix:
    ratings: csr_array
    """Users by items. A stored 0 is a rating of 0; a missing rating is not stored."""
    user_keys: list[str]
    item_keys: list[str]
    notes: list[str]


def read_matrix(table: Table, user: str, item: str, rating: str, min_ratings: int) -> RatingMatrix:
    rows = table.read(text=[user, item], numbers=[rating], may_be_blank=[rating])
    (users, user_keys), (items, item_keys) = (in_id_order(rows.text[name]) for name in (user, item))
    values, row_count = rows.numbers[rating], rows.count
    del rows
    rated = ~np.isnan(values)
    if blank := row_count - int(rated.sum()):
        users, items, values = users[rated], items[rated], values[rated]
    if not len(values):
        raise InputError(f"{table.name}: every {rating} is blank.")
    if max(values.max(), -values.min()) > 1e100:
        row = np.flatnonzero(rated)[np.abs(values).argmax()]
        raise InputError(f"{table.where(row)}: {rating} is too large to be a rating.")

    def summed(cells: NDArray[np.float64]) -> csr_array:
        return coo_array((cells, (users, items)), (len(user_keys), len(item_keys))).tocsr()

    matrix = summed(values)
    if repeated := len(values) - matrix.nnz:
        matrix.data /= summed(np.ones_like(values)).data

    popularity = np.bincount(matrix.indices, minlength=len(item_keys))
    kept_items = np.flatnonzero(popularity >= min_ratings)
    if not len(kept_items):
        raise InputError(
            f"No item in {table.name} has {min_ratings:,} ratings; the most rated has "
            f"{popularity.max():,}. Lower world.min_ratings."
        )
    matrix = matrix[:, kept_items]
    kept_users = np.flatnonzero(np.diff(matrix.indptr))
    matrix = matrix[kept_users]
    rare = popularity.sum() - matrix.nnz
    return RatingMatrix(
        matrix,
        [user_keys[index] for index in kept_users],
        [item_keys[index] for index in kept_items],
        [
            f"Kept {matrix.nnz:,} ratings, {len(kept_users):,} of {len(user_keys):,} users and "
            f"{len(kept_items):,} of {len(item_keys):,} items.",
            f"Of {row_count:,} rows: {blank:,} blank (skipped), {repeated:,} repeated (averaged), "
            f"{rare:,} of items below min_ratings = {min_ratings} (left out).",
            *table.skipped(),
            *lookalikes("user", user_keys),
            *lookalikes("item", item_keys),
        ],
    )
