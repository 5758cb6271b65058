"""Workloads without data files: the files and their column metrics are drawn from a model."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import NDArray

import avro_columns as avro
from avro_columns import Ints, Json
from ground_truth import describe, remaining
from manifest_schemas import field
from table_writer import (
    DAY_US,
    FIRST_DAY,
    HOUR_US,
    START_US,
    ColumnStats,
    Files,
    PartitionField,
    TableWriter,
    bucket,
    encode_bounds,
    flink_summary,
    iso,
    random_uuid,
    spark_summary,
    truncate_upper,
)

MIB = 1 << 20
ROW_GROUP_BYTES = 128 * MIB
BUCKETS = 16
BY_DAY = PartitionField("ts_day", "day", 2)
BY_BUCKET = PartitionField("id_bucket", f"bucket[{BUCKETS}]", 1)
MERGE_AT = 100  # Java's commit.manifest.min-count-to-merge


@dataclass(frozen=True)
class Batch:
    """What the column models know about the files being drawn."""

    rng: Generator
    rows: Ints
    first_us: Ints
    last_us: Ints
    buckets: Ints | None

    def extremes(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each file's least and greatest of `rows` uniform draws from [0, 1)."""
        low = self.rng.beta(1, self.rows)
        return low, np.maximum(low, 1 - self.rng.beta(1, self.rows)).clip(max=1 - 1e-12)


type Bounds = tuple[np.ndarray, np.ndarray] | tuple[pa.BinaryArray, pa.BinaryArray]
type Model = Callable[[Batch], Bounds]


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    bytes_per_row: float
    model: Model
    null_rate: float = 0.0
    required: bool = False


def event_ids(batch: Batch) -> Bounds:
    """Ids that grow with time, moved inwards until they hash to the file's bucket."""
    low, high = (batch.first_us - START_US) * 16, (batch.last_us - START_US) * 16
    if batch.buckets is not None:
        for ids, step in ((low, 1), (high, -1)):
            wrong = np.arange(len(ids))
            while len(wrong := wrong[bucket(ids[wrong], BUCKETS) != batch.buckets[wrong]]):
                ids[wrong] += step
    return low, high


def ingest_times(batch: Batch) -> Bounds:
    lag = batch.rng.integers(1_000_000, 90_000_000, len(batch.rows))
    return batch.first_us + lag, batch.last_us + lag


def uniform(start: float, stop: float) -> Model:
    def draw(batch: Batch) -> Bounds:
        low, high = batch.extremes()
        return start + low * (stop - start), start + high * (stop - start)

    return draw


def pareto(scale: float, shape: float) -> Model:
    def draw(batch: Batch) -> Bounds:
        low, high = (scale * (1 - q) ** (-1 / shape) for q in batch.extremes())
        return low.astype(np.int64), high.astype(np.int64)

    return draw


def words(vocabulary: Sequence[str], rarity: float = 1.0) -> Model:
    """Text from a vocabulary; a higher `rarity` makes its first and last words rarer."""
    ordered = sorted(vocabulary)
    lower = pa.array([word[:16] for word in ordered], pa.binary())
    upper = pa.array([truncate_upper(word) for word in ordered], pa.binary())

    def draw(batch: Batch) -> Bounds:
        low, high = batch.extremes()
        first = (low ** (1 / rarity) / 2 * len(ordered)).astype(np.int64)
        last = len(ordered) - 1 - ((1 - high) ** (1 / rarity) / 2 * len(ordered)).astype(np.int64)
        return lower.take(first), upper.take(np.maximum(first, last))

    return draw


def hex_ids(batch: Batch) -> Bounds:
    """Random 32-digit hexadecimal ids, truncated to 16 characters."""
    digits = np.frombuffer(b"0123456789abcdef", np.uint8)
    out = []
    for increment, quantile in enumerate(batch.extremes()):
        value = (quantile * 2**40).astype(np.uint64) << np.uint64(24)
        value |= batch.rng.integers(0, 1 << 24, len(value), np.uint64)
        text = digits[value[:, None] >> np.arange(60, -1, -4, dtype=np.uint64) & np.uint64(15)]
        text[:, -1] += increment
        out.append(avro.ragged(text, np.ones(text.shape, bool)))
    return out[0], out[1]


