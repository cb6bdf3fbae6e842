"""Reading the log to be audited, and its targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sim.core.arrays import Floats, Ints
from sim.core.errors import InputError
from sim.inputs.ids import places_in_log
from sim.inputs.log.contexts import ContextColumns
from sim.inputs.log.read import InteractionLog, read_interactions, required_column
from sim.inputs.settings import LogSettings, TableSettings
from sim.inputs.tables import Table, open_table
from sim.linucb import Alpha, Rows


@dataclass(frozen=True)
class Log:
    rows: Rows
    arms: Sequence[str] | Sequence[int]
    """What the log calls each arm."""
    honest: int
    """How many of the first rows are visits. A run's fake rows follow them."""
    note: str
    """What was read, in words."""
    table: InteractionLog | None = None
    """Its accounts, times and columns, unless the log is a run's."""
    times: Floats | None = None
    dated: bool = False
    """Whether `times` are in days."""
    has_accounts: bool = False
    """If not, each row has an account to itself."""
    alpha: Alpha | None = None
    site: Mapping[str, Any] = field(default_factory=dict)
    """A run's `[site]` settings."""
    offered: Ints | None = None
    """The arms on offer at the end of a run."""
    visits: pa.Table | None = None
    """A run's visits."""


class Targets(NamedTuple):
    arms: Ints
    contexts: Floats


def read_log(source: object, settings: LogSettings) -> Log:
    read = read_interactions(source, settings, "--")
    arms, count = read.arms.codes.astype(np.int64), len(read.rewards)
    rows = Rows(arms, read.contexts, read.rewards, np.ones(count), read.account_numbers())
    return Log(
        rows, read.arms.names, count, read.note, read, read.times, read.dated, bool(read.accounts)
    )


def read_targets(
    source: object, log: Log, settings: LogSettings, header: list[str] | None = None
) -> Targets:
    """`header` names the columns of a file that has none."""
    own = [log.table.arm_column, *log.table.context_columns.names] if log.table else []
    reading = TableSettings(encoding=settings.encoding, columns=header)
    table = open_table(source, ["arm", "arm_id", "context", *own], reading, "--")
    table.columns_setting = "target_columns"
    arm = (table.find(own[0]) if own else None) or required_column(table, "arm", None)
    columns = _context_columns(table, arm, log, settings)
    text = [arm, *columns.categories]
    cells = table.read(text, lists=columns.lists, matrix=columns.numbers, may_be_blank=text[1:])
    contexts = columns.contexts(table, cells)
    if (dim := contexts.shape[1]) != (wanted := log.rows.context.shape[1]):
        raise InputError(
            f"{table.name} has contexts of {dim} numbers, and the log's have {wanted}."
        )
    return Targets(places_in_log(table, cells.text[arm], log.arms, "arm"), contexts)


def _context_columns(table: Table, arm: str, log: Log, settings: LogSettings) -> ContextColumns:
    """The log's columns, matched by name whatever their order, or else one list of numbers."""
    logged = log.table.context_columns if log.table else ContextColumns()
    if not (by_name := [*logged.numbers, *logged.categories]):
        taken = [arm, *table.matching("reward")]
        columns = ContextColumns.choose(table, taken, LogSettings(features=settings.features))
        return replace(columns, categories={})
    if not table.find(by_name[0]) and (context := table.find("context")):
        return ContextColumns(lists=[context])
    return ContextColumns(
        [table.require(name) for name in logged.lists],
        [table.require(name) for name in logged.numbers],
        {table.require(name): values for name, values in logged.categories.items()},
    )
