"""The story of sales.orders: four weeks of March 2026."""

from __future__ import annotations

import random
from collections.abc import Callable
from datetime import UTC, datetime

from puffin_statistics import analyze
from pyiceberg.catalog import Catalog
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import DayTransform, IdentityTransform
from pyiceberg.types import (
    BooleanType,
    DecimalType,
    IntegerType,
    LongType,
    NestedField,
    StringType,
    StructType,
    TimestamptzType,
)
from shop import CUSTOMERS, Shop

SHIPPING = StructType(NestedField(9, "city", StringType()), NestedField(10, "express", BooleanType()))
SCHEMA = Schema(
    NestedField(1, "order_id", LongType(), required=True),
    NestedField(2, "customer_id", LongType(), required=True),
    NestedField(3, "ordered_at", TimestamptzType(), required=True),
    NestedField(4, "region", StringType(), required=True),
    NestedField(5, "state", StringType(), doc="paid, shipped, cancelled or refunded"),
    NestedField(6, "quantity", IntegerType()),
    NestedField(7, "amount", DecimalType(9, 2), doc="In euros; never negative"),
    NestedField(8, "shipping", SHIPPING),
    identifier_field_ids=[1],
)
PROPERTIES = {
    "write.target-file-size-bytes": str(32 * 1024),
    "write.delete.target-file-size-bytes": str(8 * 1024),
    "write.parquet.compression-codec": "zstd",
    "write.delete.mode": "merge-on-read",
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "2",
    "comment": "Invented orders of an invented shop",
}
ORDERS_A_DAY = {"eu": 520, "us": 300, "apac": 120, "latam": 50, "mea": 24}
# The checkpoints at which a region has orders.
BUSY_HOURS = {"eu": (5, 11, 17, 23), "us": (11, 17, 23), "apac": (5, 11), "latam": (23,), "mea": (17,)}
SALE_DAY = 24
BAD_DAY = 21


def write_orders(catalog: Catalog, set_clock: Callable[[datetime], None]) -> None:
    def at(day: int, hour: int, minute: int = 0) -> None:
        set_clock(datetime(2026, 3, day, hour, minute, random.randrange(60), random.randrange(10**6), UTC))

    at(1, 9)
    by_day = PartitionSpec(PartitionField(3, 1000, DayTransform(), "ordered_day"))
    table = catalog.create_table("sales.orders", SCHEMA, partition_spec=by_day, properties=PROPERTIES)
    shop = Shop(table)

    # A nightly batch writes one good file a day.
    for day in range(1, 7):
        at(day, 23, 50)
        shop.load([row for region, number in ORDERS_A_DAY.items() for row in shop.orders(region, number, 23)])

    # Then a streaming job takes over, and writes a small file per region at each checkpoint.
    at(7, 0, 30)
    table.update_spec().add_identity("region").commit()
    for day in range(7, 29):
        for hour in (5, 11, 17, 23):
            at(day, hour, 55)
            checkpoint(shop, day, hour)
            if hour == 5:
                at(day, 8, 30)
                morning_work(shop, day, at)
            if day == SALE_DAY and hour == 11:
                for later, number in enumerate((3300, 2200, 1300, 700), 1):
                    at(day, hour + later, 55)
                    shop.stream(shop.orders("eu", number, 1), refunds=25)

    rows = [row for _, _, row in shop.live()]
    analyze(table, {name: [row[name] for row in rows] for name in ("order_id", "customer_id", "region", "status")})


def checkpoint(shop: Shop, day: int, hour: int) -> None:
    rows = []
    for region, daily in ORDERS_A_DAY.items():
        if hour in BUSY_HOURS[region]:
            rows += shop.orders(region, int(daily / len(BUSY_HOURS[region]) * random.lognormvariate(0, 0.55)) + 1, 5.9)
    if (day, hour) == (BAD_DAY, 11):
        # A faulty release negates the amounts of one checkpoint's US orders. Nobody notices.
        rows = [row | {"amount": -row["amount"]} if row["region"] == "us" else row for row in rows]
    shop.stream(rows, refunds=8 if day >= 18 and hour == 23 else 0)


def morning_work(shop: Shop, day: int, at: Callable[[int, int], None]) -> None:
    table = shop.table
    head = table.refs()["main"].snapshot_id
    match day:
        case 10:
            table.update_schema().add_column("coupon", StringType(), doc="Discount code, if any").commit()
        case 12 | 19 | 26:
            shop.erase(set(random.sample(range(1, CUSTOMERS), 1)))
        case 13:
            table.manage_snapshots().create_tag(head, "audit-q1").commit()
        case 15:
            table.update_sort_order().asc("ordered_at", IdentityTransform()).commit()
            shop.compact(lambda of_month: of_month < 15)
        case 16:
            with table.update_schema() as schema:
                schema.rename_column("state", "status")
                schema.update_column("quantity", LongType())
        case 17:
            # A replay loads yesterday's orders a second time, and is rolled back.
            shop.load([row for _, _, row in shop.live() if row["ordered_at"].day == 16])
            at(day, 10)
            table.manage_snapshots().rollback_to_snapshot(head).commit()
        case 20:
            table.manage_snapshots().create_branch(head, "backfill").commit()
            shop.load(shop.orders("mea", 60, 8), branch="backfill")
        case 22:
            shop.compact(lambda of_month: 15 <= of_month < 18)
            at(day, 9)
            shop.load(shop.orders("latam", 90, 8), branch="backfill")
        case 23:
            shop.load(shop.orders("mea", 40, 8), branch="backfill")
