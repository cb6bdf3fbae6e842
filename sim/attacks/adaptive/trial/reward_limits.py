"""Finding out, for each arm, how far a reward can lie from its prediction and keep its weight."""

import numpy as np

from sim.attacks.adaptive.trial.row_maker import RowMaker
from sim.attacks.adaptive.trial.row_styles import AIMED, SERVED, VISITORS, style
from sim.core.arrays import Bools, Ints
from sim.training.rehearsal import Rehearsal

# In predictive deviations: the range in which a limit on rewards is looked for.
GENTLEST, LOUDEST = 0.1, 60.0
RUNGS, ROUNDS = 10, 3
FULL_WEIGHT = 0.995


def probe_rewards(rehearsal: Rehearsal, maker: RowMaker, arms: Ints) -> Ints:
    """Set the maker's limits for these arms. Returns each one's first source that gets rows in."""
    sources, unknown = np.full(len(arms), AIMED), np.arange(len(arms))
    for source in (AIMED, VISITORS, SERVED):
        if len(unknown):
            entered = _climb(rehearsal, maker, arms[unknown], source)
            sources[unknown[entered]], unknown = source, unknown[~entered]
    return sources


def _climb(rehearsal: Rehearsal, maker: RowMaker, arms: Ints, source: int) -> Bools:
    """Send ladders of ever louder rewards, each inside the rung at which the last lost weight."""
    low, high = np.full(len(arms), GENTLEST), np.full(len(arms), LOUDEST)
    styles = np.tile(style(source, spread=float(source != AIMED)), (len(arms), 1))
    each = np.arange(len(arms))
    for attempt in range(ROUNDS):
        rungs = np.c_[np.full(len(arms), GENTLEST), np.geomspace(low, high, RUNGS, axis=1)]
        rows = maker.ladders(arms, styles, rungs)
        with rehearsal.attempt(rows, only=arms) as trial:
            weight = (trial.weight * trial.passed).reshape(rungs.shape)
        lighter = weight < FULL_WEIGHT * weight[:, :1]
        if not attempt:
            entered, limited = weight[:, 0] > 0, lighter.any(axis=1)
        first = np.where(lighter.any(axis=1), lighter.argmax(axis=1), RUNGS + 1)
        low, high = rungs[each, first - 1], rungs[each, np.minimum(first, RUNGS)]
        if not limited.any() or trial.updates > 1:
            break
    maker.limits[arms] = np.where(limited, 0.995 * low, np.inf)
    return entered
