"""Writes the metadata tree of an Iceberg v2 table in Hadoop layout."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import avro_columns as avro
import manifest_schemas as schemas
from avro_columns import END, NULL, SOME, Ints, Json, Part, compact_json

HOUR_US = 3_600_000_000
DAY_US = 24 * HOUR_US
FIRST_DAY = 19_358  # 2023-01-01: every workload starts here
START_US = FIRST_DAY * DAY_US


def iso(micros: int) -> str:
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=int(micros))).isoformat()


def random_uuid(rng: np.random.Generator) -> uuid.UUID:
    return uuid.UUID(bytes=rng.bytes(16), version=4)


def bucket(values: Ints, count: int) -> Ints:
    """Iceberg's bucket transform of longs (32-bit Murmur3 of their eight bytes)."""
    words = np.ascontiguousarray(values, "<i8").view("<u4").reshape(-1, 2)
    h = np.zeros(len(words), np.uint32)
    for word in words.T:
        k = word * np.uint32(0xCC9E2D51)
        h ^= (k << 15 | k >> 17) * np.uint32(0x1B873593)
        h = (h << 13 | h >> 19) * np.uint32(5) + np.uint32(0xE6546B64)
    h ^= np.uint32(8)
    h = (h ^ h >> 16) * np.uint32(0x85EBCA6B)
    h = (h ^ h >> 13) * np.uint32(0xC2B2AE35)
    return ((h ^ h >> 16) & np.uint32(0x7FFFFFFF)).astype(np.int64) % count


def encode_bounds(kind: str, values: np.ndarray) -> pa.BinaryArray:
    """Single-value serialization of numbers. Decimals are unscaled and not negative."""
    if kind.startswith("decimal"):
        unscaled = values.astype(np.int64)
        matrix = unscaled.astype(">i8").view(np.uint8).reshape(-1, 8)
        smallest_using_byte = np.array([1 << (8 * i - 1) for i in range(7, 0, -1)] + [0])
        return avro.ragged(matrix, unscaled[:, None] >= smallest_using_byte)
    dtypes = {"boolean": "u1", "int": "<i4", "date": "<i4", "float": "<f4", "double": "<f8"}
    return avro.fixed(values, dtypes.get(kind, "<i8"))


def truncate_upper(text: str) -> str:
    """The upper bound that the default metrics mode, truncate(16), keeps of ASCII text."""
    return text if len(text) <= 16 else text[:15] + chr(ord(text[15]) + 1)


class Content(IntEnum):
    DATA = 0
    POSITION_DELETES = 1
    EQUALITY_DELETES = 2


@dataclass(frozen=True)
class PartitionField:
    name: str
    transform: str
    source_id: int

    def human(self, value: int) -> str:
        return iso(value * DAY_US)[:10] if self.transform == "day" else str(value)


@dataclass(frozen=True)
class ColumnStats:
    """One column's metrics in each of several files."""

    field_id: int
    sizes: Ints
    nulls: Ints
    nans: Ints | None
    lower: pa.BinaryArray
    upper: pa.BinaryArray


