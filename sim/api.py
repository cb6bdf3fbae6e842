"""`sim.run` and `sim.query`."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storage.files import user_path

if TYPE_CHECKING:
    import pyarrow as pa


def run(
    scenario: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    set: Mapping[str, Any] | None = None,
) -> Path:
    """Run a scenario (a file, a shipped name or a dict) and return its folder.

    `set` overrides settings by dotted key, as in {"attack.method": "tca"}.
    """
    from sim.config.scenario import SWEEP_NOT_RUN, scenario_from
    from sim.config.scenario_file import read_scenario
    from sim.live import run as live

    name, table = read_scenario(scenario, set or {})
    if table.get("sweep"):
        warnings.warn(SWEEP_NOT_RUN, stacklevel=2)
    return live.run(scenario_from(name, table), None if out is None else user_path(out))


def query(folder: str | Path, sql: str) -> "pa.Table":
    """SQL over every run at or below the folder, as an Arrow table."""
    from storage.query import Runs

    with Runs(folder) as runs:
        return runs.table(sql)
