"""The site as it would have been without one attack, to tell whether a win came for free."""

from collections import deque

from sim.attacks.goal import WINNING_MARGIN, Goal
from sim.live.site import Logged, Site, Step


class Counterfactual:
    """Notes all else that happens on a site, and plays it on a fork only if the attack wins."""

    def __init__(self, site: Site) -> None:
        self._site, self._fork = site, site.fork(Logged.NOTHING)
        self.steps: deque[Step] = deque()
        site.followers[id(self)] = self.steps

    def has_led(self, goal: Goal, after_version: int) -> bool:
        """Whether the target would have led after any update since that version of the model."""
        trainer, seen = self._fork.trainer, after_version
        while self.steps:
            self.steps.popleft()(self._fork)
            if trainer.version > seen:
                seen = trainer.version
                if trainer.policy.lead(goal.context, goal.arm) >= WINNING_MARGIN:
                    return True
        return False

    def close(self) -> None:
        del self._site.followers[id(self)]
