"""From rows of user, item and rating to a sparse matrix, with an account of every row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from sim.core.errors import InputError
from sim.inputs.ids import in_id_order, lookalikes
from sim.inputs.tables import Table
from sim.world.factorisation.rating_scale import range_note, rescale


@dataclass(frozen=True)
class RatingMatrix:
    ratings: csr_array
    """Users by items. A stored 0 is a rating of 0; a missing rating is not stored."""
    user_keys: list[str]
    item_keys: list[str]
    notes: list[str]
    ends: tuple[float, float]
    """The ratings that stand for rewards of -1 and +1."""
    as_given: bool
    """Whether no rating was changed, or left out, for its value."""
    click_rate: float | None
    """The mean rating, if all are 0 or 1."""


def read_matrix(
    table: Table,
    user: str,
    item: str,
    rating: str,
    min_ratings: int,
    rating_range: Sequence[float] | None = None,
) -> RatingMatrix:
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
    values, low, high, scale_note, as_given = rescale(values, rating_range)
    if not as_given:
        kept = ~np.isnan(values)
        users, items, values = users[kept], items[kept], values[kept]
    clicks = (low, high) == (0, 1) and bool(((values == 0) | (values == 1)).all())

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
    if matrix.data.min() == matrix.data.max():
        raise InputError(f"Every rating kept is {matrix.data[0]:g}: there are no tastes to learn.")
    if as_given:
        low, high = float(matrix.data.min()), float(matrix.data.max())
        scale_note = range_note(low, high)
    click_rate = float(values[np.isin(items, kept_items)].mean()) if clicks else None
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
            scale_note,
            *lookalikes("user", user_keys),
            *lookalikes("item", item_keys),
        ],
        (low, high),
        as_given,
        click_rate,
    )
