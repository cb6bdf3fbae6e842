"""An attack that stands between the site and its visitors."""

from sim.arrays import Ints
from sim.attacks.base import VisitAttack, Visits
from sim.linucb import Rows
from sim.live.calendar import Day
from sim.live.clock import DAY, At, Phase, Process
from sim.live.simulation import Simulation
from sim.world.world import stream


def intercept(simulation: Simulation, attack: VisitAttack, arm: int, last_day: int) -> Process:
    site, rng = simulation.site, stream(simulation.scenario.seed, "attacker")

    def tamper(day: Day, batch: slice, rows: Rows) -> tuple[Rows, Ints]:
        visits = Visits(rows, lambda arms: site.outcome(day, batch, arms)[1], day.tastes.theta)
        return attack.tamper(visits, arm, rng)

    site.intercept, site.journal.targeted[arm] = tamper, True
    yield At(simulation.env, last_day * DAY, Phase.DEADLINE)
    site.intercept = None
