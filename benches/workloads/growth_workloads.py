"""Workloads that are large in one way only. Each is made at two sizes, to show how the cost grows."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator

import avro_columns as avro
from avro_columns import Ints, Json
from ground_truth import describe
from metadata_workloads import BUCKETS, BY_BUCKET, BY_DAY, MIB, batch_table, draw_files, event_columns, schema_of
from scan_workloads import ORDERS, draw_orders, write_parquet
from table_writer import (
    DAY_US,
    FIRST_DAY,
    HOUR_US,
    START_US,
    ColumnStats,
    Content,
    Files,
    TableWriter,
    spark_summary,
)

COLUMNS = event_columns()[:3]
CELL_BYTES = 10_000_000
CELLS_PER_FILE = 4
FILES_PER_MANIFEST = 5000


def small_files(table: TableWriter, partitions: Ints) -> Files:
    count = len(partitions)
    days = partitions[:, 0] if table.spec else np.full(count, FIRST_DAY)
    first_us = days * DAY_US + table.rng.integers(0, HOUR_US, count)
    sizes = table.rng.integers(MIB // 4, MIB, count)
    return draw_files(table, COLUMNS, partitions, sizes, first_us, first_us + HOUR_US)[0]


def append(table: TableWriter, files: Files, files_per_manifest: int = FILES_PER_MANIFEST) -> None:
    commit = table.begin()
    parts = np.array_split(np.arange(len(files)), -(-len(files) // files_per_manifest))
    manifests = [table.write_manifest(commit, files.take(part), number=n) for n, part in enumerate(parts)]
    table.commit(commit, START_US // 1000 + commit.sequence_number * 60_000, files, manifests, spark_summary(commit))


def one_file_manifests(name: str, root: Path, rng: Generator, manifests: int) -> Json:
    table = TableWriter(name, root, rng, schema_of(COLUMNS), [BY_DAY])
    files = small_files(table, FIRST_DAY + np.arange(manifests)[:, None] // 100)
    append(table, files, files_per_manifest=1)
    table.finish()
    return describe(table, files)


def shared_deletes(name: str, root: Path, rng: Generator, count: int) -> Json:
    """As many equality delete files as data files, each of which applies to every data file."""
    table = TableWriter(name, root, rng, schema_of(COLUMNS))
    unpartitioned = np.zeros((count, 0), np.int64)
    data = small_files(table, unpartitioned)
    append(table, data)

    ones = np.ones(count, np.int64)
    lower, upper = (avro.fixed(ones * bound, "<i8") for bound in (0, 2**62))
    stats = [ColumnStats(1, ones * 100, ones * 0, None, lower, upper)]
    paths = [f"{table.location}/data/deletes-{number:06d}.parquet" for number in range(count)]
    offsets = np.full((count, 1), 4)
    deletes = Files.encode(paths, unpartitioned, ones * 10, ones * 700, stats, offsets, Content.EQUALITY_DELETES, 1)
    append(table, deletes)
    table.finish()
    return describe(table, Files.concat([data, deletes]))


def many_partitions(name: str, root: Path, rng: Generator, count: int) -> Json:
    table = TableWriter(name, root, rng, schema_of(COLUMNS), [BY_DAY, BY_BUCKET])
    cell = np.arange(count)
    partitions = np.column_stack([FIRST_DAY + cell // BUCKETS, cell % BUCKETS])
    return batch_table(table, COLUMNS, partitions, count // FILES_PER_MANIFEST, "user_id")


def many_tables(name: str, root: Path, rng: Generator, count: int) -> Json:
    """A warehouse with one namespace. Every tenth table has enough small files for a finding."""
    for number in range(count):
        folder = f"db/t{number:04d}"
        table = TableWriter(f"{name}/{folder}", root / folder, rng, schema_of(COLUMNS))
        files = small_files(table, np.zeros((1 if number % 10 else 200, 0), np.int64))
        append(table, files)
        table.finish()
    return {"tables": count, "tables_with_small_files": count // 10}


def long_cells(name: str, root: Path, rng: Generator, count: int) -> Json:
    """Orders whose tracking codes are 10 MB each, and start and end with the order's id."""
    table = TableWriter(name, root, rng, {"fields": ORDERS})
    written: list[Files] = []
    for ids in np.split(np.arange(count), count // CELLS_PER_FILE):
        filler = (rng.bytes(500).hex() * (CELL_BYTES // 1000))[:-20]
        codes = pa.array([f"first-{order_id:04d}{filler}last--{order_id:04d}" for order_id in ids])
        orders = draw_orders(rng, ids, count).set_column(len(ORDERS) - 1, "tracking_code", codes)
        written.append(write_parquet(table, f"{len(written):05d}", [], orders))
    files = Files.concat(written)
    append(table, files)
    table.finish()
    return describe(table, files)
