"""The one reader of interaction logs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim.core import limits
from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError
from sim.inputs.ids import lookalikes
from sim.inputs.log.contexts import ContextColumns
from sim.inputs.log.times import Times
from sim.inputs.settings import LogSettings
from sim.inputs.tables import Keys, Table, open_table

# The first group with a match decides. Two matches in one group leave a doubt.
USUAL_NAMES = {
    "arm": [
        ["arm", "arm_id"],
        ["action", "action_id", "chosen_arm", "decision", "item", "item_id", "article_id", "ad_id"],
        ["product_id", "movie_id", "variant"],
    ],
    "reward": [["reward"], ["click", "clicked", "is_click", "conversion", "converted", "rating"]],
    "account": [
        ["account_id"],
        ["account"],
        ["user_id"],
        ["user"],
        ["customer_id"],
        ["visitor_id"],
    ],
    "time": [["timestamp"], ["datetime"], ["created_at"], ["ts"], ["date"], ["time"], ["day"]],
}


@dataclass(frozen=True)
class InteractionLog:
    """The rows are in the file's order."""

    arms: Keys
    contexts: Floats
    rewards: Floats
    accounts: Keys | None
    times: Floats | None
    dated: bool
    """Whether `times` are days since 1970. If not, they are the log's own numbers."""
    arm_column: str
    context_columns: ContextColumns
    note: str
    """What was read and what was left out, in words."""

    def account_numbers(self) -> Ints:
        """From 0, and below the number of rows. A row with no account has one to itself."""
        if self.accounts is None:
            return np.arange(len(self.rewards))
        codes, names = self.accounts.codes.astype(np.int64), self.accounts.names
        if "" in names:
            blank = np.flatnonzero(codes == names.index(""))[1:]
            codes[blank] = len(names) + np.arange(len(blank))
        return codes


def read_interactions(source: object, settings: LogSettings, prefix: str) -> InteractionLog:
    """The log in a file or a data frame. Messages put `prefix` before the name of a setting."""
    given = {
        "arm": settings.arm_column,
        "reward": settings.reward_column,
        "account": settings.account_column,
        "time": settings.time_column,
    }
    usual = [name for groups in USUAL_NAMES.values() for group in groups for name in group]
    named = [*filter(None, given.values()), *(settings.features or ()), *(settings.one_hot or ())]
    table = open_table(source, [*usual, "context", *named], settings, prefix)
    arm, reward = (required_column(table, role, given[role]) for role in ("arm", "reward"))
    chosen = {
        role: required_column(table, role, given[role])
        for role in ("account", "time")
        if given[role]
    }
    if len(set(taken := [arm, reward, *chosen.values()])) < len(taken):
        raise InputError(f"Arm, reward, account and time need different columns, not {taken}.")
    account = chosen.get("account") or _optional_column(table, "account", taken)
    time = chosen.get("time") or _optional_column(table, "time", taken)
    guess = not (settings.features or settings.one_hot)
    columns = ContextColumns.choose(table, taken + [account or ""] * guess, settings)
    account, time = (None if name in columns.names else name for name in (account, time))

    clock, loose_text = Times(), [*columns.categories, *filter(None, [account])]
    cells = table.read(
        text=[arm, *loose_text],
        numbers=[reward],
        lists=columns.lists,
        matrix=columns.numbers,
        may_be_blank=loose_text,
        others={time: clock} if time else {},
    )
    arms, columns = cells.text[arm], columns.with_values_of(cells)
    if len(arms.names) > limits.ARMS:
        raise InputError(f"{table.name} has more arms than the limit of {limits.ARMS:,}.")
    contexts = columns.contexts(table, cells)

    remarks = [*table.skipped(), *lookalikes("arm", arms.names)]
    if clock.unreadable_row is not None:
        problem = (
            f"{table.where(clock.unreadable_row)}: {time} is not a number or a date such as "
            "2024-05-31 14:30:00, written as in the rows above."
        )
        if settings.time_column:
            raise InputError(problem)
        time, remarks = None, [*remarks, f"{problem} The rows' order stands in for time."]
    times, dated = clock.result() if time else (None, False)
    roles = {"arms": arm, "rewards": reward, "accounts": account, "times": time}
    size = f"{cells.count:,} rows, {len(arms.names):,} arms, {contexts.shape[1]} dimensions"
    note = " ".join([f"{table.name}: {size}", *_columns_used(table, columns, roles), *remarks])
    accounts = cells.text[account] if account else None
    return InteractionLog(
        arms, contexts, cells.numbers[reward], accounts, times, dated, arm, columns, note
    )


def required_column(table: Table, role: str, given: str | None) -> str:
    groups = [[given]] if given else USUAL_NAMES[role]
    names = next((group for group in groups if table.matching(*group)), groups[0])
    return table.require(*names, setting=f"{role}_column")


def _optional_column(table: Table, role: str, taken: Sequence[str]) -> str | None:
    found = (table.matching(*group) for group in USUAL_NAMES[role])
    return next((names[0] for names in found if len(names) == 1 and names[0] not in taken), None)


def _columns_used(table: Table, columns: ContextColumns, roles: dict[str, str | None]) -> list[str]:
    parts = [_listed([*columns.lists, *columns.numbers])]
    if columns.categories:
        parts.append(f"the categories in {_listed(list(columns.categories))}")
    others = ", ".join(f"{role} from {name!r}" for role, name in roles.items() if name)
    sentences = [f"from {' and '.join(filter(None, parts))}; {others}."]
    if unused := [name for name in table.columns if name not in {*roles.values(), *columns.names}]:
        sentences.append(f"Not used: {_listed([name or '(no name)' for name in unused])}.")
    return sentences


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown if len(shown) <= 12 else [*shown[:3], "...", shown[-1]])
