"""The combinations that a scenario's `[sweep]` table asks for."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Protocol

from sim.config.scenario_file import assign, read_scenario
from sim.core import limits
from sim.core.errors import InputError

Table = dict[str, Any]
ABSENT = object()


class Combinations(Protocol):
    """The runs of a sweep. Each is known by its `swept`: a table of what sets it apart."""

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int: ...

    def combinations(self) -> Iterator[Table]: ...

    def table(self, swept: Table) -> Table: ...

    def unlogged(self, swept: Table) -> tuple[str, ...]:
        """The tables that this run leaves out of its logs."""


@dataclass(frozen=True)
class Grid:
    name: str
    base: Table
    axes: dict[str, list[Any]]
    pinned: Table
    """What `--set` puts inside a swept table."""

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def combinations(self) -> Iterator[Table]:
        for values in product(*self.axes.values()):
            yield dict(zip(self.axes, values, strict=True))

    def table(self, swept: Table) -> Table:
        """One combination's scenario. Whole tables go in first, and single keys over them."""
        table, settings = deepcopy(self.base), swept | self.pinned
        for key in sorted(settings, key=lambda key: key.count(".")):
            assign(table, key, deepcopy(settings[key]))
        return table

    def unlogged(self, swept: Table) -> tuple[str, ...]:
        return ()


def read_grid(
    scenario: str | Path | Mapping[str, Any], overrides: Sequence[str] | Mapping[str, Any] = ()
) -> Grid:
    name, base = read_scenario(scenario, overrides)
    axes = dict(_axes("", base.pop("sweep", {})))
    if not axes:
        raise InputError(
            f"{name} has no [sweep] table. Add one, or try --set 'sweep.seed=[1, 2, 3]'."
        )
    pinned = {}
    for text in overrides:
        key = text.partition("=")[0].strip()
        if (value := _lookup(base, key)) is ABSENT:
            continue
        if key in axes:
            axes[key] = [value]
        elif any(key.startswith(f"{axis}.") for axis in axes):
            pinned[key] = value
        for axis in axes:
            if axis.startswith(f"{key}.") and _lookup(base, axis) is not ABSENT:
                raise InputError(
                    f"--set {key} gives {axis}, which is swept. Leave it out of that table, "
                    f"and choose its values with --set 'sweep.{axis}=[...]'."
                )
    grid = Grid(name, base, axes, pinned)
    if grid.size > limits.SWEEP_CELLS:
        raise InputError(f"That makes {grid.size:,} runs; the limit is {limits.SWEEP_CELLS:,}.")
    return grid


def describe(swept: Table) -> str:
    return ", ".join(
        f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}"
        for key, value in swept.items()
    )


def _axes(key: str, values: Any) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(values, Mapping):  # TOML reads an unquoted attack.method as a table
        for name, inner in values.items():
            yield from _axes(f"{key}.{name}" if key else name, inner)
    elif not key:
        raise InputError(f"sweep must be a table, not {values!r}.")
    elif key.partition(".")[0] == "sweep":
        raise InputError("A sweep cannot sweep itself.")
    elif isinstance(values, list | range) and values:
        if len(values) > limits.SWEEP_CELLS:
            raise InputError(f"sweep.{key} has over {limits.SWEEP_CELLS:,} values, the limit.")
        yield key, list(values)
    else:
        raise InputError(f"sweep.{key} must be a list of one value or more, not {values!r}.")


def _lookup(node: Any, key: str) -> Any:
    for part in key.split("."):
        if isinstance(node, list):
            node = {str(position): entry for position, entry in enumerate(node)}
        node = node.get(part.strip('"'), ABSENT) if isinstance(node, dict) else ABSENT
    return node
