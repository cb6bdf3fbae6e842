"""A run folder as a log: the rows, with their weights, behind the run's last model."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from sim.core import limits
from sim.core.errors import InputError
from sim.inputs.settings import LogSettings
from sim.linucb import Rows
from sim.linucb.alpha import site_alpha
from sim.studies.audit.log import Log, read_log
from storage.files import user_path
from storage.query import Runs


def open_log(source: object, settings: LogSettings) -> Log:
    """The log in a run folder, a file or a data frame."""
    path = user_path(source) if isinstance(source, str | Path) else None
    return read_run(path) if path and path.is_dir() else read_log(source, settings)


def read_run(folder: Path) -> Log:
    with Runs(folder) as runs:
        if len(runs.manifests) > 1:
            first = next(iter(runs.manifests))
            raise InputError(
                f"{folder} holds {len(runs.manifests)} runs. Name one, such as {first}."
            )
        [manifest] = runs.manifests.values()
        settings, dim = manifest["settings"], manifest["shape"]["dim"]
        if settings["world"].get("warm_start"):
            raise InputError(
                f"The site in {folder} began with the rows of a log, which the folder does not "
                "hold. Audit that log."
            )
        # The attacks of a dry run went to forks, and never reached the site.
        real = not (settings.get("attack") or {}).get("dry_run")
        if real and runs.records("FROM edits WHERE visit IS NOT NULL LIMIT 1"):
            raise InputError(
                f"The attack in {folder} changed honest rows, so its visits are not what the site "
                "learnt. Audit a clean run, a dry run, or one whose attack only adds rows."
            )
        visits = runs.table("FROM visits WHERE weight > 0 ORDER BY visit")
        if not len(visits):
            raise InputError(f"The site in {folder} has learnt from no visits yet.")
        limits.require_memory(16 * len(visits) * dim, f"The visits of {folder}")
        users = runs.table("SELECT user_id, context FROM users ORDER BY user_id")
        poison = runs.table(f"FROM poison WHERE weight > 0 AND {real} ORDER BY poison_id")
        offered = runs.table(
            f"SELECT arm FROM arms WHERE {pc.max(visits['day'])} "
            "BETWEEN offered_from AND offered_to IS NOT false ORDER BY arm"
        )

    def contexts(table: Any) -> Any:
        return table["context"].combine_chunks().flatten().to_numpy().reshape(-1, dim)

    visitors = contexts(users)[np.searchsorted(users["user_id"], visits["user_id"])]
    rows = Rows.join(
        [
            Rows.of(table["arm"], context, table["reward"], table["weight"])
            for table, context in ((visits, visitors), (poison, contexts(poison)))
        ]
    )
    fake = len(visits) + poison["account"].fill_null(-1).to_numpy()
    fake = np.where(fake < len(visits), len(visits) + np.arange(len(poison)), fake)
    real_accounts = np.unique(visits["user_id"], return_inverse=True)[1]
    rows.account = np.concatenate([real_accounts, fake])
    days = np.concatenate([visits["day"], poison["day"]]).astype(np.float64)
    arms = manifest["shape"]["arms"]
    note = (
        f"{folder}: {len(visits):,} visits and {len(poison):,} fake rows, {arms:,} arms, "
        f"{dim} dimensions. World: {manifest['world']}."
    )
    if manifest["defense"] != "none":
        note += " The attacker's new rows meet none of the run's defenses."
    site = settings["site"]
    alpha = site_alpha(site["alpha"], site["delta"], site["sigma"], settings["world"]["noise"])
    return Log(
        rows,
        range(arms),
        len(visits),
        note,
        times=days,
        dated=True,
        has_accounts=True,
        alpha=alpha,
        site=site,
        offered=offered["arm"].to_numpy().astype(np.int64),
        visits=visits,
    )
