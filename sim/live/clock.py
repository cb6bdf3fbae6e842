"""Simulated time, in whole microseconds so that equal times are exactly equal."""

from collections.abc import Generator
from enum import IntEnum
from typing import Any

import simpy
from simpy.events import EventPriority, ProcessGenerator

HOUR = 3_600_000_000
DAY = 24 * HOUR

Process = Generator[simpy.Event, Any, None]


class Phase(IntEnum):
    """The order of things within one instant. SimPy's own events, 0 and 1, come before each."""

    SERVE = 2
    ATTACK_DUE = 3
    BEFORE_UPDATE = 4
    UPDATE = 5
    DEADLINE = 6
    CLOSE_DAY = 7


class Environment(simpy.Environment):
    """Raises a failed process's own error. SimPy would raise a copy, which not all errors allow."""

    def process(self, generator: ProcessGenerator) -> simpy.Process:
        process = simpy.Process(self, generator)
        process.callbacks.append(_raise_failure)
        return process


def _raise_failure(process: simpy.Event) -> None:
    if not process.ok and isinstance(process.value, BaseException):
        raise process.value


class At(simpy.Event):
    """A timeout that ends at a given tick and phase."""

    def __init__(self, env: simpy.Environment, tick: int, phase: Phase) -> None:
        super().__init__(env)
        self._ok, self._value = True, None
        env.schedule(self, EventPriority(phase), tick - env.now)


class Signal:
    """An event that happens again and again, and costs nothing while nobody waits for it."""

    def __init__(self, env: simpy.Environment) -> None:
        self._env = env
        self._event: simpy.Event | None = None

    def next(self) -> simpy.Event:
        if self._event is None:
            self._event = self._env.event()
        return self._event

    def fire(self) -> bool:
        """Wake whoever waits, in the order they came. Says whether anyone did."""
        event, self._event = self._event, None
        return event is not None and bool(event.succeed())
