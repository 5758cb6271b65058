"""Times one piece of work in a native tool, and prints its seconds and its answer as JSON.

Usage: peers.py WORK TABLE_FOLDER [FILTER_OR_SQL]

Imports and extensions are loaded before the clock starts, and the files are read from local disk.
"""

import json
import os
import resource
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import duckdb
from pyiceberg.io import InputFile
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable

MAX_SECONDS = 60
MAX_BYTES = 4 << 30

type Work = Callable[[], object]

opened: set[str] = set()


class LocalIO(PyArrowFileIO):
    """Reads the workload's recorded s3:// paths from its folder."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def new_input(self, location: str) -> InputFile:  # type: ignore[override]
        opened.add(location)
        return super().new_input(location.replace(f"s3://bench/{self.folder.name}", str(self.folder)))


def load(folder: Path) -> StaticTable:
    io, location = LocalIO(folder), f"s3://bench/{folder.name}/metadata/v2.metadata.json"
    metadata = FromInputFile.table_metadata(io.new_input(location))
    return StaticTable(("bench", folder.name), metadata, location, io, catalog=None)  # type: ignore[arg-type]


def pyiceberg_load(folder: Path, _: str) -> Work:
    return lambda: len(load(folder).snapshots())


def pyiceberg_plan(folder: Path, row_filter: str) -> Work:
    def work() -> list[int]:
        sizes = [task.file.file_size_in_bytes for task in load(folder).scan(row_filter or "true").plan_files()]
        return [len(sizes), sum(sizes)]

    return work


def pyiceberg_columns(folder: Path, _: str) -> Work:
    def work() -> dict[str, list[int]]:
        table = load(folder)
        sizes: Counter[int] = Counter()
        nulls: Counter[int] = Counter()
        for task in table.scan().plan_files():
            sizes.update(dict(task.file.column_sizes.items()))
            nulls.update(dict(task.file.null_value_counts.items()))
        return {field.name: [sizes[field.field_id], nulls[field.field_id]] for field in table.schema().fields}

    return work


def connect() -> duckdb.DuckDBPyConnection:
    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    connection = duckdb.connect(config={**offline})
    for name in ("avro", "iceberg"):
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        connection.load_extension(str(folder / f"{name}.duckdb_extension"))
    return connection


def duckdb_list(folder: Path, _: str) -> Work:
    connection = connect()
    sql = "SELECT count(*), sum(record_count) FROM iceberg_metadata(?, allow_moved_paths = true)"
    return lambda: connection.execute(sql, [str(folder)]).fetchone()


def duckdb_query(folder: Path, sql: str) -> Work:
    connection = connect().execute("SET threads = 1")
    sql = sql.replace(" FROM t", " FROM iceberg_scan(?, allow_moved_paths = true)")
    return lambda: [[str(value) for value in row] for row in connection.execute(sql, [str(folder)]).fetchall()]


WORKS = {work.__name__: work for work in (pyiceberg_load, pyiceberg_plan, pyiceberg_columns, duckdb_list, duckdb_query)}


def watch(started: float) -> None:
    """Ends the process at either cap."""
    unit = 1 if sys.platform == "darwin" else 1024
    while time.perf_counter() - started < MAX_SECONDS:
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit > MAX_BYTES:
            break
        time.sleep(0.25)
    print(json.dumps({"seconds": time.perf_counter() - started, "isCapped": True}), flush=True)
    os._exit(0)


def main() -> None:
    name, folder, *text = sys.argv[1:]
    work = WORKS[name](Path(folder), "".join(text))
    started = time.perf_counter()
    threading.Thread(target=watch, args=[started], daemon=True).start()
    answer = work()
    seconds = time.perf_counter() - started
    manifests = [path for path in opened if path.endswith(".avro") and "/snap-" not in path]
    print(json.dumps({"seconds": seconds, "answer": answer, "manifests": len(manifests)}))


if __name__ == "__main__":
    main()
