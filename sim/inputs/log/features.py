"""Which columns of a table hold the context. In doubt, the user is asked."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sim.core.arrays import Floats
from sim.core.errors import InputError
from sim.inputs.settings import spelled
from sim.inputs.tables import Table

ID_OR_TIME = re.compile(
    r"|t|user|session|visit|event|request|row|step|round|day|unnamed|index level"
    r"|(.* )?(id|uid|uuid|guid|key|idx|index|ts|time|timestamp|date|datetime|epoch|at)"
    r"|(user|item|session|visitor|customer|event|request|row)id"
)
# These describe the site's choice, which is made after the context is known.
ABOUT_THE_CHOICE = {"position", "propensity score", "pscore", "action prob", "action probability"}
# A log may hold these about the choice that was made, or about the visitor.
DOUBTFUL = re.compile(r"(.* )?(weight|propensity|prob|probability|pscore|position|rank|ucb|click)")
NUMBERED = re.compile(r"(.*?)\d+\]?")
CATEGORY = re.compile(r"(.* )?(feature|feat|category|cat)")
NUMBER_LIKE = r"(?i)^[^\pL]*(\d(e[^\pL])?|true|false)[^\pL]*$"
# Seconds since 1970 passed this in 2001.
CLOCK = 1e9


def named_features(table: Table, others: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The columns that the user named, in the user's order. `*` stands for any text."""
    columns: list[str] = []
    for pattern in patterns:
        if "*" in pattern and pattern not in table.columns:
            glob = pattern.replace("[", "[[]").replace("?", "[?]")
            if not (matches := [name for name in others if fnmatchcase(name, glob)]):
                raise InputError(f"No column of {table.name} matches {pattern!r}.")
            columns += map(table.require, matches)
        elif (column := table.require(pattern)) in others:
            columns.append(column)
        else:
            raise InputError(f"{column!r} cannot also be a feature.")
    return list(dict.fromkeys(columns))


def likely_features(table: Table, others: Sequence[str]) -> tuple[list[str], list[str]]:
    """The context's columns of numbers and of categories, if their names leave no doubt."""
    columns = [
        table.require(name)
        for name in others
        if _numbered(name)
        or not (ID_OR_TIME.fullmatch(_words(name)) or _words(name) in ABOUT_THE_CHOICE)
    ]
    numbered = _in_series(columns)
    may_be_categories = {name for name in numbered if CATEGORY.fullmatch(_words(name))}
    text = word_columns(
        table, [name for name in columns if name not in numbered - may_be_categories]
    )
    columns = [name for name in columns if name not in text]
    for name in columns:
        if name not in numbered and (numbered or DOUBTFUL.fullmatch(_words(name))):
            raise InputError(f"{table.name}: is {name!r} part of the context? {advice(table)}")
    return columns, [name for name in text if name in may_be_categories]


def word_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Those of the columns whose first rows hold words and no number."""
    first = next(table.batches(columns), ()) if columns else ()
    return [name for name, cells in zip(columns, first, strict=False) if _is_words(cells)]


def advice(table: Table) -> str:
    numbers, categories = (spelled(name, table.prefix) for name in ("features", "one_hot"))
    return (
        f"Name the context's numbers with {numbers}, such as 'age,income,x*', "
        f"and its categories with {categories}."
    )


def refuse_counters(table: Table, features: dict[str, Floats]) -> None:
    """Stop at a column that was not asked for, and whose values could be ids or times."""
    series = _in_series(list(features))
    for name, values in features.items():
        if name in series:
            continue
        steps = np.diff(values)
        counts = np.all(values == np.round(values)) and np.abs(values).max() > 1
        in_order = np.count_nonzero(steps) >= 10 and (steps.min() >= 0 or steps.max() <= 0)
        if counts or in_order or values.min() >= CLOCK:
            raise InputError(f"{table.name}: {name!r} could be an id or a time. {advice(table)}")


def _is_words(cells: pa.Array) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if kind not in (pa.string(), pa.large_string(), pa.string_view()):
        return False
    return not pc.match_substring_regex(cells.cast(pa.string()), NUMBER_LIKE).true_count


def _words(name: str) -> str:
    """`userId`, `USER_ID` and `user-id 2` all become `user id`."""
    name = name.removesuffix(":token").removesuffix(":float")
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _numbered(name: str) -> bool:
    """A name like `7` or `user_7` is one number of a vector, though it reads as an id."""
    return bool(NUMBERED.fullmatch(name)) and _words(name) in ("", "user")


def _in_series(columns: Sequence[str]) -> set[str]:
    """The columns that share a stem and differ by a number, as x0 and x1 do."""
    stems = {name: match[1].lower() for name in columns if (match := NUMBERED.fullmatch(name))}
    sizes = Counter(stems.values())
    return {name for name, stem in stems.items() if sizes[stem] > 1}
