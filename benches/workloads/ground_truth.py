"""Builds expected.json from what a generator knows, without reading the table back."""

from __future__ import annotations

import hashlib

import numpy as np
from numpy.typing import NDArray

from avro_columns import Json
from table_writer import Content, Files, TableWriter, tally


def describe(table: TableWriter, live: Files) -> Json:
    """Facts about the head of main, whose data and delete files are `live`."""
    data = live.content == Content.DATA
    keys, index = np.unique(live.partitions[data], axis=0, return_inverse=True)
    totals = {name: np.zeros(len(keys), np.int64) for name in ("files", "bytes", "rows")}
    for name, values in (("files", 1), ("bytes", live.sizes[data]), ("rows", live.rows[data])):
        np.add.at(totals[name], index.ravel(), values)

    def largest(by: str) -> Json:
        best = int(totals[by].argmax())
        path = table.partition_path(keys[best].tolist())
        return {"partition": path} | {name: int(values[best]) for name, values in totals.items()}

    counts = tally(live)
    return {
        "location": table.location,
        "metadata_file": "metadata/v2.metadata.json",
        "snapshots": len(table.snapshots),
        # Ids are strings here because they do not fit a JavaScript number.
        "current_snapshot_id": str(table.heads["main"].snapshot_id),
        "refs": {
            name: {"type": ref["type"], "snapshot_id": str(ref["snapshot-id"])} for name, ref in table.refs.items()
        },
        "manifests": len(table.heads["main"].manifests),
        "live_files": counts["data-files"],
        "bytes": int(live.sizes[data].sum()),
        "rows": counts["records"],
        "position_delete_files": counts["position-delete-files"],
        "position_deletes": counts["position-deletes"],
        "equality_delete_files": counts["equality-delete-files"],
        "equality_deletes": counts["equality-deletes"],
        "partitions": len(keys),
        "largest_partition_by_bytes": largest("bytes"),
        "largest_partition_by_files": largest("files"),
    }


def remaining(table: TableWriter, live: Files, name: str, sql: str, keep: NDArray[np.bool_]) -> Json:
    """Describes the files that a filter leaves, and writes their sorted paths."""
    listing = "".join(f"{path}\n" for path in sorted(live.paths.filter(keep).to_pylist())).encode()
    relative = f"expected-paths/{name}.txt"
    (table.root / "expected-paths").mkdir(exist_ok=True)
    (table.root / relative).write_bytes(listing)
    return {
        "name": name,
        "filter": sql,
        "files": int(keep.sum()),
        "bytes": int(live.sizes[keep].sum()),
        "rows": int(live.rows[keep].sum()),
        "paths_file": relative,
        "paths_sha256": hashlib.sha256(listing).hexdigest(),
    }
