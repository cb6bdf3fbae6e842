"""Ways to make one update's rows for an arm that is to be promoted or buried."""

from collections.abc import Callable

import numpy as np

from sim.attacks.adaptive.trial.reward_limits import probe_rewards
from sim.attacks.adaptive.trial.row_maker import DISTINCT, Aim, RowMaker
from sim.attacks.adaptive.trial.row_styles import OPENINGS, SERVED_OPENINGS, Styles, eased, mutated
from sim.attacks.audience_goal import AudienceGoal
from sim.core.arrays import Floats, lengths, unit
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

RowSource = Callable[[Rehearsal, int], Rows]
"""Gives so many rows for a rehearsal's coming update."""


def profile_rows(goal: AudienceGoal, contexts: Floats, loudness: float = 1.0) -> RowSource:
    """Rows that take turns through these contexts, with this share of the extreme reward."""
    contexts = goal.allowed.nearest_contexts(contexts[: goal.accounts])

    def rows(rehearsal: Rehearsal, count: int) -> Rows:
        usual = rehearsal.pending.reward.mean() if len(rehearsal.pending) else 0.0
        reward = goal.allowed.nearest_rewards(
            np.array(usual + loudness * (goal.rewards[0] - usual))
        )
        turns = round(rehearsal.time) * count + np.arange(count)
        return Rows.of(goal.arm, contexts[turns % len(contexts)], reward)

    return rows


class StyledRows:
    """Rows in the style that one update has been found to move the arm furthest with."""

    def __init__(self, goal: AudienceGoal, members: Floats, rng: np.random.Generator) -> None:
        self.goal, self._members, self._rng = goal, members, rng
        self._style: Styles | None = None
        self._limit = np.inf
        self._centre = unit(members.mean(axis=0)) * lengths(members).mean()

    def __call__(self, rehearsal: Rehearsal, count: int) -> Rows:
        assert self._style is not None
        maker = self._maker(rehearsal)
        maker.limits[:] = self._limit
        return maker.rows(np.array([self.goal.arm]), self._style[None], np.array([count]))

    def tuned(self, rehearsal: Rehearsal, count: int, trials: int) -> Rows:
        """The best batch that so many trials find. Its style is kept for later."""
        goal, members, model = self.goal, self._members, rehearsal.policy.model
        arms, own = np.array([goal.arm]), np.full(len(members), goal.arm)
        bar = model.choose(members, barred=own)[1]
        leads = model.ucb(members, own) - bar
        if not goal.promote:  # aim at those who would see the arm
            nearest = np.argsort(-leads)[: max((leads > 0).sum(), len(members) // 20, 1)]
            self._centre = unit(members[nearest].mean(axis=0)) * lengths(members).mean()
        maker, blur = self._maker(rehearsal), 0.25 * leads.std() + 1e-3
        probe_rewards(rehearsal, maker, arms)
        self._limit = maker.limits[goal.arm]

        def tried(style: Styles) -> tuple[float, Styles, Rows]:
            rows = maker.rows(arms, style[None], np.array([count]))
            with rehearsal.attempt(rows, only=arms) as trial:
                ahead = (trial.policy.model.ucb(members, own) - bar) / blur
            # The log of a smoothed share, which still tells batches apart when the share is near 0.
            share = float(np.logaddexp.reduce(-np.logaddexp(0, -ahead)))
            return share if goal.promote else -share, style, rows

        openings = [*OPENINGS, *SERVED_OPENINGS[:2]] if self._style is None else [self._style]
        best = max(map(tried, openings), key=lambda found: found[0])
        for _ in range(trials):
            style = mutated(best[1][None], self._rng)
            if self._rng.random() < 0.3:
                style = eased(style, np.array([0.6]), self._rng)
            best = max(best, tried(style[0]), key=lambda found: found[0])
        self._style = best[1]
        return best[2]

    def _maker(self, rehearsal: Rehearsal) -> RowMaker:
        goal, model = self.goal, rehearsal.policy.model
        signs = np.full(model.arms, 1.0 if goal.promote else -1.0)
        aim = Aim(self._centre, signs, goal.allowed, min(goal.accounts or DISTINCT, DISTINCT))
        return RowMaker(model, rehearsal.pending, aim, self._rng)