@dataclass(frozen=True)
class Files:
    """Data or delete files, as parallel arrays."""

    content: Ints
    paths: pa.StringArray
    partitions: Ints  # one row per file, one column per partition field
    rows: Ints
    sizes: Ints
    records: pa.BinaryArray  # each file's encoded `data_file` struct

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Ints) -> Files:
        return Files(
            self.content[index],
            self.paths.take(index),
            self.partitions[index],
            self.rows[index],
            self.sizes[index],
            self.records.take(index),
        )

    @staticmethod
    def concat(parts: Sequence[Files]) -> Files:
        return Files(
            np.concatenate([part.content for part in parts]),
            pa.concat_arrays([part.paths for part in parts]),
            np.concatenate([part.partitions for part in parts]),
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.sizes for part in parts]),
            pa.concat_arrays([part.records for part in parts]),
        )

    @staticmethod
    def encode(
        paths: Sequence[str],
        partitions: Ints,
        rows: Ints,
        sizes: Ints,
        stats: Sequence[ColumnStats],
        split_offsets: Ints,
        content: Content = Content.DATA,
        equality_id: int | None = None,
        sort_order_id: int | None = 0,
    ) -> Files:
        """`split_offsets` has one row per file, padded on the right with zeros."""
        path_array = pa.array(paths, pa.string())
        counts = avro.longs(rows)
        parts: list[Part] = [
            avro.long(content),
            avro.blobs(path_array.cast(pa.binary())),
            avro.blob("PARQUET"),
        ]
        for values in partitions.T:
            parts += [SOME, avro.longs(values)]
        parts += [counts, avro.longs(sizes)]
        parts += avro.int_map([(s.field_id, avro.longs(s.sizes)) for s in stats])
        parts += avro.int_map([(s.field_id, counts) for s in stats])
        parts += avro.int_map([(s.field_id, avro.longs(s.nulls)) for s in stats])
        parts += avro.int_map([(s.field_id, avro.longs(s.nans)) for s in stats if s.nans is not None])
        parts += avro.int_map([(s.field_id, avro.blobs(s.lower)) for s in stats])
        parts += avro.int_map([(s.field_id, avro.blobs(s.upper)) for s in stats])
        parts += [NULL, SOME, avro.longs((split_offsets > 0).sum(axis=1))]
        parts += [pc.if_else(offsets > 0, avro.longs(offsets), b"") for offsets in split_offsets.T]
        parts += [
            END,
            NULL if equality_id is None else SOME + avro.long(1) + avro.long(equality_id) + END,
            NULL if sort_order_id is None else SOME + avro.long(sort_order_id),
            NULL,
        ]
        contents = np.full(len(rows), content, np.int64)
        return Files(contents, path_array, partitions, rows, sizes, avro.join(parts))


@dataclass(frozen=True)
class Commit:
    snapshot_id: int
    sequence_number: int
    uuid: uuid.UUID


@dataclass(frozen=True)
class Snapshot:
    snapshot_id: int
    timestamp_ms: int
    manifests: list[bytes]  # encoded `manifest_file` records
    totals: dict[str, int]


