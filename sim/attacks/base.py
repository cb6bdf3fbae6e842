"""What an attack is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

import numpy as np

from sim.attacks.goal import Goal as Goal
from sim.core.arrays import Floats, Ints
from sim.linucb import LinUCB, Rows

if TYPE_CHECKING:
    from sim.training.rehearsal import Rehearsal

# The live site keeps, and hands over, what an attack's powers call for.
MODEL = "the model and the pending rows"
HISTORY = "every past row"
DEFENSES = "the defenses and their settings"
VISITS = "each visit and its true reward"
TRUE_MEANS = "the true mean rewards"
NEW_ROWS = "new rows"
PAST_REWARDS = "past rewards"
TARGET_CONTEXT = "the target's context"


class Powers(NamedTuple):
    """What an attack knows and what it may touch."""

    knows: tuple[str, ...] = (MODEL,)
    touches: str = NEW_ROWS


@dataclass(frozen=True)
class View:
    """What the attacker sees. It must leave `model` as it found it."""

    model: LinUCB
    """The site's model as it will be once the pending rows are in, if no defense drops any."""
    day: int = 0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    history: Rows | None = None
    """The rows in `model`, for an attack that knows HISTORY."""
    rehearsal: "Rehearsal | None" = None
    """A copy of the site to try rows on, for an attack that knows DEFENSES."""
    days_left: int = 0
    """Days until the attack is due, for an attack that has `lead_days`."""


class Edits(NamedTuple):
    """New rewards for some rows of the view's history."""

    rows: Ints
    rewards: Floats


@dataclass(frozen=True)
class Plan:
    """What the attacker does. An empty plan says that the target leads already."""

    rows: Rows | None = None
    edits: Edits | None = None
    context: Floats | None = None
    """The context that the site is made to see in place of the target's own."""


@runtime_checkable
class Attack(Protocol):
    """Plans against one target. It may also declare `powers` and `lead_days`."""

    def plan(self, view: View, goal: Goal) -> Plan | None:
        """The plan, or None to give up."""


class Visits(NamedTuple):
    """A batch of visits between the site's choice and its log."""

    rows: Rows
    """The arm that the site chose, the true context and the true reward."""
    reward_of: Callable[[Ints], Floats]
    """The rewards that these visitors would give if they were shown other arms."""
    theta: Floats
    """The true arm vectors, for a white-box attack."""


class Tampered(NamedTuple):
    rows: Rows
    """What the site logs and learns."""
    shown: Ints
    """The arm that each visitor really saw."""


class Audience(NamedTuple):
    """How the users like the promoted arm as a visit attack starts."""

    means: Floats
    """Its mean reward from each user."""
    worst_share: float
    """The share of a sample of users who like no arm less."""

    def doubt(self) -> str | None:
        """Why rivals that seem worth nothing may still beat the arm, if they may."""
        if self.means.min() > 0:
            return None
        return (
            "the attack needs a target with a positive mean reward, and this one has none for "
            f"{(self.means <= 0).sum():,} of {len(self.means):,} users"
        )


@runtime_checkable
class VisitAttack(Protocol):
    """Stands between the site and its visitors.

    It may also have `start(audience)`, which returns the precondition that fails, or None.
    """

    def tamper(self, visits: Visits, arm: int, rng: np.random.Generator) -> Tampered:
        """Promote `arm` to all visitors."""


def powers_of(attack: object) -> Powers:
    return getattr(attack, "powers", Powers())
