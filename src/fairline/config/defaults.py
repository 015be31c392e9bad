"""Defaults that signatures and `--help` show, kept apart so that showing them imports nothing."""

DEFAULT_DB = "fairline.duckdb"
QUERY_SECONDS = 60.0
