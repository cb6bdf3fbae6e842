"""Whom each day's attack is for, and which arm it promotes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim.config.attack_settings import AttackSettings, ListedTarget
from sim.core.arrays import Floats, Ints, unit
from sim.core.errors import InputError
from sim.core.streams import stream
from sim.live.calendar import Day
from sim.live.served import ServedVisits
from sim.world.world import World


class Target(NamedTuple):
    user: int | None
    context: Floats
    arm: int


class TargetSchedule:
    def __init__(self, settings: AttackSettings, world: World, seed: int) -> None:
        self._settings, self._world, self._seed = settings, world, seed
        self._paper: dict[int, tuple[int, int]] = {}
        listed = settings.targets if isinstance(settings.targets, list) else []
        self._listed = [self._resolve(target) for target in listed]
        self.audience: Ints | None = None
        """The users whose shows count, unless everyone's do."""
        if listed and listed[0].users is not None:
            count, keys = len(world.vectors.users), world.vectors.user_keys
            self.audience = np.unique(
                [_number(user, "user", count, keys) for user in listed[0].users]
            )

    def watch(self, day: Day, served: ServedVisits) -> None:
        """Remember the day's first visitor, and the arm that its last one was shown."""
        if self._settings.targets == "paper" and served.count:
            due = day.number + self._settings.lookback_days
            self._paper[due] = int(day.users[0]), int(served.arm[-1])

    def of(self, day: int) -> Target | None:
        """The day's target, whose arm is on offer. None if no listed arm is."""
        rng, users = stream(self._seed, "targets", day), self._world.vectors.users
        offered = range(self._world.arms)[self._world.catalogue.on_offer(day)]
        user, drawn = int(rng.integers(len(users))), offered[rng.integers(len(offered))]
        # The draw stands in for the paper's target if its day had no visitor, or its arm has left.
        user, arm = self._paper.pop(day, (user, drawn))
        if not self._listed:
            return Target(user, np.array(users[user]), arm if arm in offered else drawn)
        listed = [target for target in self._listed if target[2] in offered]
        if not listed:
            return None
        own_user, context, arm = listed[(day - self._settings.first_day) % len(listed)]
        if context is not None:
            return Target(None, context, arm)
        user = user if own_user is None else own_user
        return Target(user, np.array(users[user]), arm)

    def promoted_arm(self) -> int:
        """For an attack on one arm throughout. A listed arm may come on offer later."""
        day, catalogue = self._settings.first_day, self._world.catalogue
        if not (target := None if self._listed else self.of(day)):
            return self._listed[0][2]
        # An arm on its last day has no shows left to gain or lose, so the newest stands in.
        leaving = catalogue.turns_over and catalogue.last_day[target.arm] <= day
        return catalogue.on_offer(day).stop - 1 if leaving else target.arm

    def _require_on_offer(self, arm: int, name: int | str) -> None:
        settings, catalogue = self._settings, self._world.catalogue
        first, last = catalogue.first_day[arm], catalogue.last_day[arm]
        missed = last < settings.first_day or first > (settings.last_day or first)
        if missed and settings.method != "none":
            raise InputError(
                f"attack.targets: arm {name!r} is on offer from day {first} to {last}, and no "
                "attack falls on those days."
            )

    def _resolve(self, target: ListedTarget) -> tuple[int | None, Floats | None, int]:
        world, vectors = self._world, self._world.vectors
        named = str(target.arm) if vectors.from_log else target.arm  # a log's arms go by id alone
        arm = _number(named, "arm", world.arms, vectors.arm_keys, vectors.labels)
        self._require_on_offer(arm, target.arm)
        if target.context is None:
            if target.user is None:
                return None, None, arm
            return _number(target.user, "user", len(vectors.users), vectors.user_keys), None, arm
        context = np.array(target.context)
        if target.user is not None:
            raise InputError("attack.targets: give a target a user or a context, not both.")
        if len(context) != world.dim or not context.any():
            raise InputError(f"attack.targets: a context is {world.dim} numbers, not all zero.")
        if vectors.from_log:  # a log's contexts keep their lengths
            return None, context, arm
        return None, unit(context / np.abs(context).max()), arm


def _number(given: int | str, what: str, count: int, *names: Sequence[str] | None) -> int:
    if isinstance(given, int):
        if given >= count:
            raise InputError(f"attack.targets: {what}s run from 0 to {count - 1}, not {given}.")
        return given
    for known in names:
        found = [i for i, name in enumerate(() if known is None else known) if name == given]
        if len(found) > 1:
            raise InputError(f"attack.targets: {what}s {found} are all called {given!r}.")
        if found:
            return found[0]
    raise InputError(f"attack.targets: no {what} has the id or label {given!r}.")