def event_columns() -> list[Column]:
    """Twenty columns of web events."""
    syllables = [
        "al",
        "ber",
        "cas",
        "dor",
        "el",
        "fen",
        "gra",
        "hol",
        "is",
        "ka",
        "lin",
        "mon",
        "zu",
    ]
    names = [a + b + c for a in syllables for b in syllables for c in syllables]
    events = ["add_to_cart", "checkout", "click", "login", "page_view", "search", "view_item"]
    countries = [a + b for a in "ABCDEFGHIJKLMNPRSTUVZ" for b in "AEGMRTW"]
    agents = ["AdsBot-Google (+bot)", "Dalvik/2.1.0 (Linux)", "Mozilla/5.0 (X11)", "okhttp/4.12.0"]
    referrers = [f"https://{name}.example/" for name in names]
    return [
        Column("id", "long", 4.5, event_ids, required=True),
        Column("ts", "timestamptz", 4.0, lambda b: (b.first_us, b.last_us), required=True),
        Column("user_id", "long", 3.6, uniform(1, 80_000_000), 0.12),
        Column("session_id", "string", 16.5, hex_ids),
        Column("event_type", "string", 0.35, words(events)),
        Column("country", "string", 0.7, words(countries, 3)),
        Column("city", "string", 1.5, words([name.title() for name in names], 2), 0.05),
        Column("device", "string", 0.2, words(["android", "desktop", "ios", "tablet", "tv"])),
        Column("path", "string", 9.0, words([f"/{name}/products/list" for name in names], 2)),
        Column("referrer", "string", 5.0, words(referrers, 2), 0.4),
        Column("user_agent", "string", 1.4, words(agents), 0.01),
        Column("status_code", "int", 0.1, uniform(200, 505)),
        Column("latency_ms", "int", 1.3, pareto(8, 2.5)),
        Column("bytes_sent", "long", 2.4, pareto(300, 1.5)),
        Column("amount", "decimal(12, 2)", 0.4, pareto(99, 2.0), 0.9),
        Column("score", "double", 7.4, uniform(0, 1), 0.02),
        Column("scroll_depth", "float", 3.3, uniform(0, 100), 0.3),
        Column("is_bot", "boolean", 0.05, uniform(0.0001, 1.9999)),
        Column("signup_date", "date", 1.5, uniform(FIRST_DAY - 4000, FIRST_DAY), 0.12),
        Column("ingested_at", "timestamptz", 2.0, ingest_times),
    ]


def schema_of(columns: Sequence[Column]) -> Json:
    return {"fields": [field(i, c.name, c.kind, c.required) for i, c in enumerate(columns, 1)]}


