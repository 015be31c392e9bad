"""Imports a CSV file into a table of a new DuckDB file. Prints the rows."""

import sys

import duckdb

with duckdb.connect(sys.argv[2]) as connection:
    connection.execute("SET enable_progress_bar = false")
    print(connection.execute("CREATE TABLE ticks AS FROM read_csv(?)", [sys.argv[1]]).fetchall()[0][0])
