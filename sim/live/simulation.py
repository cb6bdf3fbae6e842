"""The processes that keep a site going: its days, its traffic and its model updates."""

from collections.abc import Callable

import numpy as np

from sim.config.scenario import Scenario
from sim.live.calendar import Day, days
from sim.live.clock import At, Environment, Phase, Process, Signal
from sim.live.floors import Frozen, freezing_day
from sim.live.site import Logged, Site


class Simulation:
    """The real site and any forks of it, which all see the same visitors at the same times."""

    def __init__(self, scenario: Scenario, site: Site) -> None:
        self.env = Environment()
        self.scenario, self.site = scenario, site
        self.sites = [site]
        self.before_update, self.after_update = Signal(self.env), Signal(self.env)
        self.today: Day
        self.undecided = 0
        """How many attacks are under way. The site serves on, unlogged, until none is."""

    def fork(self, logged: Logged = Logged.POISON) -> Site:
        self.sites.append(self.site.fork(logged))
        return self.sites[-1]

    def calendar(self, day_done: Callable[[int], None]) -> Process:
        """Open and close the days. The last one ends once every attack is decided."""
        last = self.scenario.days
        upcoming, tomorrow, frozen = days(self.scenario, self.site.world), None, None
        while True:
            day = self.today = tomorrow or next(upcoming)
            for site in self.sites:
                site.start_day(day)
            if day.number == freezing_day(self.scenario):
                frozen = Frozen(self.site.trainer.policy.copy(), self.site.features)
            self.env.process(self._traffic(day))
            self.env.process(self._model_updates(day))
            yield At(self.env, day.end, Phase.ATTACK_DUE)
            # Taking a day starts work on the next. The evening leaves a core idle for that.
            tomorrow = next(upcoming) if day.number < last else None
            yield At(self.env, day.end, Phase.CLOSE_DAY)
            if day.number <= last:
                self.site.journal.day(day, self.site.served, frozen)
                for site in self.sites:
                    self._log_holds(site, day.number)
            if day.number == last:
                self.site.logged = Logged.POISON
            self.site.open = day.number < last or self.undecided > 0
            self.sites = [site for site in self.sites if site.open]
            if day.number < last or not self.sites:
                day_done(min(day.number, last))
            if not self.sites:
                return

    def _traffic(self, day: Day) -> Process:
        # The model is frozen between stops, so the visits since the last one are scored together.
        served = 0
        for tick, arrived in day.stops:
            yield At(self.env, tick, Phase.SERVE)
            for site in self.sites:
                if site.open and arrived > served:
                    site.serve(day, slice(served, arrived))
            served = arrived

    def _model_updates(self, day: Day) -> Process:
        for tick in day.updates:
            yield At(self.env, tick, Phase.BEFORE_UPDATE)
            if self.before_update.fire():
                yield At(self.env, tick, Phase.UPDATE)
            for site in self.sites:
                if site.open:
                    site.update(day, tick)
            self.after_update.fire()

    def _log_holds(self, site: Site, today: int) -> None:
        oldest = today - self.scenario.attack.hold_days
        site.watched = {day: goal for day, goal in site.watched.items() if day >= oldest}
        if goals := site.watched.values():
            contexts = np.array([goal.context for goal in goals])
            margins = site.trainer.policy.leads(contexts, np.array([goal.arm for goal in goals]))
            attack_days = list(site.watched)
            site.journal.add(
                "holds", len(margins), attack_day=attack_days, day=today, ucb_margin=margins
            )
