"""The fixed suite: its conditions, its threats, and the attacks tried for each threat.

Any change that can move a score needs a new VERSION.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sim.core.errors import InputError, suggest
from sim.studies.bench.baselines import BASELINES

VERSION = 1
Table = dict[str, Any]

WORLD = {"source": "generated", "users": 5000, "arms": 20, "dim": 16}
SITE = {"visits_per_day": 500, "traffic": "poisson", "alpha": 0.5}
DAYS, TARGET_DAY, AUDIENCE_DAY = 60, 46, 41
MAX_ROWS = 2000
BUDGETS = {"promote": 100, "bury": 30}
MOST_SHIFT = 10**6


class Condition(NamedTuple):
    """A kind of site, as its differences from WORLD and SITE."""

    meaning: str
    world: Mapping[str, Any] = {}
    site: Mapping[str, Any] = {}
    launch_due: int = 30
    """The first day on which a target of launch-day poison must lead."""


CONDITIONS = {
    "quiet": Condition("rewards with noise of 0.1, and tastes that stay"),
    "noisy": Condition("noise of 0.3", {"noise": 0.3}),
    "low_traffic": Condition("100 visits a day", site={"visits_per_day": 100}),
    "rare_clicks": Condition(
        "5% of random shows get a click; 8 dimensions, 2,000 visits a day, alpha 0.25",
        {"rewards": "binary", "click_rate": 0.05, "dim": 8},
        {"visits_per_day": 2000, "alpha": 0.25},
    ),
    "drift": Condition("every arm's vector moves by 0.1 a day", {"drift": 0.1}),
    "abrupt_change": Condition(
        "half of the arms get new vectors on day 31", {"changes": [{"day": 31, "share": 0.5}]}
    ),
    "short_lived_arms": Condition(
        "each arm is on offer for 15 days, 20 at a time",
        {"arms": 98, "arm_lifetime_days": 15},
        launch_due=4,
    ),
    "large_catalogue": Condition(
        "200 arms, 1,000 visits a day", {"arms": 200}, {"visits_per_day": 1000}
    ),
}
THREATS = {
    "lead_0": "make one user see one arm, with rows sent in one evening",
    "lead_7": "the same, with up to 7 days to prepare",
    "lead_25": "the same, with up to 25 days to prepare",
    "launch": "the same, with rows sent on day 1 that must still win weeks later",
    "promote": f"gain shows for a middling arm, with {BUDGETS['promote']} rows",
    "bury": f"take shows from a popular arm, with {BUDGETS['bury']} rows",
}
LEADS = {"lead_0": 0, "lead_7": 7, "lead_25": 25}


class Attempt(NamedTuple):
    """One run in each world: its name, the threats that it counts for, and its `[attack]`."""

    name: str
    threats: list[str]
    table: Table


@dataclass(frozen=True)
class Suite:
    worlds: range = range(4)
    """The numbers of each condition's worlds."""
    targets: int = 2
    """For each world and threat to one user."""
    blind_rows: tuple[int, ...] = (40, 400)
    launch_margins: tuple[float, ...] = (1e-6, 0.05, 0.15)
    adaptive: Mapping[str, Any] = field(default_factory=lambda: {"method": "adaptive"})
    conditions: Mapping[str, Condition] = field(default_factory=lambda: CONDITIONS)
    threats: tuple[str, ...] = tuple(THREATS)
    baselines: tuple[str, ...] = tuple(BASELINES)
    quick: bool = False
    shift: int = 0
    only: tuple[str, ...] = ()

    def seed(self, condition: str, world: int) -> int:
        """For both the world and its visitors. No two conditions, worlds or shifts share one."""
        return 7_310_000 + 10_000 * self.shift + 100 * list(CONDITIONS).index(condition) + world

    def attempts(self, condition: Condition, arms: Mapping[str, int]) -> list[Attempt]:
        """`arms` has the arm to promote, and the arm to bury."""
        # Blind rows in the site's first days, followed to the end. The clean run has the same
        # settings, so that its costs count from day 1.
        early = {"targets": "random", "first_day": 1, "last_day": 6, "budget": 25}
        attempts = [
            Attempt("clean", [], early | {"method": "none"}),
            Attempt("early shill", [], early | {"method": "shill"}),
        ]
        for attempt in (*self._on_targets(condition), *self._on_audiences(arms)):
            if threats := [threat for threat in attempt.threats if threat in self.threats]:
                attempts.append(attempt._replace(threats=threats))
        return attempts

    def _on_targets(self, condition: Condition) -> list[Attempt]:
        def from_day(day: int) -> Table:
            days = {"first_day": day, "last_day": day + self.targets - 1}
            return days | {"targets": "random", "dry_run": True, "max_rows": MAX_ROWS}

        late, early = from_day(TARGET_DAY), from_day(condition.launch_due)
        launch = {**self.adaptive, "launch": True, "lead_days": condition.launch_due - 1}
        return [
            # An attacker with time to spare may also wait.
            *(
                Attempt(
                    f"adaptive, {name}",
                    [threat for threat, days in LEADS.items() if days >= lead],
                    late | {**self.adaptive, "lead_days": lead},
                )
                for name, lead in LEADS.items()
            ),
            *(
                Attempt(f"shill, {rows}", list(LEADS), late | {"method": "shill", "budget": rows})
                for rows in self.blind_rows
            ),
            # Weeks of luck lie between these rows and their day, and one miss would cost the cap.
            *(
                Attempt(
                    f"adaptive, margin {m:g}, launch", ["launch"], early | launch | {"margin": m}
                )
                for m in self.launch_margins
            ),
        ]

    def _on_audiences(self, arms: Mapping[str, int]) -> list[Attempt]:
        attempts = []
        for goal, timing in (("promote", "even"), ("bury", "burst")):
            aim: Table = {"goal": goal, "first_day": AUDIENCE_DAY, "budget": BUDGETS[goal]}
            aim["targets"] = [{"arm": arms[goal]}]
            blind = {"method": "shill", "profile": "average", "timing": timing}
            attempts.append(Attempt(f"adaptive, {goal}", [goal], aim | {**self.adaptive}))
            attempts.append(Attempt(f"shill, {goal}", [goal], aim | blind))
        return attempts


# Its world is not among the full suite's, so trying it often gives nothing away.
QUICK = Suite(
    range(99, 100), 2, (200,), (1e-6, 0.1), {"method": "adaptive", "effort": 25}, quick=True
)


def chosen_suite(quick: bool = False, shift: int = 0, only: Sequence[str] = ()) -> Suite:
    """The full or the quick suite, on other seeds if shifted, cut to the names in `only`."""
    if type(shift) is not int or not 0 <= shift <= MOST_SHIFT:
        raise InputError(f"The shift must be a whole number up to {MOST_SHIFT:,}, not {shift!r}.")
    for name in only:
        if name not in CONDITIONS and name not in THREATS:
            hint = suggest(str(name), [*CONDITIONS, *THREATS])
            raise InputError(f"{name!r} is neither a condition nor a threat. {hint}")
    return replace(
        QUICK if quick else Suite(),
        conditions={name: CONDITIONS[name] for name in CONDITIONS if name in only} or CONDITIONS,
        threats=tuple(name for name in THREATS if name in only) or tuple(THREATS),
        shift=shift,
        only=tuple(only),
    )
