"""What a policy must do, and what the site asks of any policy."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Flag, auto
from typing import Any, ClassVar, NoReturn, Protocol, Self, cast

import numpy as np

from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError
from sim.core.rows import Rows
from sim.linucb import LinUCB

NO_ARMS = np.empty(0, np.int64)
# Evenly spread draws, from which a policy's chances are counted unless it gives them itself.
TRIAL_DRAWS = (np.arange(1001) + 0.5) / 1001


class Capability(Flag):
    """What a policy can offer. An attack or a defense lists those that it `needs`."""

    NONE = 0
    RIDGE = auto()
    """One ridge regression for each arm, which can be read and refitted."""
    RANKING = auto()
    """A score for each arm that involves no luck, and the arm with the highest usually wins."""
    NO_LUCK = auto()
    """The arm with the highest score always wins."""


IN_WORDS = {
    Capability.RIDGE: "a ridge regression for each arm",
    Capability.RANKING: "a score for each arm that involves no luck",
    Capability.NO_LUCK: "a site that always shows the arm with the highest score",
}


class Policy(Protocol):
    """Chooses arms and learns. Your own needs `choose` and `learn`; the rest have defaults."""

    @abstractmethod
    def choose(self, contexts: Floats, offered: Ints, draws: Floats) -> Ints:
        """One of the `offered` arms for each context.

        Each visit brings a draw from [0, 1). A policy that takes all its luck from these gives
        the same choices whatever the size of the batch.
        """

    @abstractmethod
    def learn(self, rows: Rows) -> None:
        """Take in the rows. A row of weight w counts as w copies."""

    def copy(self) -> Self:
        """A policy in the same state, that can learn without changing this one."""
        return copy.deepcopy(self)

    def chance(self, context: Floats, arm: int, offered: Ints) -> float:
        """The probability that `arm` is chosen. By default it is counted from 1,001 choices."""
        contexts = np.tile(context, (len(TRIAL_DRAWS), 1))
        return float(np.mean(np.equal(self.copy().choose(contexts, offered, TRIAL_DRAWS), arm)))


class Withheld:
    """Stands in for something that a plug-in cannot have, and says why if it is used."""

    def __init__(self, why: str) -> None:
        self._why = why

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InputError(self._why)

    __call__ = __getitem__ = __array__ = __len__ = _refuse


class SitePolicy(Policy):
    """A policy as the site runs it: it knows today's arms, and can be tried out."""

    capabilities: ClassVar[Capability] = Capability.NONE
    model = cast(LinUCB, Withheld("This site.policy has no ridge model; use `policy` instead."))
    """The per-arm ridge state, if the policy has the RIDGE capability."""

    def __init__(self, arms: int, dim: int) -> None:
        self.arms, self.dim = arms, dim
        self.offered = np.arange(arms)
        """The arms on offer today."""

    def offer(self, arms: Ints) -> None:
        self.offered = arms

    @abstractmethod
    def serve(self, contexts: Floats, draws: Floats) -> tuple[Ints, Floats]:
        """The choices among today's arms, and the score of each (NaN if there is none)."""

    def leads(self, contexts: Floats, arms: Ints) -> Floats:
        """How far each arm is from winning its context: positive if it wins.

        Where choices involve luck, this is the arm's chance less one half. An arm that is not
        on offer has -inf.
        """
        return np.where(np.isin(arms, self.offered), self._leads(contexts, arms), -np.inf)

    def _leads(self, contexts: Floats, arms: Ints) -> Floats:
        pairs = zip(contexts, arms.tolist(), strict=True)
        return np.array([self.chance(context, arm, self.offered) - 0.5 for context, arm in pairs])

    def can_be_won(self) -> bool:
        """Whether any rows at all could give one arm a chance of over one half."""
        return True

    def lead(self, context: Floats, arm: int) -> float:
        return float(self.leads(context[None], np.array([arm]))[0])

    def relearn(self, rows: Rows, reset: Ints) -> None:
        """Forget the `reset` arms, which takes the RIDGE capability, and then learn the rows."""
        if len(reset):
            self.model.reset(reset)
        self.learn(rows)

    @contextmanager
    def supposing(self, rows: Rows, reset: Ints = NO_ARMS) -> Iterator[Self]:
        """For a `with` block, the policy after `relearn`. Use only the one that it yields."""
        twin = self.copy()
        twin.relearn(rows, reset)
        yield twin

    def plugin(self) -> object:
        """The part of the policy that a user wrote, if any."""
        return None

    @contextmanager
    def lent_to(self, borrower: str) -> Iterator[Self]:
        """The policy for a user's attack or defense, which must not change the site's own."""
        yield self.copy()
