"""The `stored_` tables that the views are built on: what the run folders hold, as SQL."""

import glob
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storage.schemas import TABLES
from storage.variants import COLUMNS, variant_rows

Manifests = Mapping[Path, Mapping[str, Any]]

RUN_COLUMNS = {
    **dict.fromkeys(["run_id", "scenario"], "VARCHAR"),
    "seed": "BIGINT",
    **dict.fromkeys(["status", "world"], "VARCHAR"),
    "alpha": "DOUBLE",
    **dict.fromkeys(["attack", "defense"], "VARCHAR"),
    "last_day": "BIGINT",
    **dict.fromkeys(["folder", "data_checksum"], "VARCHAR"),
    "settings": "JSON",
    "swept": "JSON",
}


def literal(text: str) -> str:
    """Text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def create_stored(name: str, root: Path, manifests: Manifests) -> str | None:
    """The statement that defines the stored table of this name, if there is one."""
    if name == "stored_runs":
        rows = [
            {key: manifest.get(key) for key in RUN_COLUMNS}
            | {"folder": folder.relative_to(root).as_posix()}
            for folder, manifest in manifests.items()
        ]
        return _create_table(name, RUN_COLUMNS, rows)
    if name == "stored_variants":
        return _create_table(name, COLUMNS, variant_rows(manifests))
    table = name.removeprefix("stored_")
    if table == name or table not in TABLES:
        return None
    # Unlike union_by_name, this spares DuckDB from opening every file to plan every query.
    by_schema: defaultdict[str, list[str]] = defaultdict(list)
    for folder, manifest in manifests.items():
        by_schema[str(manifest.get("schema_id"))] += files_of(table, {folder: manifest})
    columns = {"run_id": "VARCHAR", **TABLES[table]}
    nulls = ", ".join(f'NULL::{kind} AS "{column}"' for column, kind in columns.items())
    parts = [f"FROM {read_files(files)}" for files in by_schema.values() if files]
    union = " UNION ALL BY NAME ".join([f"SELECT {nulls} WHERE false", *parts])
    return f"CREATE VIEW {name} AS {union}"


def files_of(table: str, manifests: Manifests) -> list[str]:
    return [
        f"{folder.absolute().as_posix()}/{table}/{number:06}.parquet"
        for folder, manifest in manifests.items()
        for number in range(manifest["files"].get(table, 0))
    ]


def read_files(files: Sequence[str]) -> str:
    # DuckDB cuts a pattern at each backslash, and takes one that finds nothing as a plain name.
    names = ", ".join(literal(file if "\\" in file else glob.escape(file)) for file in files)
    return f"read_parquet([{names}], hive_partitioning = false)"


def _create_table(name: str, columns: Mapping[str, str], rows: Sequence[Mapping[str, Any]]) -> str:
    data, shape = literal(json.dumps(rows)), literal(json.dumps([columns]))
    return f"CREATE TABLE {name} AS SELECT unnest(from_json({data}, {shape}), max_depth := 2)"
