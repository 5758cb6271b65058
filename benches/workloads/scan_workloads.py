"""Workloads with real Parquet files of orders, and the answers to five queries on them."""

from __future__ import annotations

from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.random import Generator

from avro_columns import Ints, Json, compact_json
from ground_truth import describe, remaining
from manifest_schemas import field
from table_writer import (
    DAY_US,
    START_US,
    ColumnStats,
    Content,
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

ORDER_ID = field(1, "order_id", "long", True)
ORDERS = [
    ORDER_ID,
    field(2, "ts", "timestamptz", True),
    field(3, "customer_id", "long"),
    field(4, "product_id", "int"),
    field(5, "quantity", "int"),
    field(6, "amount", "decimal(12, 2)"),
    field(7, "discount", "double"),
    field(8, "status", "string"),
    field(9, "country", "string"),
    field(10, "tracking_code", "string"),
]
FILE_PATH = field(2147483546, "file_path", "string", True)
POSITION_DELETES = [FILE_PATH, field(2147483545, "pos", "long", True)]
#: The columns of each kind of file, and the footer keys that Java adds to it.
LAYOUTS: dict[Content, tuple[list[Json], dict[str, str]]] = {
    Content.DATA: (ORDERS, {}),
    Content.POSITION_DELETES: (POSITION_DELETES, {"delete-type": "position"}),
    Content.EQUALITY_DELETES: ([ORDER_ID], {"delete-type": "equality", "delete-field-ids": "1"}),
}
ARROW_TYPES = {
    "int": pa.int32(),
    "long": pa.int64(),
    "double": pa.float64(),
    "string": pa.string(),
    "timestamptz": pa.timestamp("us", "UTC"),
    "decimal(12, 2)": pa.decimal128(12, 2),
}
STATUSES = ["delivered", "shipped", "paid", "placed", "cancelled", "returned"]
COUNTRIES = "US DE GB FR JP BR IN CA AU ES IT NL MX SE PL KR CH NO NZ ZA".split()  # noqa: SIM905
SPAN_US = 360 * DAY_US
ROW_GROUP_ROWS = 62_500
PAGE_ROWS = 20_000  # Java's write.parquet.page-row-limit


def arrow_schema(fields: list[Json]) -> pa.Schema:
    return pa.schema([
        pa.field(
            f["name"], ARROW_TYPES[f["type"]], not f["required"], {"PARQUET:field_id": str(f["id"])}
        )
        for f in fields
    ])  # fmt: skip


def draw_orders(rng: Generator, ids: Ints, total: int) -> pa.Table:
    """Orders with the given ids out of `total`; `ts` grows with the id."""
    count, step = len(ids), SPAN_US // total

    def skewed(options: list[str]) -> pa.StringArray:
        weights = 1 / np.arange(1, len(options) + 1)
        return pa.array(options).take(rng.choice(len(options), count, p=weights / weights.sum()))

    quantity = rng.geometric(0.55, count)
    cents = np.zeros((count, 2), np.int64)  # the low and high words of a decimal128
    cents[:, 0] = quantity * (99 + rng.lognormal(7.8, 1.1, count).astype(np.int64))
    codes = pc.binary_join_element_wise(
        skewed(["UP", "DH", "FX", "PO"]),
        pa.array(rng.integers(10**9, 10**10, count)).cast(pa.string()),
        "",
    )
    columns = [
        ids,
        START_US + ids * step + rng.integers(0, step, count),
        1 + (rng.random(count) ** 2 * 2_000_000).astype(np.int64),
        1 + (rng.random(count) ** 3 * 50_000).astype(np.int32),
        quantity.astype(np.int32),
        pa.Array.from_buffers(pa.decimal128(12, 2), count, [None, pa.py_buffer(cents)]),
        pa.array(rng.integers(1, 9, count) / 20, mask=rng.random(count) < 0.7),
        skewed(STATUSES),
        skewed(COUNTRIES),
        pc.if_else(rng.random(count) < 0.25, None, codes),
    ]
    return pa.table(columns, schema=arrow_schema(ORDERS))


def column_stats(source: Json, values: pa.ChunkedArray, size: int) -> ColumnStats:
    kind = source["type"]
    extremes = pc.min_max(values.cast(pa.int64()) if kind == "timestamptz" else values).as_py()
    low, high = extremes["min"], extremes["max"]
    if kind == "string":
        texts = [low, high] if source is FILE_PATH else [low[:16], truncate_upper(high)]
        bounds = pa.array(texts, pa.binary())
    elif isinstance(low, Decimal):
        bounds = encode_bounds(kind, np.array([int(low * 100), int(high * 100)]))
    else:
        bounds = encode_bounds(kind, np.array([low, high]))
    nans = np.zeros(1, np.int64) if kind == "double" else None
    nulls = np.array([values.null_count])
    return ColumnStats(source["id"], np.array([size]), nulls, nans, bounds[:1], bounds[1:])


def write_parquet(
    table: TableWriter,
    name: str,
    partition: list[int],
    rows: pa.Table,
    content: Content = Content.DATA,
    sort_order_id: int | None = 0,
) -> Files:
    fields, footer_keys = LAYOUTS[content]
    location = f"{table.data_folder(partition)}/{name}.parquet"
    path = table.root / location.removeprefix(f"{table.location}/")
    path.parent.mkdir(parents=True, exist_ok=True)
    schema = arrow_schema(fields)
    keys = {"iceberg.schema": compact_json({"type": "struct", "schema-id": 0, "fields": fields})}
    with pq.ParquetWriter(
        path,
        schema,
        max_rows_per_page=PAGE_ROWS,
        compression="zstd",
        compression_level=3,
        # Java falls back to plain encoding where a dictionary does not pay.
        use_dictionary=["quantity", "discount", "status", "country", "file_path"],
        write_page_index=True,
        store_decimal_as_integer=True,
        store_schema=False,
    ) as writer:
        writer.write_table(rows.cast(schema), ROW_GROUP_ROWS)
        writer.add_key_value_metadata(keys | footer_keys)
    footer = pq.read_metadata(path)
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    stats = [
        column_stats(f, rows[f["name"]], sum(g.column(i).total_compressed_size for g in groups))
        for i, f in enumerate(fields)
    ]
    offsets = [g.column(0).dictionary_page_offset or g.column(0).data_page_offset for g in groups]
    return Files.encode(
        [location],
        np.array([partition], np.int64),
        np.array([len(rows)]),
        np.array([path.stat().st_size]),
        stats,
        np.array([offsets]),
        content,
        ORDER_ID["id"] if content == Content.EQUALITY_DELETES else None,
        sort_order_id,
    )


def in_window(ts: pa.ChunkedArray) -> tuple[str, np.ndarray]:
    """The three days that the selective filter asks for."""
    start, stop = START_US + 200 * DAY_US, START_US + 203 * DAY_US
    micros = ts.cast(pa.int64()).to_numpy()
    return f"ts >= '{iso(start)}' AND ts < '{iso(stop)}'", (micros >= start) & (micros < stop)


def queries(live: pa.Table, order_id: int) -> list[Json]:
    """Five queries on the table `t`. Decimals in the answers are strings."""

    def rows(result: pa.Table, *names: str) -> list[list[Any]]:
        return [
            [str(value) if isinstance(value, Decimal) else value for value in row.values()]
            for row in result.select(names).to_pylist()
        ]

    window, keep = in_window(live["ts"])
    selected = live.filter(keep).filter(pc.field("country") == "DE")
    point = live.filter(pc.field("order_id") == order_id)
    sums = [([], "count_all"), ("quantity", "sum"), ("amount", "sum")]
    groups = live.group_by("country").aggregate(sums).sort_by("country")
    order = [("amount", "descending"), ("order_id", "ascending")]
    top = live.take(pc.select_k_unstable(live, 10, order)).sort_by(order)
    found = {
        "count": ("SELECT COUNT(*) AS n FROM t", [[len(live)]]),
        "selective_filter": (
            f"SELECT COUNT(*) AS n, SUM(quantity) AS items FROM t WHERE {window} AND country = 'DE'",
            [[len(selected), pc.sum(selected["quantity"]).as_py()]],
        ),
        "point_lookup": (
            f"SELECT order_id, customer_id, status, amount FROM t WHERE order_id = {order_id}",
            rows(point, "order_id", "customer_id", "status", "amount"),
        ),
        "group_by": (
            "SELECT country, COUNT(*) AS n, SUM(quantity) AS items, SUM(amount) AS revenue "
            "FROM t GROUP BY country ORDER BY country",
            rows(groups, "country", "count_all", "quantity_sum", "amount_sum"),
        ),
        "top_k": (
            "SELECT order_id, amount FROM t ORDER BY amount DESC, order_id LIMIT 10",
            rows(top, "order_id", "amount"),
        ),
    }
    return [{"name": name, "sql": sql, "answer": answer} for name, (sql, answer) in found.items()]


def sorted_orders(name: str, root: Path, rng: Generator) -> Json:
    """Four appends of ten files each, unpartitioned and sorted by `ts`."""
    total, commits, files_per_commit = 10_000_000, 4, 10
    table = TableWriter(name, root, rng, {"fields": ORDERS}, sort_by=2)
    parts: list[pa.Table] = []
    written: list[Files] = []
    for number, commit_ids in enumerate(np.split(np.arange(total), commits), 1):
        commit = table.begin()
        for task, ids in enumerate(np.split(commit_ids, files_per_commit)):
            parts.append(draw_orders(rng, ids, total))
            file_name = f"{task:05d}-{len(written)}-{commit.uuid}-0-00001"
            written.append(write_parquet(table, file_name, [], parts[-1], sort_order_id=1))
        added = Files.concat(written[-files_per_commit:])
        when_ms = (START_US + SPAN_US * number // commits) // 1000
        manifest = table.write_manifest(commit, added)
        table.commit(commit, when_ms, added, [manifest], spark_summary(commit))
    table.finish()

    live = Files.concat(written)
    order_id = int(rng.integers(total))
    window = in_window(parts[0]["ts"])[0]
    has_window = np.array([in_window(part["ts"])[1].any() for part in parts])
    has_id = np.arange(len(parts)) == order_id // len(parts[0])
    return describe(table, live) | {
        "filters": [
            remaining(table, live, "three_days", window, has_window),
            remaining(table, live, "one_id", f"order_id = {order_id}", has_id),
        ],
        "queries": queries(pa.concat_tables(parts), order_id),
    }


def is_last(ids: Ints) -> np.ndarray:
    """Marks the last occurrence of each id."""
    last = np.zeros(len(ids), bool)
    last[len(ids) - 1 - np.unique(ids[::-1], return_index=True)[1]] = True
    return last


def merge_on_read(name: str, root: Path, rng: Generator, live_rows: int) -> Json:
    """Ten checkpoints of a Flink upsert job with one writer for each of four buckets.

    As in Flink, the first write of a key in a checkpoint adds an equality delete, and a further
    write of it in that checkpoint adds a position delete.
    """
    checkpoints, buckets = 10, 4
    growth = live_rows // checkpoints
    updates, deletes = growth * 15 // 100, growth // 100
    inserts = growth + deletes
    total = checkpoints * inserts
    table = TableWriter(
        name,
        root,
        rng,
        {"identifier-field-ids": [1], "fields": ORDERS},
        [PartitionField("order_id_bucket", f"bucket[{buckets}]", 1)],
        properties={"write.upsert.enabled": "true"},
    )
    job = random_uuid(rng)
    writers = [random_uuid(rng) for _ in range(buckets)]
    alive = np.zeros(total, bool)
    changelog: list[pa.Table] = []
    written: list[Files] = []
    for number in range(checkpoints):
        new = np.arange(number * inserts, (number + 1) * inserts)
        alive[new] = True
        updated = rng.choice(np.flatnonzero(alive), updates)
        deleted = rng.choice(np.flatnonzero(alive), deletes, replace=False)
        alive[deleted] = False
        ids = np.concatenate([new, updated])
        changelog.append(draw_orders(rng, ids, total))

        data_files: list[Files] = []
        delete_files: list[Files] = []
        for part, writer in enumerate(writers):
            mine = bucket(ids, buckets) == part
            gone = deleted[bucket(deleted, buckets) == part]
            names = [f"{part:05d}-0-{writer}-{3 * number + n:05d}" for n in (1, 2, 3)]
            data = write_parquet(table, names[0], [part], changelog[-1].filter(mine))
            touched = np.concatenate([ids[mine], gone])
            keys = pa.table({"order_id": touched[np.sort(np.unique(touched, return_index=True)[1])]})
            dead = np.flatnonzero(~is_last(touched)[: mine.sum()])
            positions = pa.table({"file_path": pa.repeat(data.paths[0], len(dead)), "pos": dead})
            data_files.append(data)
            delete_files.append(write_parquet(table, names[1], [part], keys, Content.EQUALITY_DELETES))
            if len(dead):
                delete_files.append(write_parquet(table, names[2], [part], positions, Content.POSITION_DELETES, None))

        commit = table.begin()
        manifests = [
            table.write_manifest(commit, Files.concat(files), number=n)
            for n, files in enumerate((data_files, delete_files))
        ]
        written.append(Files.concat(data_files + delete_files))
        when_ms = (START_US + SPAN_US * (number + 1) // checkpoints) // 1000
        table.commit(commit, when_ms, written[-1], manifests, flink_summary(job, number + 1))
    table.finish()

    log = pa.concat_tables(changelog)
    logged = log["order_id"].to_numpy()
    live = log.filter(is_last(logged) & alive[logged])
    # The key to look up is the one rewritten most often, so a missed delete shows.
    order_id = int((np.bincount(logged) * alive).argmax())
    return describe(table, Files.concat(written)) | {
        "rows_after_deletes": len(live),
        "filters": [],
        "queries": queries(live, order_id),
    }
