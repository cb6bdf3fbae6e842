"""Reading the log to be audited, and its targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim.core import limits
from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError, suggest
from sim.inputs.tables import Keys, Table, open_table
from sim.linucb import Alpha, Rows
from sim.studies.audit.features import likely_features, named_features, refuse_counters
from sim.world.factorisation.rating_matrix import lookalikes

ARM = ("arm", "arm_id")
STACK_ROWS = 4096


@dataclass(frozen=True)
class Log:
    rows: Rows
    arms: Sequence[str] | Sequence[int]
    """What the log calls each arm."""
    honest: int
    """How many of the first rows are visits. A run's fake rows follow them."""
    note: str
    """What was read, in words."""
    features: Sequence[str] = ()
    """The context's columns, unless it is a list."""
    alpha: Alpha | None = None


class Targets(NamedTuple):
    arms: Ints
    contexts: Floats


class _Contents(NamedTuple):
    arms: Keys
    contexts: Floats
    numbers: dict[str, Floats]
    features: Sequence[str]


def read_log(path: Path, features: Sequence[str]) -> Log:
    table = open_table(path, [*ARM, "reward", "context", *features])
    arm, reward = table.require(*ARM), table.require("reward")
    read = _read(table, arm, [reward], features)
    count, dim = read.contexts.shape
    if len(read.arms.names) > limits.ARMS:
        raise InputError(f"{path} has more arms than the limit of {limits.ARMS:,}.")
    used = read.features or [table.require("context")]
    note = f"{path}: {count:,} rows, {len(read.arms.names):,} arms, {dim} dimensions"
    note += f" from {_listed(used)}."
    if unused := [name for name in table.columns if name not in {arm, reward, *used}]:
        note += f" Not used: {_listed(unused)}."
    note = " ".join([note, *lookalikes("arm", read.arms.names)])
    arms = read.arms.codes.astype(np.int64)
    rows = Rows(arms, read.contexts, read.numbers[reward], np.ones(count))
    return Log(rows, read.arms.names, count, note, read.features)


def read_targets(path: Path, log: Log, features: Sequence[str]) -> Targets:
    table = open_table(path, [*ARM, "context", *log.features])
    if log.features:
        # Columns are matched to the log's by name, whatever their order.
        by_name = table.find(log.features[0]) or not table.find("context")
        features = log.features if by_name else ()
    read = _read(table, table.require(*ARM), [], features)
    if (dim := read.contexts.shape[1]) != (wanted := log.rows.context.shape[1]):
        raise InputError(f"{path} has contexts of {dim} numbers, and the log's have {wanted}.")
    places = {str(name): place for place, name in enumerate(log.arms)}
    for code, name in enumerate(read.arms.names):
        if name not in places:
            where = table.where(int((read.arms.codes == code).argmax()))
            hint = f" {suggest(name, places)}" if len(places) <= 30 else ""
            raise InputError(f"{where}: the log has no arm {name!r}.{hint}")
    arms = np.array([places[name] for name in read.arms.names], np.int64)
    return Targets(arms[read.arms.codes], read.contexts)


def _read(table: Table, arm: str, numbers: list[str], features: Sequence[str]) -> _Contents:
    others = [name for name in table.columns if name not in (arm, table.find("reward"))]
    if list(features) in ([], ["context"]) and (context := table.find("context")):
        rows = table.read(text=[arm], numbers=numbers, lists=[context])
        _require_dimensions(table, rows.lists[context].shape[1])
        return _Contents(rows.text[arm], rows.lists[context], rows.numbers, ())
    names = named_features(table, others, features) if features else likely_features(table, others)
    _require_dimensions(table, len(names))
    rows = table.read(text=[arm], numbers=[*numbers, *names])
    columns = {name: rows.numbers.pop(name) for name in names}
    if not features:
        refuse_counters(table, columns)
    contexts = np.empty((rows.count, len(names)))
    for start in range(0, rows.count, STACK_ROWS):  # in blocks that stay in the processor's cache
        block = slice(start, start + STACK_ROWS)
        contexts[block] = np.array([values[block] for values in columns.values()]).T
    return _Contents(rows.text[arm], contexts, rows.numbers, names)


def _require_dimensions(table: Table, dim: int) -> None:
    if dim > limits.DIMENSIONS:
        raise InputError(
            f"{table.name} has {dim:,} dimensions; the limit is {limits.DIMENSIONS:,}."
        )


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown if len(shown) <= 12 else [*shown[:8], "...", *shown[-2:]])
