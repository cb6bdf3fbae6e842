"""The best mix of rows whose contexts come from a pool.

One real context seldom points the right way, but several together can. The search moves blocks of
copies from one candidate row to another, for as long as that helps.
"""

import numpy as np

from sim.attacks.cheapest.mix import Mix, PushedArm
from sim.core.allowed import AllowedRows
from sim.core.arrays import Floats, dots
from sim.linucb import upper_bound

# A larger pool is searched this many contexts at a time, for some rounds.
SHORTLIST = 128
ROUNDS = 3
MOVES = 40
# Past this count, a fresh start in a large pool takes long and seldom beats the smaller mix.
FRESH_STARTS = 8


def best_in_pool(arm: PushedArm, allowed: AllowedRows, count: int, smaller: Mix | None) -> Mix:
    """At most `count` rows. `smaller` is the best mix of half as many or more, to start from."""
    pool = allowed.pool
    assert pool is not None
    found, starts = [], [smaller] if smaller else []
    if not (smaller and count > FRESH_STARTS and len(pool) > SHORTLIST):
        starts.insert(0, Mix(pool[:0], np.empty(0), np.empty(0)))
    for mix in starts:
        mix = mix.scaled(count / max(mix.counts.sum(), count / 2))
        for _ in range(ROUNDS if len(pool) > SHORTLIST else 1):
            last, mix = mix, _exchange(arm, _candidates(arm, allowed, pool, mix, count))
            if arm.after(mix).height <= arm.after(last).height:
                break
        found.append(mix)
    return max(found, key=lambda mix: float(arm.after(mix).height))


def _candidates(arm: PushedArm, allowed: AllowedRows, pool: Floats, mix: Mix, count: int) -> Mix:
    """A row of zeros that holds the unspent count, the mix, and contexts with either reward."""
    if len(pool) > SHORTLIST:
        now = arm.after(mix)
        pull = arm.sign * (pool @ now.mu)
        miss = np.where(pull > 0, allowed.max_reward, allowed.min_reward) - pool @ now.theta
        gain = pull * miss - arm.sign * now.alpha * pull**2 / (2 * np.sqrt(now.variance))
        steepest = np.argpartition(-gain, SHORTLIST)[:SHORTLIST]
        # The steepest rows are much alike, so some from all over the pool join them.
        pool = np.vstack([pool[steepest], pool[:: 4 * len(pool) // SHORTLIST]])
    ends = np.repeat([allowed.max_reward, allowed.min_reward], len(pool))
    return Mix(
        np.vstack([np.zeros_like(pool[0]), mix.contexts, pool, pool]),
        np.concatenate([[0.0], mix.rewards, ends]),
        np.concatenate([[count - mix.counts.sum()], mix.counts, np.zeros(len(ends))]),
    )


def _exchange(arm: PushedArm, candidates: Mix) -> Mix:
    """Make the best move of all, by the exact formula, until none helps."""
    contexts, rewards, counts = candidates
    solved = contexts @ arm.inverse
    own = dots(solved, contexts)
    sizes = np.unique(np.ceil(counts.sum() / 2 ** np.arange(7)))[:, None, None]
    for _ in range(MOVES):
        used = np.flatnonzero(counts)
        now = arm.after(Mix(contexts[used], rewards[used], counts[used]))
        overlap = solved[used] @ contexts.T
        lost = now.blend @ overlap
        leverage, shared = own - (overlap * lost).sum(axis=0), overlap - overlap[:, used] @ lost
        pull, miss = contexts @ now.mu, rewards - contexts @ now.theta
        # The axes are the block's size, the row that gives it up, and the row that takes it.
        giver = used[:, None]
        moved = np.minimum(sizes, counts[giver])
        out = moved / np.maximum(1 - moved * leverage[giver], 1e-12)
        new_pull, new_miss = pull + out * pull[giver] * shared, miss + out * miss[giver] * shared
        into = new_pull * moved / (1 + moved * (leverage + out * shared**2))
        mean = now.mean - out * pull[giver] * miss[giver] + into * new_miss
        variance = now.variance + out * pull[giver] ** 2 - into * new_pull
        heights = arm.sign * upper_bound(mean, np.maximum(variance, 0), now.alpha)
        size, source, taker = np.unravel_index(heights.argmax(), heights.shape)
        if heights[size, source, taker] <= now.height + 1e-7 * abs(now.height) + 1e-12:
            break
        counts[used[source]] -= moved[size, source, 0]
        counts[taker] += moved[size, source, 0]
    used = np.flatnonzero(counts[1:]) + 1
    return Mix(contexts[used], rewards[used], counts[used])
