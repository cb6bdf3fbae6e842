"""Run folders: Parquet schemas, the writer, and the DuckDB views."""
