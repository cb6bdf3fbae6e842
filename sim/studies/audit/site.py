"""A site after its log's last row, on which fake rows can be tried."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from sim.config.plugins import Plugin
from sim.core.arrays import Ints
from sim.core.streams import stream
from sim.linucb import Rows
from sim.policies.base import SitePolicy
from sim.studies.audit.log import Log
from sim.studies.audit.model import SiteModel
from sim.studies.audit.replay import Period, Replay
from sim.training.accounts import FIRST_FAKE, FakeAccounts

BLOCK_ROWS = 1 << 18
# A defense may draw lots, so a plan has to win this many times over.
TRIALS = 2
MOST_UPDATES_WAITED = 14

Measure = Callable[[SitePolicy], float]


def copies(rows: Rows) -> Rows:
    """A row of weight w as w rows."""
    each = rows[np.repeat(np.arange(len(rows)), rows.weight.astype(np.int64))]
    return replace(each, weight=np.ones(len(each)))


class LoggedSite:
    policy: SitePolicy
    """As the next update leaves it, if no fake rows come."""
    rows_seen: Ints | None = None
    """Each arm's rows in the log, if plans must win on other forms of the intercept too."""

    def unchecked(self, rows: Rows, measure: Measure) -> float:
        """As `measure`, if the rows were to go round every defense."""
        with self.policy.supposing(rows) as poisoned:
            return measure(poisoned)

    def measure(self, rows: Rows, measure: Measure) -> float:
        """The measure of the policy once these rows are in. A row of weight w is w copies."""
        return self.unchecked(rows, measure)

    def rows_with(self, rows: Rows) -> Ints | None:
        if self.rows_seen is None:
            return None
        added = np.bincount(rows.arm, rows.weight, self.policy.arms).astype(np.int64)
        return self.rows_seen + added


class UndefendedSite(LoggedSite):
    def __init__(self, log: Log, model: SiteModel) -> None:
        self.policy = model.new_policy(log)
        for start in range(0, len(log.rows), BLOCK_ROWS):
            rows = log.rows[start : start + BLOCK_ROWS]
            self.policy.learn(replace(rows, context=model.features.apply(rows.context)))
        if log.offered is not None:
            self.policy.offer(log.offered)
        if model.features.intercept and log.table:  # a run's model is known to be ours
            self.rows_seen = np.bincount(log.rows.arm, minlength=len(log.arms))


class DefendedSite(LoggedSite):
    """The whole log has passed through the defenses, and fake rows come in the next update."""

    def __init__(
        self,
        log: Log,
        model: SiteModel,
        defenses: Sequence[Plugin],
        periods: Sequence[Period],
        on_update: Callable[[int], None],
    ) -> None:
        self.name, self._seed = ", ".join(defense.name for defense in defenses), model.seed
        replay = Replay(log, model.new_trainer(log, defenses), model.features)
        for done, period in enumerate(periods, 1):
            replay.update(period)
            on_update(done)
        self.trainer, self.weights = replay.trainer, replay.weights
        if log.offered is not None:
            self.trainer.policy.offer(log.offered)
        self._step = float(np.median(np.diff([0, *(period.end for period in periods)]))) or 1.0
        self.time = periods[-1].end + self._step
        with self._after(Rows.empty(self.trainer.policy.dim), 0) as policy:
            self.policy = policy.copy()

    def measure(self, rows: Rows, measure: Measure) -> float:
        """The least of the trials, or the first that is below 0."""
        least, rows = np.inf, copies(rows)
        for trial in range(TRIALS):
            with self._after(rows, trial) as poisoned:
                least = min(least, measure(poisoned))
            if least < 0:
                break
        return least

    @contextmanager
    def _after(self, rows: Rows, trial: int) -> Iterator[SitePolicy]:
        """The policy once no defense holds a row back any longer."""
        policy, ids = self.trainer.policy, -1 - np.arange(len(rows))
        stack = self.trainer.stack.copy(stream(self._seed, "defenses", trial))
        rows = replace(rows, account=FIRST_FAKE - FakeAccounts().numbers(rows.account))
        with ExitStack() as updates:
            for waited in range(MOST_UPDATES_WAITED):
                verdict = stack.review(rows, ids, policy, self.time + waited * self._step)
                policy = updates.enter_context(policy.supposing(verdict.rows, verdict.reset))
                rows, ids = rows[:0], ids[:0]
                if not len(stack.held()):
                    break
            yield policy
