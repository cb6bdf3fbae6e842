"""The options of an audit."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from sim.attacks.goal import WINNING_MARGIN
from sim.core import limits
from sim.core.errors import InputError
from sim.core.settings import Count, Positive, UserPath
from sim.inputs.settings import Names
from sim.studies.audit.options import ModelOptions

Size = Annotated[int, Field(ge=1, le=1000)]
ArmName = Annotated[str, BeforeValidator(lambda arm: str(arm) if type(arm) is int else arm)]
Contexts = Literal["any", "observed"]


class AuditOptions(ModelOptions):
    target_columns: Names | None = None
    new_arm: ArmName | None = None
    promote: ArmName | None = None
    bury: ArmName | None = None
    share: Annotated[float, Field(ge=0, le=1)] | None = None
    segment: str | None = None
    users: Size | None = None
    arms: Size | None = None

    max_length: Annotated[float, Field(gt=0)] | None = None
    max_reward: Annotated[float, Field(gt=0)] | None = None
    margin: Positive = WINNING_MARGIN
    max_rows: Annotated[int, Field(ge=1, le=limits.ATTACK_ROWS)] = 100_000
    target_only: bool = False
    rows_per_account: Count | None = None

    table: Literal["targets", "shares", "kept"] | None = None
    contexts: Contexts = "any"
    plans: UserPath | None = None
    report: UserPath | None = None
    fail_under: Count | None = None

    @property
    def arm(self) -> str | None:
        """The arm to promote or to bury."""
        return self.bury if self.promote is None else self.promote

    def checked(self, has_targets: bool) -> Self:
        """Refuse options that contradict each other, or that would go unheeded."""
        has_arm = self.arm is not None
        for wrong, message in (
            (
                has_targets + (self.promote is not None) + (self.bury is not None) > 1,
                "Give only one of --targets, --promote and --bury.",
            ),
            (
                has_targets and (self.segment is not None or self.share is not None),
                "--segment and --share do not apply to --targets, which name their own users.",
            ),
            (
                self.share == 0 and self.bury is None,
                "--share must be above 0 to promote an arm, such as 0.2 for 20%.",
            ),
            (self.table == "kept" and not self.defense, "--table kept needs a --defense."),
            (
                (self.table == "targets" and has_arm) or (self.table == "shares" and has_targets),
                "--targets gives the table of targets, and --promote or --bury that of shares.",
            ),
        ):
            if wrong:
                raise InputError(message)
        return self
