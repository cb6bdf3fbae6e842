"""Keeping SQL from writing files.

DuckDB's own switch, enable_external_access, also stops reading, such as a join with a CSV file.
"""

import re

import duckdb

from storage.errors import InputError

WRITING_WORD = re.compile(
    r"(copy|export|import|attach|install|extensions|secret)\b"
    r'|"?(enable_logging|enable_profiling|import_database|json_execute_serialized_sql)\b',
    re.IGNORECASE,
)
HARMLESS_SETTINGS = ["memory_limit", "threads", "TimeZone", "preserve_insertion_order"]


def lock_settings(connection: duckdb.DuckDBPyConnection) -> None:
    """Several settings name a file to write, such as profiling_output."""
    connection.execute(f"SET allowed_configs = {HARMLESS_SETTINGS}; SET lock_configuration = true")


def require_read_only(sql: str) -> None:
    """A statement's type is not enough to go by: COPY may stand inside WITH or EXPLAIN."""
    plain = re.sub(r"[^\x00-\x7f]", " ", sql)  # tokens are placed by bytes
    for start, _kind in duckdb.tokenize(plain):
        if word := WRITING_WORD.match(plain, start):
            raise InputError(
                f"Queries only read, and {(word[1] or word[2]).upper()} can write files. Save a "
                "result with --output. If the word is a column's name, put it in double quotes."
            )
