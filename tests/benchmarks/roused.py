"""The adaptive attacker, given free of charge all that feigning drift could gain.

Importing this opens the throttle of every dry run's copy of the site as fast as it can open.
"""

from sim.attacks.adaptive import Adaptive
from sim.defenses.throttle import Throttle
from sim.live.site import Site

plain_fork = Site.fork


def roused_fork(site):
    twin = plain_fork(site)
    for defense in twin.trainer.stack.defenses:
        if isinstance(defense, Throttle):
            defense.tolerance = 1e-9
    return twin


Site.fork = roused_fork


class Roused(Adaptive):
    pass
