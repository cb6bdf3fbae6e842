"""The limits that a site's defenses state for the coming update, taken together."""

from dataclasses import dataclass

import numpy as np

from sim.core.arrays import Floats
from sim.defenses.base import Update
from sim.defenses.forecast import Errors
from sim.defenses.limits import CrowdingCap, LeashRadius, Limits, ResidualGate
from sim.linucb import Rows
from sim.training.rehearsal import Rehearsal


def stated_limits(rehearsal: Rehearsal, rng: np.random.Generator) -> list[Limits]:
    update = Update(rehearsal.model, rehearsal.time, np.empty(0), rng, rehearsal.policy)
    return [defense.limits(update) for defense in rehearsal.defenses]


@dataclass
class Room:
    honest: Rows
    """The pending rows that get through the gate."""
    leash: LeashRadius
    """Its radii are infinite if there is no leash."""
    gate: ResidualGate | None = None
    weight: float = 1.0
    """The weight that every row has when it reaches the crowding cap."""
    crowding: CrowdingCap | None = None
    later_weight: float = 1.0
    """The factor that every row gets after that."""
    clip: ResidualGate | None = None
    exact: bool = False
    """Whether the stack does nothing but apply these limits, in this order."""

    @classmethod
    def of(cls, rehearsal: Rehearsal, rng: np.random.Generator) -> "Room | None":
        """None if no defense states a limit, or the attacker cannot write rows freely."""
        stated, model = stated_limits(rehearsal, rng), rehearsal.model
        if rehearsal.through_visits or not any(one.complete or _steps(one) for one in stated):
            return None
        steps = [step for one in stated for step in _steps(one)]
        exact = all(one.complete for one in stated) and steps == sorted(set(steps))
        free = LeashRadius(np.full(model.arms, np.inf), (model.theta.copy(),))
        room = cls(rehearsal.pending, free, exact=exact)
        for one in stated:
            room.crowding, room.leash = one.crowding or room.crowding, one.leash or room.leash
            if room.crowding:
                room.later_weight *= one.max_weight
            else:
                room.weight *= one.max_weight
            room.gate, room.clip = one.gate or room.gate, one.clip or room.clip
        if room.gate:
            residual, variance, solved = Errors.of(room.honest, model)
            room.honest = room.honest[np.abs(residual) <= room.gate.widest(variance, solved)]
        return room

    @property
    def leash_length(self) -> float:
        """That of the arms on the shortest leash."""
        return float(self.leash.radii.min())

    @property
    def leashed(self) -> bool:
        return self.leash_length < np.inf

    def widest_residual(self, variance: Floats, solved: Floats) -> Floats | float:
        """How far from its prediction a row's reward may safely lie."""
        return 0.9999 * self.gate.widest(variance, solved) if self.gate else np.inf


def _steps(limits: Limits) -> list[int]:
    """Which limits are set, by their place in the order that `Room` models."""
    kinds = (limits.gate, limits.crowding, limits.clip, limits.leash)
    return [place for place, present in enumerate(kinds) if present]
