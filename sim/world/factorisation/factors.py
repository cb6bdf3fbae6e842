"""From a low-rank model of the ratings to unit vectors."""

import numpy as np

from sim.core.arrays import Floats, unit
from sim.core.errors import InputError


def unit_factors(left: Floats, singular: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Users and arms from the leading columns of an SVD, with singular values split evenly."""
    dim = len(singular)
    # LAPACK builds differ in the signs that they pick.
    signs = np.sign(right[np.abs(right[:, :dim]).argmax(axis=0), np.arange(dim)])
    scale = signs * np.sqrt(singular)
    users, arms = (np.ascontiguousarray(unit(side[:, :dim] * scale)) for side in (left, right))
    if not (users.any(axis=1).all() and arms.any(axis=1).all()):
        raise InputError(
            f"At dim = {dim} these ratings leave a user or an item with no direction. "
            "Use more ratings or another world.dim."
        )
    return users, arms


def svd_of_product(users: Floats, items: Floats) -> tuple[Floats, Floats, Floats]:
    """The thin SVD of users @ items.T, without forming it."""
    (user_basis, user_mix), (item_basis, item_mix) = np.linalg.qr(users), np.linalg.qr(items)
    left, singular, right = np.linalg.svd(user_mix @ item_mix.T)
    return user_basis @ left, singular, item_basis @ right.T


def mean_reward_note(simulated: float, real: float) -> str:
    return (
        f"Mean reward of the rated pairs: {simulated:z.2f} simulated (with linear rewards), "
        f"{real:z.2f} in the data."
    )
