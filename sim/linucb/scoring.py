"""Scoring a batch of visits: whether to screen it, and how to share it among the threads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim.core.arrays import Bools, Floats, Ints
from sim.core.jit import in_parts, thread_count
from sim.linucb import survey
from sim.linucb.alpha import Alpha
from sim.linucb.batch import lay_out
from sim.linucb.contenders import contenders
from sim.linucb.decide import decide
from sim.linucb.llvm.tiles import WIDE
from sim.linucb.sampling import sample_winners
from sim.linucb.screen import FRESH, WIDTH, Screen, refresh
from sim.linucb.twins import without_twins

NONE = np.empty(0, np.int64)
# Multiplications below which the screen, and then a second thread, cost more than they save.
WORTH_SCREENING = 400_000
WORTH_THREADS = 600_000
# Contexts of this many numbers stay in a core's own cache while every arm passes over them.
CHUNK_NUMBERS = 65_536
# With fewer visits, reading the arms from memory takes longer than multiplying them.
FEW_VISITS = 200


class ArmState(NamedTuple):
    """What a model knows of its arms. `factor.py` explains the first two."""

    factor: Floats
    rank: Ints
    theta: Floats
    logdet: Floats
    offered: Bools
    screen: Screen


def threads_for(multiplications: int) -> int:
    worth = multiplications // WORTH_THREADS
    return min(thread_count(), worth) if worth > 1 else 1


def choose(
    state: ArmState, alpha: Alpha, contexts: Floats, draws: Floats, barred: Ints
) -> tuple[Ints, Floats]:
    """The arm with the highest UCB for each context, and that UCB."""
    (size, dim), arms = contexts.shape, len(state.rank)
    chosen, ucbs = np.empty(size, np.int64), np.empty(size)

    def settle(own: slice, pairs: Ints, next_twin: Ints) -> None:
        model = (*state[:4], np.array(alpha), state.offered, next_twin)
        scratch = np.empty(len(pairs)), np.empty((4, max(len(pairs), arms + 1)), np.int64)
        decide(
            *model, contexts[own], draws[own], barred[own], pairs, *scratch, chosen[own], ucbs[own]
        )

    if not _worth_screening(state, contexts):
        settle(slice(None), np.arange(arms * size), NONE)
        return chosen, ucbs

    screen, widths = state.screen, alpha.explores
    _update_screen(state, contexts, widths)
    alphas, empty = alpha.at(state.logdet), state.offered & (state.rank == 0)
    order, next_twin = screen.likeliest_first(state.offered & ~empty, alphas), NONE
    unlisted = barred if len(barred) else np.full(size, -1)
    if widths:
        order, next_twin = without_twins(*state[:4], screen.twin_label, order)
        if len(barred):  # a barred arm still stands for its twins
            unlisted = np.where(next_twin[barred] < 0, barred, -1)
        if survey.worth_reordering(contexts):
            survey.reorder(screen, state.factor, order[screen.triangle[order]], contexts)
    # One empty arm may be barred, so it takes two to vouch for a floor.
    floor = alphas[empty.argmax()] if np.count_nonzero(empty) > 1 else -1e38
    threads = threads_for(size * (len(order) + dim) * dim)

    def score(own: slice, shares: int = 1) -> None:
        batch = lay_out(contexts[own])

        def screen_share(share: int) -> Ints:
            part = np.ascontiguousarray(order[share::shares])
            return contenders(screen, batch, part, alphas, unlisted[own], floor, widths)

        settle(own, np.concatenate(in_parts(screen_share, shares)), next_twin)

    if size < FEW_VISITS:
        score(slice(None), shares=threads)
    else:
        _in_chunks(score, contexts, threads)
    return chosen, ucbs


def sample(state: ArmState, alpha: Alpha, contexts: Floats, draws: Floats) -> tuple[Ints, Floats]:
    """The arm with the highest Thompson score for each context, and that score."""
    size, dim = contexts.shape
    chosen, scores = np.empty(size, np.int64), np.empty(size)
    alphas, screened = alpha.at(state.logdet), _worth_screening(state, contexts)
    if screened:
        _update_screen(state, contexts, widths=True)
    order = state.screen.likeliest_first(state.offered, alphas)

    def score(own: slice) -> None:
        visits = (contexts[own], draws[own], chosen[own], scores[own])
        sample_winners(state[:3], state.screen, screened, order, alphas, *visits)

    if size:
        _in_chunks(score, contexts, threads_for(size * len(order) * (dim + 32)))
    return chosen, scores


def _worth_screening(state: ArmState, contexts: Floats) -> bool:
    size, dim = contexts.shape
    return bool(size * len(state.rank) * (dim**2 + 200) >= WORTH_SCREENING)


def _in_chunks(work: Callable[[slice], None], contexts: Floats, threads: int) -> None:
    size, dim = contexts.shape
    parts = threads * -(-size * max(dim, 32) // (CHUNK_NUMBERS * threads))
    step = WIDE * -(-size // (parts * WIDE))
    in_parts(lambda part: work(slice(part * step, (part + 1) * step)), -(-size // step))


def _update_screen(state: ArmState, contexts: Floats, widths: bool) -> None:
    screen, dim = state.screen, contexts.shape[1]
    screen.centre_on(contexts)
    screen.visits += len(contexts) * widths
    if due := survey.survey_is_due(screen):
        full = np.flatnonzero(state.rank == dim)
        screen.forget(full)
    after = FRESH if widths else WIDTH
    stale = np.flatnonzero(screen.stale > after)
    arrays = (screen.heads, screen.panels, screen.limits, screen.packed, screen.triangle)
    parts = threads_for(int(state.rank[stale].sum()) * dim * 4 * widths)

    def refresh_share(part: int) -> None:
        own = stale[part::parts].copy()
        refresh(
            state.factor,
            state.rank,
            state.theta,
            screen.centre,
            *arrays,
            own,
            widths,
            np.empty(dim),
        )

    in_parts(refresh_share, parts)
    screen.stale[stale] = after
    if due:
        survey.survey(screen, state.factor, full, contexts)
