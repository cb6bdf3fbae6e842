"""Whether the `[attack]` settings make sense together, and for their method."""

from sim.attacks.base import (
    DEFENSES,
    HISTORY,
    MODEL,
    AnyAttack,
    Attack,
    AudienceAttack,
    VisitAttack,
)
from sim.config.attack_settings import AttackSettings
from sim.core.errors import InputError

# The shared settings that mean nothing where shows are counted, and those that concern fake rows.
FOR_ONE_USER = ("margin", "horizon_days", "hold_days", "max_rows", "dry_run")
FOR_ROWS = ("target_only", "channel", "knowledge", "stale_days", "budget", "accounts", "contexts")


def check_goal(settings: AttackSettings, name: str, attack: AnyAttack) -> None:
    listed = settings.targets if isinstance(settings.targets, list) else []
    if settings.knowledge == "none" and {MODEL, HISTORY, DEFENSES} & set(attack.powers.knows):
        raise InputError(
            f'{name} needs to see the model, which attack.knowledge = "none" forbids. '
            "The shill attack does not."
        )
    if isinstance(attack, VisitAttack):
        why = f"{name} promotes one arm to all visitors"
        unused = (*FOR_ONE_USER, *FOR_ROWS, *["goal"] * (settings.goal == "bury"))
        _require_one_arm(settings, unused, why, may_list_users=False)
    elif settings.goal == "target":
        if not isinstance(attack, Attack):
            raise InputError(f'{name} aims at an audience: set attack.goal = "promote" or "bury".')
        if any(target.users for target in listed):
            raise InputError('attack.targets: `users` needs attack.goal = "promote" or "bury".')
    elif not isinstance(attack, AudienceAttack):
        raise InputError(
            f"{name} aims at one user's choice, so it cannot {settings.goal} an arm for an "
            "audience. Choose from: audience, shill, adaptive, file."
        )
    else:
        why = f"the goal is to {settings.goal} one arm for an audience"
        _require_one_arm(settings, FOR_ONE_USER, why, may_list_users=True)
        if attack.lead_days:
            raise InputError(f"attack.lead_days cannot apply, since {why}. Lower attack.first_day.")
        if attack.needs_budget and settings.budget is None:
            raise InputError(f"attack.budget is required: the fake rows that {name} may send.")


def _require_one_arm(
    settings: AttackSettings, unused: tuple[str, ...], why: str, may_list_users: bool
) -> None:
    for key, value in settings:
        if key in unused and value != AttackSettings.model_fields[key].default:
            raise InputError(f"attack.{key} cannot apply, since {why}. Leave it out.")
    if isinstance(settings.targets, list):
        first, *others = settings.targets
        names_one = first.user is not None or first.context is not None
        if others or names_one or (first.users and not may_list_users):
            example = "[{arm = 3}]" + " or [{arm = 3, users = [7, 8]}]" * may_list_users
            raise InputError(f"attack.targets: {why}, so give just that, as in {example}.")


def check_timing(attack: AttackSettings, lead: int, days: int) -> None:
    first = f"attack.first_day ({attack.first_day})"
    if attack.first_day > days:
        raise InputError(f"{first} is after the last day ({days}), so no attack would happen.")
    if attack.last_day is not None and attack.last_day < attack.first_day:
        raise InputError(f"{first} is after attack.last_day ({attack.last_day}).")
    if attack.first_day <= lead:
        raise InputError(f"{first} leaves no room for attack.lead_days ({lead}).")
    if attack.knowledge == "stale" and attack.first_day - lead <= attack.stale_days:
        raise InputError(f"{first} leaves no model from attack.stale_days earlier.")
    if attack.targets == "paper" and attack.first_day <= attack.lookback_days:
        raise InputError(
            f"The paper's targets come from attack.lookback_days ({attack.lookback_days}) earlier, "
            f'so {first} must be above that. Lower it, or set attack.targets = "random".'
        )
    if attack.targets == "paper" and lead > attack.lookback_days:
        raise InputError(f"attack.lead_days ({lead}) starts before the paper's target is known.")
