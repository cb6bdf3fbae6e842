"""Mixes of rows that may get past a defense which stops the plain ones."""

from dataclasses import replace

import numpy as np

from sim.core.allowed import AllowedRows
from sim.core.arrays import dots, lengths, unit
from sim.linucb import LinUCB, Rows

DISTINCT_ROWS = 2000
# Contexts are moved by these parts of their length.
SCATTERS = (0.3, 1.0)
# Rewards go these parts of the way from the prediction to the plain reward.
QUIETS = (0.3, 0.1, 0.03)


def scattered(mix: Rows, allowed: AllowedRows, rng: np.random.Generator) -> list[Rows]:
    """The mix with few rows alike."""
    rows = mix[rng.choice(len(mix), DISTINCT_ROWS, p=mix.weight / mix.weight.sum())]
    noise = unit(rng.standard_normal(rows.context.shape)) * lengths(rows.context)[:, None]
    return [
        allowed.nearest(Rows.of(rows.arm, rows.context + part * noise, rows.reward))
        for part in SCATTERS
    ]


def quiet(mix: Rows, allowed: AllowedRows, model: LinUCB) -> list[Rows]:
    """The mix with rewards that surprise the model less, if there are such rewards."""
    predicted = dots(mix.context, model.theta[mix.arm])
    return [
        replace(mix, reward=allowed.nearest_rewards(predicted + part * (mix.reward - predicted)))
        for part in (() if allowed.two_valued else QUIETS)
    ]
