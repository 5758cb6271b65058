"""The demo's two small tables, written through PyIceberg's ordinary API."""

from __future__ import annotations

import random
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.transforms import BucketTransform, HourTransform
from shop import CITIES, CUSTOMERS

FEW_VERSIONS = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "2"}


def write_customers(catalog: Catalog, set_clock: Callable[[datetime], None]) -> None:
    """Format version 1, unpartitioned, with a list and a map."""
    schema = pa.schema(
        [
            pa.field("customer_id", pa.int64(), nullable=False),
            ("region", pa.string()),
            ("joined", pa.date32()),
            ("interests", pa.list_(pa.string())),
            ("consent", pa.map_(pa.string(), pa.bool_())),
        ]
    )
    set_clock(datetime(2026, 2, 25, 9, tzinfo=UTC))
    properties = FEW_VERSIONS | {"format-version": "1", "write.target-file-size-bytes": str(64 * 1024)}
    table = catalog.create_table("sales.customers", schema, properties=properties)
    for week, first in enumerate(range(1, CUSTOMERS, 500)):
        set_clock(datetime(2026, 2, 25, 10, tzinfo=UTC) + timedelta(days=week))
        rows = [
            {
                "customer_id": customer_id,
                "region": random.choice(list(CITIES)),
                "joined": date(2026, 2, 24) - timedelta(days=random.randrange(900)),
                "interests": random.sample(["books", "garden", "music", "sport"], random.randrange(3)),
                "consent": {"email": random.random() < 0.6},
            }
            for customer_id in range(first, first + 500)
        ]
        table.append(pa.Table.from_pylist(rows, schema))


def write_clicks(catalog: Catalog, set_clock: Callable[[datetime], None]) -> None:
    """Partitioned by hour and bucket."""
    schema = pa.schema([("at", pa.timestamp("us", "UTC")), ("customer_id", pa.int64()), ("page", pa.string())])
    start = datetime(2026, 3, 24, 12, tzinfo=UTC)
    set_clock(start)
    properties = FEW_VERSIONS | {"write.target-file-size-bytes": str(32 * 1024)}
    table = catalog.create_table("logs.clicks", schema, properties=properties)
    with table.update_spec() as spec:
        spec.add_field("at", HourTransform(), "at_hour")
        spec.add_field("customer_id", BucketTransform(4), "customer_bucket")
    for hour, number in enumerate((1500, 1100, 700, 400, 250, 300)):
        set_clock(start + timedelta(hours=hour + 1, minutes=2))
        rows = [
            {
                "at": start + timedelta(hours=hour, seconds=second),
                "customer_id": random.randint(1, CUSTOMERS),
                "page": random.choices(["/", "/sale", "/cart", "/checkout"], [4, 9, 2, 1])[0],
            }
            for second in sorted(random.choices(range(3600), k=number))
        ]
        table.append(pa.Table.from_pylist(rows, schema))
