"""Writes the demo catalog to demo/warehouse. Run it as ./x demo-data."""

from __future__ import annotations

import random
import shutil
import uuid
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import time_machine
from folder_io import WAREHOUSE, FolderIO
from orders import write_orders
from pyiceberg.catalog.memory import InMemoryCatalog
from side_tables import write_clicks, write_customers

FOLDER = Path(__file__).resolve().parent.parent / "warehouse"


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    random.seed(2026)
    ids = random.Random(1)
    properties = {"py-io-impl": "folder_io.FolderIO", "folder": str(FOLDER)}
    catalog = InMemoryCatalog("demo", warehouse=WAREHOUSE, **properties)
    with (
        time_machine.travel(datetime(2026, 2, 1, tzinfo=UTC), tick=False) as clock,
        patch("uuid.uuid4", lambda: uuid.UUID(int=ids.getrandbits(128), version=4)),
    ):
        catalog.create_namespace("sales")
        catalog.create_namespace("logs")
        for write in (write_orders, write_customers, write_clicks):
            write(catalog, clock.move_to)

    # A static site cannot list a folder, so each table names its current file.
    for namespace in catalog.list_namespaces():
        for name in catalog.list_tables(namespace):
            current = FolderIO(properties).path(catalog.load_table(name).metadata_location)
            current.with_name("version-hint.text").write_text(current.name)
    size = sum(file.stat().st_size for file in FOLDER.rglob("*") if file.is_file())
    print(f"{FOLDER}: {size:,} bytes")


if __name__ == "__main__":
    main()
