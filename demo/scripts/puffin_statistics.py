"""Writes a Puffin file of distinct-value sketches, as ANALYZE does in other engines."""

from __future__ import annotations

import json
import struct
import uuid
from collections.abc import Mapping, Sequence

from datasketches import update_theta_sketch
from pyiceberg.table import Table
from pyiceberg.table.statistics import StatisticsFile

MAGIC = b"PFA1"


def analyze(table: Table, values: Mapping[str, Sequence[int | str]]) -> None:
    """`values` holds the live values of long and string columns, by name."""
    snapshot = table.current_snapshot()
    if snapshot is None:
        raise ValueError("a table with no snapshot has nothing to analyze")
    body, blobs = MAGIC, []
    for name, column in values.items():
        sketch = update_theta_sketch(9)
        for value in column:
            sketch.update(value)
        blob = sketch.compact().serialize()
        blobs.append(
            {
                "type": "apache-datasketches-theta-v1",
                "fields": [table.schema().find_field(name).field_id],
                "snapshot-id": snapshot.snapshot_id,
                "sequence-number": snapshot.sequence_number,
                "offset": len(body),
                "length": len(blob),
                "properties": {"ndv": str(round(sketch.get_estimate()))},
            }
        )
        body += blob
    payload = json.dumps({"blobs": blobs, "properties": {"created-by": "Icesonde demo"}}).encode()
    footer = MAGIC + payload + struct.pack("<ii", len(payload), 0) + MAGIC

    location = f"{table.location()}/metadata/{snapshot.snapshot_id}-{uuid.uuid4()}.stats"
    with table.io.new_output(location).create() as stream:
        stream.write(body + footer)
    file = {
        "snapshot-id": snapshot.snapshot_id,
        "statistics-path": location,
        "file-size-in-bytes": len(body + footer),
        "file-footer-size-in-bytes": len(footer),
        "blob-metadata": blobs,
    }
    table.update_statistics().set_statistics(StatisticsFile.model_validate(file)).commit()
