"""Whether a scenario's policy, attack and defenses can work together."""

from collections.abc import Sequence

from sim.attacks.base import PAST_REWARDS, AnyAttack
from sim.core.errors import InputError
from sim.defenses.base import GATE, Defense, Stage
from sim.policies.base import IN_WORDS, Capability


def check_attack(name: str, attack: AnyAttack, policy: str, offers: Capability) -> None:
    refits = Capability.RIDGE if attack.powers.touches == PAST_REWARDS else Capability.NONE
    _require(f"The {name} attack", attack.needs | refits, policy, offers)


def check_defenses(stack: Sequence[tuple[str, Defense]], policy: str, offers: Capability) -> None:
    for position, (name, defense) in enumerate(stack):
        if defense.stage not in tuple(Stage):
            raise InputError(f"{name}: a stage is gate, refit or forget, not {defense.stage!r}.")
        refits = Capability.NONE if defense.stage == GATE else Capability.RIDGE
        _require(f"The {name} defense", defense.needs | refits, policy, offers)
        for later_name, later in stack[position + 1 :]:
            if defense.must_be_last:
                raise InputError(
                    f"{name} must be the last of the defenses, but {later_name} follows it: "
                    "it counts on no later defense changing the weights."
                )
            if defense.holds_rows_back and later.judges_fresh_rows:
                raise InputError(
                    f"{later_name} must come before {name}: it would misjudge the rows "
                    f"that {name} has held back."
                )


def _require(who: str, needs: Capability, policy: str, offers: Capability) -> None:
    for lacking in needs & ~offers:
        raise InputError(f"{who} needs {IN_WORDS[lacking]}, which the {policy} policy lacks.")