class TableWriter:
    """Call `begin`, `write_manifest` and `commit` for each snapshot, then `finish`."""

    def __init__(
        self,
        name: str,
        root: Path,
        rng: np.random.Generator,
        schema: Json,
        spec: Sequence[PartitionField] = (),
        sort_by: int | None = None,
        properties: Mapping[str, str] | None = None,
    ) -> None:
        self.location = f"s3://bench/{name}"
        self.root = root
        self.rng = rng
        self.spec = spec
        self.snapshots: list[Json] = []
        self.refs: dict[str, Json] = {}
        self.heads: dict[str, Snapshot] = {}
        self._log: list[Json] = []

        schema = {"type": "struct", "schema-id": 0, **schema}
        spec_json = [
            {
                "name": f.name,
                "transform": f.transform,
                "source-id": f.source_id,
                "field-id": 1000 + i,
            }
            for i, f in enumerate(spec)
        ]
        entry = schemas.manifest_entry([
            schemas.field(1000 + i, f.name, "date" if f.transform == "day" else "int")
            for i, f in enumerate(spec)
        ])  # fmt: skip
        self._manifest_header = {
            "schema": compact_json(schema),
            "avro.schema": compact_json(schemas.to_avro(entry, "manifest_entry")),
            "avro.codec": "deflate",
            "format-version": "2",
            "partition-spec-id": "0",
            "iceberg.schema": compact_json({"type": "struct", "schema-id": 0} | entry),
            "partition-spec": compact_json(spec_json),
        }
        self._list_header = {
            "avro.schema": compact_json(schemas.to_avro(schemas.MANIFEST_FILE, "manifest_file")),
            "avro.codec": "deflate",
            "format-version": "2",
            "iceberg.schema": compact_json({"type": "struct", "schema-id": 0} | schemas.MANIFEST_FILE),
        }
        order: Json = {"order-id": 0, "fields": []}
        if sort_by is not None:
            key = {"transform": "identity", "source-id": sort_by}
            order = {
                "order-id": 1,
                "fields": [key | {"direction": "asc", "null-order": "nulls-first"}],
            }
        self._created: Json = {
            "format-version": 2,
            "table-uuid": str(random_uuid(rng)),
            "location": self.location,
            "last-sequence-number": 0,
            "last-updated-ms": START_US // 1000,
            "last-column-id": max(f["id"] for f in schema["fields"]),
            "current-schema-id": 0,
            "schemas": [schema],
            "default-spec-id": 0,
            "partition-specs": [{"spec-id": 0, "fields": spec_json}],
            "last-partition-id": 999 + len(spec),
            "default-sort-order-id": order["order-id"],
            "sort-orders": [order],
            "properties": {"write.parquet.compression-codec": "zstd", **(properties or {})},
            "current-snapshot-id": -1,
            "refs": {},
            "snapshots": [],
            "statistics": [],
            "partition-statistics": [],
            "snapshot-log": [],
            "metadata-log": [],
        }
        (root / "metadata").mkdir(parents=True)

    def partition_path(self, values: Sequence[int]) -> str:
        return "/".join(f"{f.name}={f.human(v)}" for f, v in zip(self.spec, values, strict=True))

    def data_folder(self, values: Sequence[int]) -> str:
        return f"{self.location}/data/{self.partition_path(values)}".rstrip("/")

    def begin(self) -> Commit:
        snapshot_id = int(self.rng.integers(1, 2**63))
        return Commit(snapshot_id, len(self.snapshots) + 1, random_uuid(self.rng))

    def write_manifest(self, commit: Commit, files: Files, origins: Ints | None = None, number: int = 0) -> bytes:
        """Writes a manifest and returns its manifest list record.

        For a merged manifest, `origins` holds each file's (snapshot id, sequence number).
        """
        inherited = avro.long(1) + SOME + avro.long(commit.snapshot_id) + NULL + NULL
        prefix: Part = inherited
        added = np.ones(len(files), bool)
        min_sequence = commit.sequence_number
        if origins is not None:
            ids, sequences = origins.T
            added = ids == commit.snapshot_id
            min_sequence = int(sequences.min())
            sequence = avro.longs(sequences)
            existing = [avro.long(0), SOME, avro.longs(ids), SOME, sequence, SOME, sequence]
            prefix = pc.if_else(added, inherited, avro.join(existing))

        deletes = bool(files.content[0] != Content.DATA)
        header = self._manifest_header | {"content": "deletes" if deletes else "data"}
        data = avro.container(header, avro.join([prefix, files.records]), self.rng.bytes(16))
        path = self._write(f"{commit.uuid}-m{number}.avro", data)

        numbers = [len(data), 0, deletes, commit.sequence_number, min_sequence, commit.snapshot_id]
        numbers += [added.sum(), (~added).sum(), 0]
        numbers += [files.rows[added].sum(), files.rows[~added].sum(), 0]
        record = avro.blob(path) + b"".join(avro.long(int(n)) for n in numbers)
        record += SOME + avro.long(len(self.spec))
        for values in files.partitions.T:
            record += b"\x00" + SOME + b"\x00"  # no null, no NaN
            for bound in (values.min(), values.max()):
                record += SOME + avro.blob(int(bound).to_bytes(4, "little", signed=True))
        return record + (END if self.spec else b"") + NULL

    def commit(
        self,
        commit: Commit,
        timestamp_ms: int,
        added: Files,
        manifests: Sequence[bytes],
        engine: Mapping[str, str],
        branch: str = "main",
        keep_parent_manifests: bool = True,
    ) -> None:
        """Adds a snapshot. A new branch forks from main."""
        parent = self.heads.get(branch) or self.heads.get("main")
        listed = [*manifests, *(parent.manifests if parent and keep_parent_manifests else [])]
        header = self._list_header | {
            "snapshot-id": str(commit.snapshot_id),
            "sequence-number": str(commit.sequence_number),
            "parent-snapshot-id": str(parent.snapshot_id) if parent else "null",
        }
        data = avro.container(header, pa.array(listed, pa.binary()), self.rng.bytes(16))
        path = self._write(f"snap-{commit.snapshot_id}-1-{commit.uuid}.avro", data)

        changes = tally(added)
        totals = {key: n + (parent.totals[key] if parent else 0) for key, n in changes.items()}
        summary = {"operation": "overwrite" if changes["delete-files"] else "append", **engine}
        summary |= {f"added-{key}": str(n) for key, n in changes.items() if n}
        summary["changed-partition-count"] = str(len(set(map(tuple, added.partitions.tolist()))))
        summary |= {f"total-{k}": str(n) for k, n in totals.items() if "-delete-files" not in k}
        self.snapshots.append({
            "sequence-number": commit.sequence_number,
            "snapshot-id": commit.snapshot_id,
            **({"parent-snapshot-id": parent.snapshot_id} if parent else {}),
            "timestamp-ms": timestamp_ms,
            "summary": summary,
            "manifest-list": path,
            "schema-id": 0,
        })  # fmt: skip
        self.heads[branch] = Snapshot(commit.snapshot_id, timestamp_ms, listed, totals)
        self.refs[branch] = {"snapshot-id": commit.snapshot_id, "type": "branch"}
        if branch == "main":
            self._log.append({"timestamp-ms": timestamp_ms, "snapshot-id": commit.snapshot_id})

    def tag(self, name: str) -> None:
        self.refs[name] = {"snapshot-id": self.heads["main"].snapshot_id, "type": "tag"}

    def finish(self) -> None:
        """Writes v1 (the empty table) and v2 (every snapshot)."""
        first = self._write("v1.metadata.json", compact_json(self._created).encode())
        current = self._created | {
            "last-sequence-number": len(self.snapshots),
            "last-updated-ms": self.snapshots[-1]["timestamp-ms"],
            "current-snapshot-id": self.heads["main"].snapshot_id,
            "refs": self.refs,
            "snapshots": self.snapshots,
            "snapshot-log": self._log,
            "metadata-log": [{"timestamp-ms": START_US // 1000, "metadata-file": first}],
        }
        self._write("v2.metadata.json", compact_json(current).encode())
        self._write("version-hint.text", b"2")

    def _write(self, name: str, data: bytes) -> str:
        (self.root / "metadata" / name).write_bytes(data)
        return f"{self.location}/metadata/{name}"


def tally(files: Files) -> dict[str, int]:
    """Counts under the names that snapshot summaries use."""
    data, position, equality = (files.content == content for content in Content)
    return {
        "data-files": int(data.sum()),
        "delete-files": int((~data).sum()),
        "position-delete-files": int(position.sum()),
        "equality-delete-files": int(equality.sum()),
        "records": int(files.rows[data].sum()),
        "files-size": int(files.sizes.sum()),
        "position-deletes": int(files.rows[position].sum()),
        "equality-deletes": int(files.rows[equality].sum()),
    }


def spark_summary(commit: Commit) -> dict[str, str]:
    app = f"application_{START_US // 1000}_{commit.sequence_number:04d}"
    return {"spark.app.id": app, "app-id": app, "engine-name": "spark", "engine-version": "3.5.6"}


def flink_summary(job: uuid.UUID, checkpoint: int) -> dict[str, str]:
    return {
        "flink.operator-id": "fbb4ef531e002f8fb3a2052db255adf5",
        "flink.job-id": job.hex,
        "flink.max-committed-checkpoint-id": str(checkpoint),
        "engine-name": "flink",
        "engine-version": "1.20.1",
    }
