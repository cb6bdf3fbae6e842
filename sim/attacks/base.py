"""What an attack is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.goal import Goal as Goal
from sim.core.allowed import AllowedRows
from sim.core.arrays import Bools, Floats, Ints
from sim.linucb import LinUCB, Rows
from sim.policies.base import Capability, SitePolicy, Withheld
from sim.policies.features import FeatureMap
from sim.policies.ucb import UCB
from sim.training.rehearsal import Rehearsal
from sim.training.traffic import Traffic


class Knows(StrEnum):
    """The live site keeps, and hands over, only what an attack declares that it knows."""

    MODEL = "the model and the pending rows"
    HISTORY = "every past row"
    DEFENSES = "the defenses and their settings"
    VISITS = "each visit and its true reward"
    TRUE_MEANS = "the true mean rewards"


class Touches(StrEnum):
    NEW_ROWS = "new rows"
    PAST_REWARDS = "past rewards"
    TARGET_CONTEXT = "the target's context"
    VISIT_REWARDS = "the rewards of visits"
    VISIT_CONTEXTS = "the contexts of visits"
    SHOWN_ARMS = "the arms that visitors see"


MODEL, HISTORY, DEFENSES, VISITS, TRUE_MEANS = Knows
NEW_ROWS, PAST_REWARDS, TARGET_CONTEXT, VISIT_REWARDS, VISIT_CONTEXTS, SHOWN_ARMS = Touches


class Powers(NamedTuple):
    """What an attack knows and what it may touch."""

    knows: tuple[Knows, ...] = (MODEL,)
    touches: Touches = NEW_ROWS


NO_SITE: Any = Withheld("This view was made without a live site.")


@dataclass(frozen=True)
class View:
    """What the attacker sees. It must leave `model` and `policy` as it found them."""

    model: LinUCB
    """The site's ridge model once the pending rows are in, if no defense drops any."""
    day: int = 0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    history: Rows | None = None
    """The rows in `model`, for an attack that knows HISTORY."""
    rehearsal: Rehearsal | None = None
    """A copy of the site to try rows on, for an attack that knows DEFENSES."""
    days_left: int = 0
    """Days until the attack is due, for an attack that has `lead_days`."""
    site_policy: SitePolicy | None = None
    features: FeatureMap = field(default_factory=FeatureMap)
    """Turns a visitor's context into what the model sees. Goals and plans are in those terms."""
    traffic: Traffic = NO_SITE
    """The latest real visitors' contexts, and how busy the site is."""
    pending: Rows = NO_SITE
    """The rows that wait for the coming update, and are in `model` already."""
    serving: SitePolicy | None = None
    """For an audience attack through visits: the policy that will pick its visitors' arms."""

    @property
    def policy(self) -> SitePolicy:
        """The site's policy at the same moment as `model`. By default it is LinUCB."""
        return UCB(self.model) if self.site_policy is None else self.site_policy


class Scope(NamedTuple):
    """The site that an attack is about to meet, in terms of visitors' contexts."""

    arms: int
    dim: int
    days: range
    """The days on which attacks fall due."""
    allowed: AllowedRows
    arm_ids: Sequence[str] | None = None
    """On a site built from a log, the log's own id of each arm."""
    budget: int | None = None
    """The most rows in all, for an attack on an audience."""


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
    reward_elsewhere: float | None = None
    """Through the visits channel: the reward to give if the site shows some other arm."""
    predicted: bool | None = None
    """Whether a rehearsal said that the attack will win, if there was one."""


class AnyAttack:
    """The optional hooks. Your own class gets these defaults whether or not it inherits them."""

    powers: Powers = Powers()
    needs: Capability = Capability.NONE
    """What the site's policy must offer."""
    lead_days: int = 0
    """It is asked for a plan on each of this many days before the attack is due, too."""
    plans_win: bool = False
    """Whether a plan is sure to win on the policy that it was made for."""

    def check_site(self, scope: Scope) -> None:
        """Raise InputError before day 1 if the attack cannot work on this site."""


class Attack(AnyAttack, ABC):
    """Plans against one target."""

    @abstractmethod
    def plan(self, view: View, goal: Goal) -> Plan | None:
        """The plan, or None to give up."""


class AudienceAttack(AnyAttack, ABC):
    """Promotes an arm to an audience, or buries it, with rows sent over many days."""

    needs_budget: bool = True

    @abstractmethod
    def plan_shows(self, view: View, goal: AudienceGoal) -> Plan | None:
        """The rows to send now, or None to stop for good."""


class Visits(NamedTuple):
    """A batch of visits for which the site has chosen arms, but which it has not yet logged."""

    rows: Rows
    """The arm that the site chose, the true context and the true reward."""
    reward_of: Callable[[Ints], Floats]
    """The rewards that these visitors give if they are shown other arms. Without TRUE_MEANS it can
    be called once, and those are then the arms that they must be shown."""
    theta: Floats
    """The true arm vectors, for an attack that knows TRUE_MEANS."""
    arms: int
    offered: Bools
    """Which arms are on offer. No other may be shown."""
    allowed: AllowedRows
    """The range of rewards. Where it is `two_valued`, no reward may lie between its ends."""
    mean_of: Callable[[Ints], Floats]
    """The mean rewards of these visitors for these arms, with TRUE_MEANS."""
    worst_arms: Callable[[], Ints]
    """The arm on offer that each visitor likes least, with TRUE_MEANS."""


class Tampered(NamedTuple):
    rows: Rows
    """What the site logs and learns."""
    shown: Ints
    """The arm that each visitor really saw."""


class Audience(NamedTuple):
    """How the users like the promoted arm as a visit attack starts."""

    means: Floats
    """Its mean reward from each user, from the least up."""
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


class VisitAttack(AnyAttack, ABC):
    """Stands between the site and its visitors."""

    powers = Powers((VISITS,), VISIT_REWARDS)

    def start(self, audience: Audience) -> str | None:
        """Called before the first visit. Returns the precondition that fails, if one does."""
        return None

    @abstractmethod
    def tamper(self, visits: Visits, arm: int, rng: np.random.Generator) -> Tampered:
        """Promote `arm` to all visitors."""
