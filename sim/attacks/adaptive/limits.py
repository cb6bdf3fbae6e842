"""How much room the gate, the throttle, crowding and the leash leave, read from their state."""

import copy
from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.base import Update
from sim.defenses.crowding import Crowding
from sim.defenses.leash import Leash
from sim.defenses.residual import Residual
from sim.defenses.throttle import Throttle
from sim.defenses.typical import Forecast
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal

UNDERSTOOD = (Residual, Throttle, Crowding, Leash)


@dataclass
class Room:
    """The limits at the coming update. That of a defense which is absent or idle is infinite."""

    honest: Rows
    """The pending rows that get through the gate."""
    anchors: list[Floats]
    """The thetas that the leash ties the arms to, today and on the days to come."""
    recent: tuple[dict[int, Floats], ...] = ()
    gate: float = np.inf
    noise: float = 1.0
    throttle: float = 1.0
    """The weight that every row starts from."""
    crowding: float = np.inf
    leash: float = np.inf
    exact: bool = False
    """Whether these limits are all that the stack does."""

    @classmethod
    def of(cls, rehearsal: Rehearsal, rng: np.random.Generator) -> "Room | None":
        """None if the stack has none of the four, or the attacker cannot write rows freely."""
        kinds = [type(defense) for defense in rehearsal.defenses]
        if rehearsal.through_visits or not set(kinds) & set(UNDERSTOOD):
            return None
        model, time = rehearsal.model, rehearsal.time
        exact = kinds == [kind for kind in UNDERSTOOD if kind in kinds]
        room = cls(rehearsal.pending, [model.theta.copy()], exact=exact)
        for defense in rehearsal.defenses:
            update = Update(model, time, np.zeros(len(room.honest)), rng)
            if isinstance(defense, Residual) and np.isfinite(defense._forecast.noise):
                room.gate, room.noise = defense.c, defense._forecast.noise
                if len(room.honest):
                    room.honest = room.honest[copy.deepcopy(defense).weigh(room.honest, update)]
            elif isinstance(defense, Throttle):
                room.throttle = defense.factor(time)
            elif isinstance(defense, Crowding) and time > defense.days:
                since = time - defense.days + 1e-9
                room.recent = tuple(by_arm for then, by_arm in defense._recent if then > since)
                room.crowding = defense.limit(time)
            elif isinstance(defense, Leash):
                leash = copy.deepcopy(defense)
                leash.weigh(room.honest[:0], update)  # it sets the day's length first
                room.leash, room.anchors = leash.length, [theta for _, theta in leash._past]
        return room

    @property
    def leashed(self) -> bool:
        return self.leash < np.inf

    def widest_residual(self, variance: Floats, solved_squared: Floats) -> Floats:
        """How far from its prediction a row's reward may lie, given x'A^-1 x and |A^-1 x|^2."""
        prior = Forecast.PRIOR_DEVIATION**2 * solved_squared
        return 0.9999 * self.gate * np.sqrt(self.noise**2 * (1 + variance) + prior)
