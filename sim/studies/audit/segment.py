"""The rows of a log that meet an SQL condition."""

from contextlib import suppress

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sim.core.arrays import Bools
from sim.core.errors import InputError
from sim.inputs.settings import TableSettings
from sim.inputs.tables import open_table
from sim.inputs.tables.delimited import Delimited
from sim.studies.audit.log import Log

# A column of a text file has the first of these types that fits all its cells, or else stays text.
TYPES = ("DOUBLE", "DOUBLE[]", "TIMESTAMP")
# As a number, such an id would equal another: it has a leading zero, or too many digits.
ID = r"^(0\d|\d{16})"
NO_FILES = {"enable_external_access": False, "lock_configuration": True}


def in_segment(source: object, log: Log, settings: TableSettings, condition: str) -> Bools:
    """For each of the log's visits, whether it meets the condition on the log's own columns."""
    with duckdb.connect(config=dict(NO_FILES)) as connection:
        if log.table is None:
            assert log.visits is not None
            contexts = log.rows.context[: log.honest]
            lists = pa.FixedSizeListArray.from_arrays(contexts.ravel(), contexts.shape[1])
            rows = log.visits.append_column("context", lists)
            names = rows.column_names
        else:
            own = [log.table.arm_column, *log.table.context_columns.names]
            table = open_table(source, own, settings, "--")
            names = list(table.columns)
            used = [name for name in names if name and name.casefold() in condition.casefold()]
            used = list(dict.fromkeys(used or own[:1]))
            columns = [pa.chunked_array(parts) for parts in zip(*table.batches(used), strict=True)]
            if isinstance(table, Delimited):
                columns = [_typed(connection, column) for column in columns]
            rows = pa.table(columns, used)
        try:
            test = duckdb.SQLExpression(condition).alias("met")
            met = connection.from_arrow(rows).select(test).to_arrow_table()["met"]
        except duckdb.Error as error:
            raise InputError(
                f"--segment: {str(error).splitlines()[0]} "
                f"The log's columns are {', '.join(names[:20])}{', ...' * (len(names) > 20)}."
            ) from None
    if met.type != pa.bool_() or len(met) != log.honest:
        raise InputError("--segment must be true or false for each row, as \"country = 'fr'\" is.")
    return np.asarray(met.fill_null(False))


def _typed(connection: duckdb.DuckDBPyConnection, text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.equal(text, ""), None, text)
    if not pc.any(pc.match_substring_regex(text, ID)).as_py():
        cells = connection.from_arrow(pa.table({"cell": text}))
        for kind in TYPES:
            with suppress(duckdb.Error):
                return cells.select(f"cell::{kind}").to_arrow_table()[0]
    return text
