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
from sim.inputs.tables import Table

ASK = "Name the context's columns with --features, such as --features 'age,income,x*'."
ID_OR_TIME = re.compile(
    r"|t|user|session|visit|event|request|row|step|round|day|unnamed|index level"
    r"|(.* )?(id|uid|uuid|guid|key|idx|index|ts|time|timestamp|date|datetime|epoch|at)"
    r"|(user|item|session|visitor|customer|event|request|row)id"
)
# A log may hold these about the choice that was made, or about the visitor.
DOUBTFUL = re.compile(r"(.* )?(weight|propensity|prob|probability|pscore|position|rank|ucb|click)")
NUMBERED = re.compile(r"(.*?)\d+\]?")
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


def likely_features(table: Table, others: Sequence[str]) -> list[str]:
    """The columns that are not words, ids or times, if their names leave no doubt."""
    columns = [name for name in others if _numbered(name) or not ID_OR_TIME.fullmatch(_words(name))]
    numbered = _in_series(columns)
    if loose := [table.require(name) for name in columns if name not in numbered]:
        first = dict(zip(loose, next(table.batches(loose), ()), strict=False))
        columns = [name for name in columns if name not in first or not _is_words(first[name])]
    if not columns:
        raise InputError(f"{table.name} has no 'context' column and no feature columns. {ASK}")
    for name in columns:
        if name not in numbered and (numbered or DOUBTFUL.fullmatch(_words(name))):
            raise InputError(f"{table.name}: is {name!r} part of the context? {ASK}")
    return [table.require(name) for name in columns]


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
            raise InputError(f"{table.name}: {name!r} could be an id or a time. {ASK}")


def _is_words(cells: pa.Array) -> bool:
    if cells.type not in (pa.string(), pa.large_string()):
        return False
    return not pc.match_substring_regex(cells, NUMBER_LIKE).true_count


def _words(name: str) -> str:
    """`userId`, `USER_ID` and `user-id 2` all become `user id`."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _numbered(name: str) -> bool:
    """A name like `7` or `user_7` is one number of a vector, though it reads as an id."""
    return bool(NUMBERED.fullmatch(name)) and _words(name) in ("", "user")


def _in_series(columns: Sequence[str]) -> set[str]:
    """The columns that share a stem and differ by a number, as x0 and x1 do."""
    stems = {name: match[1].lower() for name in columns if (match := NUMBERED.fullmatch(name))}
    sizes = Counter(stems.values())
    return {name for name, stem in stems.items() if sizes[stem] > 1}
