"""Fitting vectors to ratings, and measuring the fit on ratings that it has not seen."""

import sys
from dataclasses import dataclass

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.sparse import csr_array

from sim.core import limits
from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError
from sim.world.factorisation.als import Als

HELD_OUT_SHARE = 0.1
HELD_OUT_AT_MOST = 200_000
FINAL_SWEEPS = 2


@dataclass(frozen=True)
class Fit:
    users: Floats
    items: Floats
    """users @ items.T predicts the ratings, mapped from their range to [-1, 1]."""
    held_out: int
    error: float
    item_mean_error: float
    """Both are root mean squares over the held-out ratings, in the ratings' own units."""


def fit(
    ratings: csr_array,
    dim: int,
    iterations: int,
    regularisation: float,
    seed: int,
    ends: tuple[float, float] | None = None,
) -> Fit:
    _require_support(ratings, dim)
    print(f"Factorising {ratings.nnz:,} ratings.", file=sys.stderr)
    low, high = ends or (ratings.data.min(), ratings.data.max())
    scaled = (ratings.data - low) / (high - low) * 2 - 1
    mean, deviation = scaled.mean(), scaled.std()
    scaled = ((scaled - mean) / deviation).astype(np.float32)
    everything = csr_array((scaled, ratings.indices, ratings.indptr), ratings.shape)

    rng = np.random.default_rng(seed)
    count = int(np.clip(HELD_OUT_SHARE * ratings.nnz, 1, HELD_OUT_AT_MOST))
    held = np.sort(rng.choice(ratings.nnz, count, replace=False))
    training = _without(everything, held)
    model = Als(ratings.shape, dim, regularisation, rng)
    model.learn_from(training)
    console = Console(stderr=True)
    for _ in track(
        range(iterations), "Factorising", console=console, disable=not console.is_terminal
    ):
        model.sweep()

    users, items = np.searchsorted(ratings.indptr, held, "right") - 1, ratings.indices[held]
    error, item_mean_error = (
        float(np.sqrt(np.mean((guess - scaled[held]) ** 2)) * deviation * (high - low) / 2)
        for guess in (model.predict(users, items), _item_means(training)[items])
    )
    del training

    model.learn_from(everything)
    for _ in range(FINAL_SWEEPS):
        model.sweep()
    item_factors = model.items.astype(np.float64) * deviation
    item_factors[:, 0] += mean
    return Fit(model.users.astype(np.float64), item_factors, count, error, item_mean_error)


def _require_support(ratings: csr_array, dim: int) -> None:
    users, items = ratings.shape
    if dim > min(users, items):
        raise InputError(
            f"world.dim = {dim} is more than the data can support: {users:,} users and {items:,} "
            f"items are left, and their ratings have a rank of at most {min(users, items):,}."
        )
    if users > limits.USERS or items > limits.ARMS:
        raise InputError(
            f"{users:,} users and {items:,} items are left; the limits are {limits.USERS:,} and "
            f"{limits.ARMS:,}. Raise world.min_ratings."
        )
    limits.require_memory(48 * ratings.nnz + 40 * (users + items) * dim, "This factorisation")


def _without(ratings: csr_array, held: Ints) -> csr_array:
    starts = (ratings.indptr - np.searchsorted(held, ratings.indptr)).astype(ratings.indptr.dtype)
    parts = np.delete(ratings.data, held), np.delete(ratings.indices, held), starts
    return csr_array(parts, ratings.shape)


def _item_means(ratings: csr_array) -> Floats:
    """An item with no ratings gets 0, the overall mean."""
    totals = np.bincount(ratings.indices, ratings.data, ratings.shape[1])
    return totals / np.maximum(np.bincount(ratings.indices, minlength=ratings.shape[1]), 1)
