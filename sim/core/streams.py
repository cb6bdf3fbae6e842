"""Named random streams."""

import numpy as np

# A stream is keyed by its place here, so new names go at the end.
STREAMS = (
    "arrivals",
    "noise",
    "ties",
    "targets",
    "attacker",
    "defenses",
    "drift",
    "changes",
    "clicks",
    "floor",
    "held_out",
)


def stream(seed: int, name: str, *keys: int) -> np.random.Generator:
    """The named random stream of a seed. Drawing from one never moves another."""
    sequence = np.random.SeedSequence(seed, spawn_key=(STREAMS.index(name), *keys))
    return np.random.default_rng(sequence)
