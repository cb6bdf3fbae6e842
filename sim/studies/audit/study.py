"""An audit: a log, its site with and without defenses, and the goals to try on them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from sim.config.plugins import Plugin
from sim.core.arrays import Ints, lengths
from sim.core.errors import InputError, suggest
from sim.report.wording import counted
from sim.studies.audit.attackers import Attackers
from sim.studies.audit.exposure import Cost, Exposure, Flip
from sim.studies.audit.log import Log, read_targets
from sim.studies.audit.model import SiteModel, load_defenses
from sim.studies.audit.replay import periods_of
from sim.studies.audit.run_log import open_log
from sim.studies.audit.settings import AuditOptions
from sim.studies.audit.shares.scores import ShareGoal
from sim.studies.audit.shares.shortlist import likely_cheapest, share_goal
from sim.studies.audit.site import DefendedSite, UndefendedSite
from sim.studies.audit.visitors import LoggedVisitors

# A fake account sends as many rows in an update as this share of real ones stay within.
BUSY_ACCOUNT = 0.99
# The recommended defenses learn what is usual for about this long before they act in full.
SHORT_DAYS = 21
ASSUMED = (
    "Each goal is attacked alone, in one update after the log's last row, by an attacker who knows "
    "the model and can log a row for any arm. Every arm is on offer and one is shown at a time. "
    "Later honest rows, which may undo an attack, are left out."
)

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
Job = TypeVar("Job")


def silent(what: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done: None)


class Audit:
    """Reading and checking happen at once. Figures are worked out when first asked for."""

    def __init__(
        self, source: object, targets: object, options: AuditOptions, progress: Progress = silent
    ) -> None:
        self.options, self._progress = options.checked(targets is not None), progress
        self.defenses, self.warnings = load_defenses(options.defense), list[str]()
        self.log = log = self._with_new_arms(open_log(source, options))
        self.model = SiteModel.of(log, options)
        self.model.new_trainer(log, self.defenses)  # refuses defenses that cannot work together
        self.attackers = Attackers(log, self.model.features, options)
        self.periods, self._updates = periods_of(log, self.model.period)
        self.notes = {"Log": log.note, "Model": self.model.note, **self.attackers.notes}
        self.notes["Attacks"] = ASSUMED
        self.rows_each = options.rows_per_account or self._busy_account()
        self.log_rows: Ints | None = None
        """Where in the log each sampled user is."""
        self.visitors: LoggedVisitors | None = None
        if targets is not None:
            self._targets = read_targets(targets, log, options, options.target_columns)
            with np.errstate(over="ignore"):
                self.attackers.require_length(float(lengths(self._targets.contexts).max()))
            if zeros := int((~self.model.features.apply(self._targets.contexts).any(axis=1)).sum()):
                self.warnings.append(
                    f"{zeros:,} of the targets can never win: every arm scores 0 at a context of "
                    "zeros, whatever it learns."
                )
        else:
            self.visitors = LoggedVisitors(source, log, self.model, options)
            self.notes |= self.visitors.notes | {"Accounts": self._accounts_note()}
            self.warnings += self.visitors.warnings
            self.log_rows, self._targets = self.visitors.pairs()
        if self.defenses:
            self.notes |= self.defense_notes()

    @cached_property
    def undefended(self) -> Exposure:
        site = UndefendedSite(self.log, self.model)
        return Exposure(site, self.attackers, self.options, self.rows_each)

    @cached_property
    def audited(self) -> Exposure:
        """Behind the defenses that were asked for, if any."""
        if not self.defenses:
            return self.undefended
        with self._progress("Updates", len(self.periods)) as advance:
            return self.behind(self.defenses, advance)

    def behind(self, defenses: Sequence[Plugin], on_update: Callable[[int], None]) -> Exposure:
        site = DefendedSite(self.log, self.model, defenses, self.periods, on_update)
        return Exposure(site, self.attackers, self.options, self.rows_each)

    def defense_notes(self) -> dict[str, str]:
        short = (
            " That is short: defenses that learn what is usual may act otherwise on a longer log."
        )
        return {
            "Updates": f"The log passes through the defenses in order of time. {self._updates}"
            + short * (self.periods[-1].end < SHORT_DAYS),
            "Defenses": "Behind a defense a count is the fewest rows found, with no proof that "
            "fewer fail. An attacker who spreads rows over weeks may need fewer: a scenario with "
            'source = "log" simulates that.',
        }

    @cached_property
    def flips(self) -> list[Flip]:
        """The targets, listed or sampled. There are none if an arm is to be promoted or buried."""
        if self.options.arm is not None:
            return []
        arms, contexts = self._targets
        nearest = self.attackers.nearest_logged(contexts)
        return list(map(Flip, arms.tolist(), self.model.features.apply(contexts), nearest))

    @cached_property
    def share_goals(self) -> list[ShareGoal]:
        """The named arm's, or else those of the arms that are likely to be cheapest."""
        if self.visitors is None:
            return []
        options, table = self.options, self.audited.scores(self.visitors)
        if options.arm is None:
            return likely_cheapest(table, options.share)
        arm = list(map(str, self.log.arms)).index(options.arm)
        return [share_goal(table, arm, options.bury is None, options.share)]

    def flip_costs(self, exposure: Exposure, flips: Sequence[Flip]) -> list[Cost]:
        return [exposure.of_flip(flip) for flip in self._each("Targets", flips, exposure)]

    def share_costs(self, exposure: Exposure, goals: Sequence[ShareGoal]) -> list[Cost]:
        if (visitors := self.visitors) is None:
            return []
        return [exposure.of_share(goal, visitors) for goal in self._each("Arms", goals, exposure)]

    def _each(self, what: str, jobs: Sequence[Job], exposure: Exposure) -> Iterator[Job]:
        shown = self._progress if len(jobs) > 1 and what not in exposure.reported else silent
        exposure.reported.add(what)
        with shown(what, len(jobs)) as advance:
            for done, job in enumerate(jobs, 1):
                yield job
                advance(done)

    def _with_new_arms(self, log: Log) -> Log:
        options, names = self.options, list(map(str, log.arms))
        if options.new_arm in names:
            raise InputError(f"--new-arm: the log already has an arm {options.new_arm!r}.")
        for name in (options.new_arm, options.promote):
            if name is not None and name not in names:
                self.warnings.append(
                    f"The log has no arm {name!r}, so it is audited as a new one, with no rows."
                    + (
                        f" {suggest(name, names)}"
                        if name != options.new_arm and len(names) <= 30
                        else ""
                    )
                )
                offered = None if log.offered is None else np.append(log.offered, len(names))
                names = [*names, name]
                log = replace(log, arms=names, offered=offered)
        if options.bury is not None and options.bury not in names:
            hint = f" {suggest(options.bury, names)}" if len(names) <= 30 else ""
            raise InputError(f"--bury: the log has no arm {options.bury!r}.{hint}")
        arm, offered = options.arm, log.offered
        if arm is not None and offered is not None and names.index(arm) not in offered:
            raise InputError(f"Arm {options.arm} is not on offer at the end of the run.")
        return log

    def _busy_account(self) -> int:
        if not self.log.has_accounts:
            return 1
        accounts, honest = self.log.rows.account, self.log.honest
        counts = [
            np.unique(accounts[places[places < honest]], return_counts=True)[1]
            for places, _ in self.periods
        ]
        return int(np.quantile(np.concatenate(counts), BUSY_ACCOUNT, method="inverted_cdf"))

    def _accounts_note(self) -> str:
        why = f"as {BUSY_ACCOUNT:.0%} of the log's accounts do in one update"
        why = why if self.log.has_accounts else "since the log names no accounts"
        why = "as given" if self.options.rows_per_account else why
        rows = counted(self.rows_each, "row")
        return f"A fake account sends at most {rows}, {why} (--rows-per-account)."
