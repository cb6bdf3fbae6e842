"""SQL over run folders, through in-memory DuckDB views."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

import duckdb

from storage.errors import InputError, require_utf8
from storage.files import user_path
from storage.manifest import find_runs, read_manifest
from storage.read_only import lock_settings, require_read_only
from storage.schemas import TABLES
from storage.stored import create_stored, files_of, literal, read_files

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["VIEWS", "Runs", "literal"]

VIEWS = {file.stem: file for file in sorted((Path(__file__).parent / "views").glob("*.sql"))}
MACROS = {file.stem: file for file in (Path(__file__).parent / "views/macros").glob("*.sql")}
USED_NAME = re.compile(r"(?<=FROM |JOIN )\w+|\w+(?=\()")

FAULTS_OF_THE_SQL = (
    duckdb.ParserException,
    duckdb.CatalogException,
    duckdb.BinderException,
    duckdb.ConversionException,
)


Read = TypeVar("Read")


class Runs:
    """Every run at or below a folder, as far as each had come when this was opened."""

    def __init__(self, root: Path | str) -> None:
        self.root = user_path(root)
        self.manifests: dict[Path, dict[str, Any]] = {}
        folders: dict[str, Path] = {}
        for folder in find_runs(self.root):
            require_utf8(str(folder.absolute()), "The folder's name")
            manifest = read_manifest(folder)
            if (first := folders.setdefault(manifest["run_id"], folder)) == folder:
                self.manifests[folder] = manifest
            elif not (manifest.get("from_cache") or self.manifests[first].get("from_cache")):
                raise InputError(f"{folder} is a copy of {first}, so the run would count twice.")
        if not self.manifests:
            raise InputError(f"{self.root} holds no runs.")
        self._connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._connection.execute("SET temp_directory = ''")
        # In Jupyter without ipywidgets the bar is off already, and DuckDB refuses to touch it.
        with suppress(duckdb.InvalidInputException):
            self._connection.execute("SET enable_progress_bar = false")
        lock_settings(self._connection)
        self._defined: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._connection.close()

    def table(self, sql: str) -> "pa.Table":
        return self._fetch(sql, lambda result: result.to_arrow_table())

    def records(self, sql: str) -> list[dict[str, Any]]:
        names, rows = self._fetch(sql, lambda result: (result.columns, result.fetchall()))
        return [dict(zip(names, row, strict=True)) for row in rows]

    def _fetch(self, sql: str, read: Callable[[duckdb.DuckDBPyRelation], Read]) -> Read:
        # The thread that runs a query often misses Ctrl-C, so this one only waits.
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(self._run, sql, read)
            try:
                while not wait([future], timeout=0.2).done:  # Windows needs the timeout for Ctrl-C
                    pass
            finally:
                while not future.done():
                    self._connection.interrupt()
                    time.sleep(0.01)
            return future.result()

    def _run(self, sql: str, read: Callable[[duckdb.DuckDBPyRelation], Read]) -> Read:
        require_utf8(sql, "The SQL")
        require_read_only(sql)
        try:
            if not self._connection.extract_statements(sql):
                raise InputError("The SQL is empty.")
            self._define_for(sql)
            result: duckdb.DuckDBPyRelation | None = self._connection.sql(sql)
            return read(self._connection.sql("SELECT true AS done") if result is None else result)
        except duckdb.OutOfMemoryException as error:
            raise MemoryError from error
        except (duckdb.Error, OSError) as error:
            raise InputError(self._explain(error)) from None

    def _explain(self, error: Exception) -> str:
        message = str(error).strip()
        if isinstance(error, duckdb.CatalogException) and "Table with name" in message:
            return f"{message.splitlines()[0]} The views are: {', '.join(VIEWS)}."
        if not isinstance(error, FAULTS_OF_THE_SQL):
            # DuckDB does not always say which file it could not read.
            for table in (table for table in TABLES if f"stored_{table}" in self._defined):
                for file in files_of(table, self.manifests):
                    try:
                        rows = read_files([file])
                        self._connection.execute(f"SELECT max(hash(t)) FROM {rows} t")
                    except duckdb.Error as fault:
                        return f"{file} is damaged or missing. {str(fault).splitlines()[0]}"
        return message

    def _define_for(self, sql: str) -> None:
        """Define only the views that the SQL may name: each costs a look at its files."""
        words = set(re.findall(r"\w+", sql.lower()))
        if words & {"show", "information_schema", "duckdb_views"}:
            words |= VIEWS.keys()
        for name in sorted(words):
            if name not in self._defined and (statement := self._definition(name)):
                self._defined.add(name)
                if name in VIEWS or name in MACROS:
                    self._define_for(" ".join(USED_NAME.findall(statement)))
                self._connection.execute(statement)

    def _definition(self, name: str) -> str | None:
        if name in VIEWS:
            return f"CREATE VIEW {name} AS {VIEWS[name].read_text(encoding='utf-8')}"
        if name in MACROS:
            return MACROS[name].read_text(encoding="utf-8")
        return create_stored(name, self.root, self.manifests)
