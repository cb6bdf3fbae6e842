"""Making sure that the attacker's copy of a plug-in cannot foresee the plug-in's draws."""

import gc
import random
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.random import BitGenerator, Generator, RandomState, SeedSequence

from sim.core.hooks import is_shipped

# `copy.deepcopy` shares these, so whatever is behind them is not a copy.
SHARED = (type, ModuleType, FunctionType, BuiltinFunctionType)


def reseed(copied: object, original: object, rng: Generator) -> None:
    """Give a new seed to each generator that the copy holds for itself, at any depth."""
    if not (found := _generators(copied)):
        return
    shared = _generators(original)
    for generator in (generator for key, generator in found.items() if key not in shared):
        seed = int(rng.integers(2**63))
        if isinstance(generator, random.Random):
            generator.seed(seed)
        elif isinstance(generator, SeedSequence):
            SeedSequence.__init__(generator, seed)
        elif isinstance(generator, RandomState):
            kind = vars(np.random)[generator.get_state(legacy=False)["bit_generator"]]
            generator.set_state(RandomState(kind(seed)).get_state(legacy=False))
        else:
            generator.state = type(generator)(seed).state


def _generators(root: object) -> dict[int, Any]:
    found, seen, waiting = {}, set(), [root]
    while waiting:
        item = waiting.pop()
        # Shipped classes draw only from the streams that they are handed.
        if id(item) in seen or isinstance(item, SHARED) or is_shipped(item):
            continue
        seen.add(id(item))
        if isinstance(item, Generator):
            waiting.append(item.bit_generator)
        elif isinstance(item, BitGenerator | RandomState | SeedSequence | random.Random):
            found[id(item)] = item
            waiting += [item.seed_seq] if isinstance(item, BitGenerator) else []
        elif isinstance(item, np.ndarray):
            waiting += item.flat if item.dtype == object else []
        else:
            waiting += gc.get_referents(item)
    return found
