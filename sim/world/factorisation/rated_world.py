"""From a fit of the ratings to a world's vectors, and how well the two agree."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.sparse import csr_array

from sim.core.arrays import Bools, Floats, dots, lengths
from sim.core.errors import InputError
from sim.world.factorisation.factorise import Fit
from sim.world.factorisation.factors import mean_reward_note, svd_of_product, unit_factors
from sim.world.factorisation.rating_matrix import RatingMatrix
from sim.world.vectors import Vectors

# At length 1, a vector under this share of the usual length would be mostly error.
SHORTEST = 0.1
# Rewards whose root mean square is below this are neutral, if there are enough of them to tell.
NEUTRAL, ENOUGH_RATINGS = 0.1, 5
SAMPLED_RATINGS = 100_000


def vectors_of(matrix: RatingMatrix, found: Fit) -> Vectors:
    left, singular, right = svd_of_product(found.users, found.items)
    users, items = (
        ~neutral & _long_enough(side * np.sqrt(singular))
        for neutral, side in zip(neutral_raters(matrix), (left, right), strict=True)
    )
    if not (users.any() and items.any()):
        raise InputError(
            "All ratings are at the middle of the scale: there are no tastes to learn."
        )
    notes = [
        f"Held-out RMSE on {found.held_out:,} ratings: {found.error:.4g} at dim = {len(singular)}, "
        f"against {found.item_mean_error:.4g} for each item's mean.",
    ]
    if found.error >= found.item_mean_error:
        notes.append(
            "Warning: the vectors predict no better than item means, so the tastes in this world "
            "are mostly noise. Raise world.min_ratings or world.regularisation."
        )
    if not (users.all() and items.all()):
        notes.append(
            f"Then left out {(~users).sum():,} of the users and {(~items).sum():,} of the items: "
            "their ratings, real or fitted, are at the middle of the scale and show no taste."
        )
    contexts, arms = unit_factors(left[users], singular, right[items])
    return Vectors(
        name="",
        checksum="",
        users=contexts,
        arms=arms,
        user_keys=list(compress(matrix.user_keys, users)),
        arm_keys=list(compress(matrix.item_keys, items)),
        notes=notes,
    )


def neutral_raters(matrix: RatingMatrix) -> tuple[Bools, Bools]:
    """The users and the items whose ratings are all near the middle of the scale."""
    ratings = matrix.ratings
    squares = csr_array((_rewards(matrix, ratings.data) ** 2, ratings.indices, ratings.indptr))
    by_user, by_item = np.diff(ratings.indptr), np.bincount(ratings.indices)
    users, items = (
        (count >= min(ENOUGH_RATINGS, most)) & (squares.sum(axis=axis) < count * NEUTRAL**2)
        for count, most, axis in ((by_user, len(by_item), 1), (by_item, len(by_user), 0))
    )
    return users, items


def described(vectors: Vectors, matrix: RatingMatrix, titles: Mapping[str, str]) -> Vectors:
    """With labels, the account of the rows, and the rewards beside the data's."""
    assert vectors.arm_keys is not None
    defaults: dict[str, str | float] = {}
    if matrix.click_rate is None:
        comparison = _mean_rewards(vectors, matrix)
    else:
        defaults = {"rewards": "binary", "click_rate": matrix.click_rate}
        comparison = (
            f"The ratings are all 0 or 1, with a click rate of {matrix.click_rate:.3%}. A random "
            "arm gets that rate, unless world.rewards or world.click_rate is set otherwise."
        )
    # Vectors from version 0.1 bring their own account of the rows, which the new one replaces.
    fit_notes = [
        note for note in vectors.notes if note.startswith(("Held", "Warning: the", "Then"))
    ]
    return replace(
        vectors,
        labels=[titles.get(key, key) for key in vectors.arm_keys],
        notes=[*matrix.notes, comparison, *fit_notes],
        defaults=defaults,
    )


def _mean_rewards(vectors: Vectors, matrix: RatingMatrix) -> str:
    ratings = matrix.ratings
    places = np.arange(0, ratings.nnz, 1 + ratings.nnz // SAMPLED_RATINGS)
    users = np.searchsorted(ratings.indptr, places, "right") - 1
    pairs = []
    for rows, keys, kept in (
        (users, matrix.user_keys, vectors.user_keys),
        (ratings.indices[places], matrix.item_keys, vectors.arm_keys),
    ):
        numbers = {key: number for number, key in enumerate(kept or ())}
        pairs.append(np.array([numbers.get(keys[row], -1) for row in rows.tolist()]))
    user, arm = np.compress(np.min(pairs, axis=0) >= 0, pairs, axis=1)
    simulated = dots(vectors.users[user], vectors.arms[arm]).mean()
    return mean_reward_note(simulated, _rewards(matrix, ratings.data).mean())


def _rewards(matrix: RatingMatrix, ratings: Floats) -> Floats:
    low, high = matrix.ends
    return (ratings - low) / (high - low) * 2 - 1


def _long_enough(vectors: Floats) -> Bools:
    length = lengths(vectors)
    return length > SHORTEST * np.quantile(length, 0.75)
