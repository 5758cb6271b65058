"""Reads a JSON request, writes its tables as Parquet, and prints DuckDB's answer to each of its queries."""

import json
import sys
from datetime import datetime
from pathlib import Path

import duckdb


def in_the_pages_words(value: object) -> object:
    if value is None or isinstance(value, float):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime) and value.microsecond % 1000 == 0 and value.microsecond > 0:
        return value.isoformat(" ", "milliseconds")
    return str(value)


def answer(connection: duckdb.DuckDBPyConnection, sql: str) -> dict[str, object]:
    try:
        return {"rows": [[in_the_pages_words(value) for value in row] for row in connection.sql(sql).fetchall()]}
    except duckdb.Error as error:
        return {"error": str(error)}


def main() -> None:
    request = json.load(sys.stdin)
    settings = {"integer_division": True, "threads": 1, "autoinstall_known_extensions": False}
    connection = duckdb.connect(config=settings)
    for table in request["tables"]:
        connection.execute(f"CREATE TABLE {table['name']} AS {table['query']}")
        connection.table(table["name"]).write_parquet(str(Path(request["folder"], f"{table['name']}.parquet")))
    json.dump([answer(connection, sql) for sql in request["queries"]], sys.stdout)


main()
