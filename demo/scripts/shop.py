"""The jobs that write sales.orders. It tracks every row, so that deletes and compactions are true."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import batched, count

from committer import Row, commit, live_files, write_file
from pyiceberg.manifest import DataFile, DataFileContent
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation
from pyiceberg.typedef import Record

CITIES = {
    "eu": ["Berlin", "Lyon", "Kraków", "Porto"],
    "us": ["Austin", "Denver", "Boston"],
    "apac": ["Osaka", "Perth", "Pune"],
    "latam": ["São Paulo", "Lima"],
    "mea": ["Nairobi", "Amman"],
}
CUSTOMERS = 2000
ROWS_AT_TARGET_SIZE = 2200
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

type PartitionKey = tuple[int | str, ...]


class Shop:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.order_ids = count(100_001)
        self.checkpoints = count(1)
        self.flink_job = f"{random.getrandbits(128):032x}"
        # By data file and position; None once deleted.
        self.rows: dict[str, list[Row | None]] = {}

    def orders(self, region: str, number: int, hours: float) -> list[Row]:
        """New orders, placed over the last `hours`."""
        now = datetime.now(UTC).replace(microsecond=0)
        ages = sorted((random.randrange(60, int(hours * 3600)) for _ in range(number)), reverse=True)
        has_coupons = "coupon" in self.table.schema().column_names
        return [
            {
                "order_id": next(self.order_ids),
                "customer_id": random.randint(1, CUSTOMERS),
                "ordered_at": now - timedelta(seconds=age),
                "region": region,
                "status": random.choices(["paid", "shipped", "cancelled"], [70, 27, 3])[0],
                "quantity": random.choices([1, 2, 3, 5], [70, 20, 7, 3])[0],
                "amount": Decimal(int(random.lognormvariate(3.6, 0.7)) * 100 + 99) / 100,
                "shipping": {"city": random.choice(CITIES[region]), "express": random.random() < 0.2},
                "coupon": "SPRING10" if has_coupons and random.random() < 0.1 else None,
            }
            for age in ages
        ]

    def live(self) -> list[tuple[DataFile, int, Row]]:
        data = (file for file in live_files(self.table) if file.content == DataFileContent.DATA)
        return [(file, pos, row) for file in data for pos, row in enumerate(self.rows[file.file_path]) if row]

    def load(self, rows: Sequence[Row], branch: str = "main") -> int:
        return commit(self.table, Operation.APPEND, spark(), self._write(rows), branch=branch)

    def stream(self, rows: Sequence[Row], refunds: int = 0) -> int:
        """One checkpoint. A refund is an upsert: an equality delete, and the order again."""
        recent = datetime.now(UTC) - timedelta(hours=20)
        open_orders = [one for one in self.live() if one[2]["ordered_at"] > recent and one[2]["region"] == "eu"]
        updated = []
        for file, pos, row in random.sample(open_orders, min(refunds, len(open_orders))):
            self.rows[file.file_path][pos] = None
            updated.append(row | {"status": "refunded"})
        spec_id = self.table.spec().spec_id
        deletes = [
            write_file(self.table, keys, spec_id, Record(*key), DataFileContent.EQUALITY_DELETES, ["order_id"])
            for key, keys in self._by_partition(updated).items()
        ]
        writer = {"flink.job-id": self.flink_job, "flink.max-committed-checkpoint-id": str(next(self.checkpoints))}
        operation = Operation.OVERWRITE if deletes else Operation.APPEND
        return commit(self.table, operation, writer, self._write([*rows, *updated]) + deletes)

    def erase(self, customers: set[int]) -> int:
        """Deletes these customers' orders, with one position delete file per data file."""
        positions: dict[DataFile, list[Row]] = defaultdict(list)
        for file, pos, row in self.live():
            if row["customer_id"] in customers:
                self.rows[file.file_path][pos] = None
                positions[file].append({"file_path": file.file_path, "pos": pos})
        deletes = [
            write_file(self.table, rows, file.spec_id, file.partition, DataFileContent.POSITION_DELETES)
            for file, rows in positions.items()
        ]
        query = f"{datetime.now(UTC):%Y%m%d_%H%M%S}_{random.randrange(1000):05}_demo0"
        return commit(self.table, Operation.DELETE, {"engine-name": "trino", "trino_query_id": query}, deletes)

    def compact(self, takes_day: Callable[[int], bool]) -> int:
        """Rewrites the current spec's partitions for these days of the month, with their deletes applied."""
        spec_id = self.table.spec().spec_id
        old = [
            file
            for file in live_files(self.table)
            if file.spec_id == spec_id and takes_day((EPOCH + timedelta(days=file.partition[0])).day)
        ]
        rows = [row for file in old for row in self.rows.get(file.file_path, []) if row]
        rows.sort(key=lambda row: row["ordered_at"])
        return commit(self.table, Operation.REPLACE, spark(), self._write(rows), old)

    def _by_partition(self, rows: Sequence[Row]) -> dict[PartitionKey, list[Row]]:
        groups: dict[PartitionKey, list[Row]] = defaultdict(list)
        for row in rows:
            key = ((row["ordered_at"] - EPOCH).days, row["region"])
            groups[key[: len(self.table.spec().fields)]].append(row)
        return groups

    def _write(self, rows: Sequence[Row]) -> list[DataFile]:
        # Rows hold `status`, which the first schemas call `state`.
        files = []
        for key, members in self._by_partition(rows).items():
            for batch in batched(members, ROWS_AT_TARGET_SIZE):
                named = [row | {"state": row["status"]} for row in batch]
                files.append(write_file(self.table, named, self.table.spec().spec_id, Record(*key)))
                self.rows[files[-1].file_path] = list(batch)
        return files


def spark() -> dict[str, str]:
    return {"engine-name": "spark", "spark.app.id": f"app-{datetime.now(UTC):%Y%m%d%H%M%S}-0001"}
