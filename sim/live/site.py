"""A site: it serves visitors from a frozen model, and learns at each update."""

from collections.abc import Callable

from sim.attacks.base import Goal
from sim.core.arrays import Floats, Ints
from sim.linucb import Rows
from sim.live.calendar import Day
from sim.live.clock import DAY
from sim.live.journal import Journal
from sim.live.served import ServedVisits
from sim.training.trainer import Trainer
from sim.world.world import World

Intercept = Callable[[Day, slice, Rows], tuple[Rows, Ints]]


class Site:
    def __init__(self, world: World, trainer: Trainer, journal: Journal, forked: bool = False):
        self.world, self.trainer, self.journal, self.forked = world, trainer, journal, forked
        self.open = True
        self.intercept: Intercept | None = None
        """Between the choice and the log: gives the rows to log, and the arms really shown."""
        self.watched: dict[int, Goal] = {}
        """By attack day, the targets whose lead is logged each evening."""
        self.served = ServedVisits()

    def fork(self) -> "Site":
        twin = Site(self.world, self.trainer.copy(), self.journal, forked=True)
        twin.served = self.served.copy()
        return twin

    def serve(self, day: Day, batch: slice) -> None:
        contexts, trainer = day.contexts[batch], self.trainer
        arms, ucbs = trainer.model.choose(contexts, day.tie_draws[batch])
        liking, rewards = self.outcome(day, batch, arms)
        rows = Rows(arms, contexts, rewards, day.ones[batch])
        if self.intercept:
            rows, arms = self.intercept(day, batch, rows)
            liking, rewards = self.outcome(day, batch, arms)
        trainer.offer(rows, day.visits[batch])
        self.served.note(batch, trainer.version, arms, ucbs, liking, rewards)

    def outcome(self, day: Day, batch: slice, arms: Ints) -> tuple[Floats, Floats]:
        """The visitors' liking for these arms, and the rewards of showing them."""
        liking = self.world.rewards.liking(day.visitors.part(batch), arms)
        return liking, self.world.rewards.draw(liking, day.luck[batch])

    def update(self, day: Day, tick: int) -> None:
        offered, verdict = self.trainer.update(tick / DAY)
        version = self.trainer.version
        if verdict.decisions:
            self.journal.decisions(day.number, version, verdict.decisions, self.forked)
        if not self.forked:
            self.journal.updates.append((version, tick / DAY, offered, verdict.kept))