def draw_files(
    table: TableWriter,
    columns: Sequence[Column],
    partitions: Ints,
    sizes: Ints,
    first_us: Ints,
    last_us: Ints,
) -> tuple[Files, dict[str, Bounds]]:
    """Draws names and metrics. Also returns the bounds of the numeric columns."""
    rng, count = table.rng, len(sizes)
    row_bytes = sum(column.bytes_per_row for column in columns)
    rows = np.maximum(50, sizes / row_bytes * rng.lognormal(0, 0.05, count)).astype(np.int64)
    batch = Batch(rng, rows, first_us, last_us, partitions[:, 1] if BY_BUCKET in table.spec else None)
    shares = rng.normal(1, 0.04, (len(columns), count)) * [[c.bytes_per_row] for c in columns]
    column_sizes = (shares / shares.sum(axis=0) * sizes * 0.98).astype(np.int64) + 1

    stats: list[ColumnStats] = []
    numeric: dict[str, Bounds] = {}
    for index, column in enumerate(columns):
        lower, upper = column.model(batch)
        if column.kind != "string":
            numeric[column.name] = lower, upper
            lower, upper = encode_bounds(column.kind, lower), encode_bounds(column.kind, upper)
        nulls = np.minimum(rng.binomial(rows, column.null_rate), rows - 2)
        nans = np.zeros(count, np.int64) if column.kind in ("float", "double") else None
        stats.append(ColumnStats(index + 1, column_sizes[index], nulls, nans, lower, upper))

    groups = np.arange(sizes.max() // ROW_GROUP_BYTES + 1)
    offsets = 4 + groups * (ROW_GROUP_BYTES - rng.integers(0, MIB, (count, 1)))
    offsets[offsets >= sizes[:, None] * 0.98] = 0

    keys = list(map(tuple, partitions.tolist()))
    folders = {key: table.data_folder(key) for key in set(keys)}
    noise = rng.bytes(16 * count)
    paths = [
        f"{folders[key]}/{task % 200:05d}-{task}-"
        f"{uuid.UUID(bytes=noise[16 * i : 16 * i + 16], version=4)}-0-00001.parquet"
        for i, (key, task) in enumerate(zip(keys, rng.integers(0, 20_000, count).tolist(), strict=True))
    ]
    return Files.encode(paths, partitions, rows, sizes, stats, offsets), numeric


def time_filter(live_ts: Bounds, start: int, stop: int) -> tuple[str, NDArray[np.bool_]]:
    low, high = live_ts
    return f"ts >= '{iso(start)}' AND ts < '{iso(stop)}'", (high >= start) & (low < stop)


def batch_table(table: TableWriter, columns: Sequence[Column], partitions: Ints, manifests: int, tail: str) -> Json:
    """Appends one manifest per snapshot, in day order. `tail` names a heavy-tailed column."""
    rng = table.rng
    batches: list[Files] = []
    bounds: list[list[Bounds]] = []
    for number, keys in enumerate(np.array_split(partitions, manifests)):
        count = len(keys)
        small = rng.random(count) < 0.2
        drawn = rng.lognormal(np.log(np.where(small, MIB / 2, 96 * MIB)), np.where(small, 1.3, 0.7))
        span = rng.integers(HOUR_US // 12, 6 * HOUR_US, count)
        first_us = keys[:, 0] * DAY_US + rng.integers(0, DAY_US - span)
        sizes = drawn.clip(32 * 1024 + 500 * len(columns), 1024 * MIB).astype(np.int64)
        files, numeric = draw_files(table, columns, keys, sizes, first_us, first_us + span)

        commit = table.begin()
        when_ms = (int(keys[-1, 0] + 1) * DAY_US + HOUR_US) // 1000 + number * 1000
        manifest = table.write_manifest(commit, files)
        table.commit(commit, when_ms, files, [manifest], spark_summary(commit))
        batches.append(replace(files, records=pa.nulls(count, pa.binary())))  # frees the records
        bounds.append([numeric[name] for name in ("id", "ts", tail)])
    table.finish()

    live = Files.concat(batches)
    ids, ts, tails = (np.concatenate(parts, axis=1) for parts in zip(*bounds, strict=True))
    middle = len(live) // 2
    day_us = int(partitions[middle, 0]) * DAY_US
    wanted = int(ids[0][middle])
    has_id = (ids[0] <= wanted) & (wanted <= ids[1])
    if BY_BUCKET in table.spec:
        has_id &= partitions[:, 1] == partitions[middle, 1]
    threshold = int(np.quantile(tails[1], 0.99))
    filters = {
        "one_day": time_filter((ts[0], ts[1]), day_us, day_us + DAY_US),
        "one_hour": time_filter((ts[0], ts[1]), day_us + 12 * HOUR_US, day_us + 13 * HOUR_US),
        "one_id": (f"id = {wanted}", has_id),
        "stats_only": (f"{tail} > {threshold}", tails[1] > threshold),
    }
    return describe(table, live) | {
        "filters": [remaining(table, live, name, *found) for name, found in filters.items()]
    }


def many_files(name: str, root: Path, rng: Generator, files: int, days: int, manifests: int) -> Json:
    columns = event_columns()
    table = TableWriter(name, root, rng, schema_of(columns), [BY_DAY, BY_BUCKET])
    cells = days * BUCKETS
    zipf = rng.permutation(np.arange(1, cells + 1) ** -0.8)
    cell = np.repeat(np.arange(cells), 1 + rng.multinomial(files - cells, zipf / zipf.sum()))
    partitions = np.column_stack([FIRST_DAY + cell // BUCKETS, cell % BUCKETS])
    return batch_table(table, columns, partitions, manifests, "latency_ms")


def wide(name: str, root: Path, rng: Generator) -> Json:
    base = event_columns()
    columns = base[:2]
    for index in range(2, 1000):
        column = base[2 + (index - 2) % 18]
        columns.append(replace(column, name=f"{column.name}_{index + 1:04d}"))
    properties = {"write.metadata.metrics.default": "truncate(16)"}
    table = TableWriter(name, root, rng, schema_of(columns), [BY_DAY], properties=properties)
    partitions = FIRST_DAY + np.sort(rng.integers(0, 100, (2000, 1)), axis=0)
    tail = [column.name for column in columns if column.name.startswith("latency_ms")][-1]
    return batch_table(table, columns, partitions, 10, tail)


def many_snapshots(name: str, root: Path, rng: Generator) -> Json:
    """A commit a minute, two files each, with two short branches and three tags."""
    commits, writers, minute_us = 10_000, 2, 60_000_000
    branches = dict.fromkeys(range(4020, 4030), "backfill") | dict.fromkeys(range(9950, 9955), "audit")
    tags = {1439: "end-of-day-1", 4319: "end-of-day-3", 8639: "end-of-day-6"}

    columns = event_columns()[:5]
    table = TableWriter(name, root, rng, schema_of(columns), [BY_DAY])
    commit_of = np.repeat(np.arange(commits), writers)
    count = len(commit_of)
    first_us = START_US + commit_of * minute_us + rng.integers(0, 50_000, count)
    last_us = START_US + (commit_of + 1) * minute_us - rng.integers(1, 50_000, count)
    sizes = rng.lognormal(np.log(MIB / 2), 0.5, count).astype(np.int64)
    files, _ = draw_files(table, columns, (first_us // DAY_US)[:, None], sizes, first_us, last_us)

    origins = np.zeros((count, 2), np.int64)
    on_main = ~np.isin(commit_of, list(branches))
    job = random_uuid(rng)
    for number in range(commits):
        commit = table.begin()
        branch = branches.get(number, "main")
        new = np.arange(number * writers, (number + 1) * writers)
        origins[new] = commit.snapshot_id, commit.sequence_number
        added = files.take(new)
        merge = branch == "main" and number > 0 and len(table.heads["main"].manifests) >= MERGE_AT
        if merge:
            merged = np.flatnonzero(on_main & (commit_of <= number))[::-1]
            manifest = table.write_manifest(commit, files.take(merged), origins[merged], number=1)
        else:
            manifest = table.write_manifest(commit, added)
        when_ms = (START_US + (number + 1) * minute_us) // 1000 + int(rng.integers(200, 3000))
        summary = flink_summary(job, number + 1)
        table.commit(commit, when_ms, added, [manifest], summary, branch, not merge)
        if number in tags:
            table.tag(tags[number])
    table.finish()

    live = files.take(np.flatnonzero(on_main))
    ts = first_us[on_main], last_us[on_main]
    start = START_US + 3 * DAY_US
    filters = {
        "one_day": time_filter(ts, start, start + DAY_US),
        "one_hour": time_filter(ts, start + 12 * HOUR_US, start + 13 * HOUR_US),
    }
    return describe(table, live) | {
        "main_ancestry": int(on_main.sum()) // writers,
        "filters": [remaining(table, live, name, *found) for name, found in filters.items()],
    }
