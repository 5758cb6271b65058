"""A table that PyIceberg commits to as a streaming job would, with the summary that Flink writes."""

from __future__ import annotations

import random
import uuid
from datetime import UTC, datetime

import pyarrow as pa
from pyiceberg.catalog.memory import InMemoryCatalog
from shop import CITIES

SCHEMA = pa.schema(
    [
        ("payment_id", pa.int64()),
        ("paid_at", pa.timestamp("us", "UTC")),
        ("region", pa.string()),
        ("amount", pa.int64()),
    ]
)
PROPERTIES = {
    "commit.manifest-merge.enabled": "true",
    "commit.manifest.min-count-to-merge": "20",
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "20",
    "comment": "Invented payments",
}


class Stream:
    def __init__(self, warehouse: str, settings: dict[str, str]) -> None:
        catalog = InMemoryCatalog("demo", warehouse=warehouse, **settings)
        catalog.create_namespace("live")
        self.table = catalog.create_table("live.payments", SCHEMA, properties=PROPERTIES)
        self.job, self.checkpoint, self.rows = uuid.uuid4().hex, 0, 0

    def commit(self) -> None:
        number, now = random.randint(20, 80), datetime.now(UTC)
        columns = [
            range(self.rows, self.rows + number),
            [now] * number,
            random.choices(list(CITIES), k=number),
            [round(random.lognormvariate(3.5, 0.8)) for _ in range(number)],
        ]
        self.checkpoint, self.rows = self.checkpoint + 1, self.rows + number
        summary = {"flink.job-id": self.job, "flink.max-committed-checkpoint-id": str(self.checkpoint)}
        self.table.append(pa.table(columns, schema=SCHEMA), snapshot_properties=summary)
        folder, _, name = self.table.metadata_location.rpartition("/")
        with self.table.io.new_output(f"{folder}/version-hint.text").create(overwrite=True) as hint:
            hint.write(name.encode())
