//! The Avro schema of a new manifest's entries, and the records that `apache-avro` encodes by it.

use serde::ser::{SerializeStruct, SerializeTupleStruct};
use serde::{Serialize, Serializer};
use serde_bytes::Bytes;
use serde_json::{Value as Json, json};

use super::ContentFile;
use super::partition::PartitionValue;
use crate::avro::{FieldKey, optional, required};
use crate::entry_fields::{DATA_FILE, PRUNING_MAPS};
use crate::manifest::EntryStatus;
use crate::metrics::ColumnMetrics;

/// Version 1 requires the field, and nothing reads it.
const BLOCK_SIZE: i64 = 64 << 20;

fn map_field((key, key_id): (FieldKey, i32), value: &str) -> Json {
    let fields = [
        required(FieldKey(key_id, "key"), "int"),
        required(FieldKey(key_id + 1, "value"), value),
    ];
    let pair =
        json!({ "type": "record", "name": format!("k{key_id}_v{}", key_id + 1), "fields": fields });
    optional(
        key,
        json!({ "type": "array", "logicalType": "map", "items": pair }),
    )
}

/// Returns the schema of an entry whose partition has `partition_fields`.
pub(super) fn entry_schema(format_version: u32, partition_fields: &[Json]) -> Json {
    let since = |version: u32, field: Json| (format_version >= version).then_some(field);
    let list = |key: FieldKey, kind: &str| {
        optional(
            key,
            json!({ "type": "array", "items": kind, "element-id": key.0 + 1 }),
        )
    };
    let partition = json!({ "type": "record", "name": "r102", "fields": partition_fields });
    let [values, nulls, nans, lower, upper] = PRUNING_MAPS;
    let file = [
        since(2, required(FieldKey(134, "content"), "int")),
        Some(required(FieldKey(100, "file_path"), "string")),
        Some(required(FieldKey(101, "file_format"), "string")),
        Some(required(FieldKey(102, "partition"), partition)),
        Some(required(FieldKey(103, "record_count"), "long")),
        Some(required(FieldKey(104, "file_size_in_bytes"), "long")),
        (format_version == 1).then(|| required(FieldKey(105, "block_size_in_bytes"), "long")),
        Some(map_field((FieldKey(108, "column_sizes"), 117), "long")),
        Some(map_field(values, "long")),
        Some(map_field(nulls, "long")),
        Some(map_field(nans, "long")),
        Some(map_field(lower, "bytes")),
        Some(map_field(upper, "bytes")),
        Some(optional(FieldKey(131, "key_metadata"), "bytes")),
        Some(list(FieldKey(132, "split_offsets"), "long")),
        since(2, list(FieldKey(135, "equality_ids"), "int")),
        Some(optional(FieldKey(140, "sort_order_id"), "int")),
        since(3, optional(FieldKey(142, "first_row_id"), "long")),
        since(2, optional(FieldKey(143, "referenced_data_file"), "string")),
        since(3, optional(FieldKey(144, "content_offset"), "long")),
        since(3, optional(FieldKey(145, "content_size_in_bytes"), "long")),
    ];
    let file = json!({ "type": "record", "name": "r2", "fields": Vec::from_iter(file.into_iter().flatten()) });
    let snapshot_id = FieldKey(1, "snapshot_id");
    let entry = [
        Some(required(FieldKey(0, "status"), "int")),
        since(2, optional(snapshot_id, "long")).or(Some(required(snapshot_id, "long"))),
        since(2, optional(FieldKey(3, "sequence_number"), "long")),
        since(2, optional(FieldKey(4, "file_sequence_number"), "long")),
        Some(required(DATA_FILE, file)),
    ];
    json!({ "type": "record", "name": "manifest_entry", "fields": Vec::from_iter(entry.into_iter().flatten()) })
}

/// A `manifest_entry` record.
pub(super) struct EntryRecord<'a> {
    pub status: EntryStatus,
    pub snapshot_id: i64,
    pub sequence_number: Option<i64>,
    pub data_file: DataFileRecord<'a>,
}

impl Serialize for EntryRecord<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut record = serializer.serialize_struct("manifest_entry", 5)?;
        record.serialize_field("status", &(self.status as i32))?;
        if self.data_file.format_version == 1 {
            record.serialize_field("snapshot_id", &self.snapshot_id)?;
        } else {
            record.serialize_field("snapshot_id", &Some(self.snapshot_id))?;
            record.serialize_field("sequence_number", &self.sequence_number)?;
            record.serialize_field(
                "file_sequence_number",
                &self.data_file.file.details.file_sequence_number,
            )?;
        }
        record.serialize_field("data_file", &self.data_file)?;
        record.end()
    }
}

/// A `data_file` record: the file, and those of its values that had to be checked and converted.
pub(super) struct DataFileRecord<'a> {
    pub format_version: u32,
    pub file: &'a ContentFile,
    pub file_format: &'static str,
    pub partition: PartitionRecord,
    pub sort_order_id: Option<i32>,
}

impl DataFileRecord<'_> {
    /// Returns one metric by field id, or `None` if no column has it.
    fn metric<'a, T>(
        &'a self,
        get: impl Fn(&'a ColumnMetrics) -> Option<T>,
    ) -> Option<Vec<(i32, T)>> {
        let columns = self.file.details.metrics.iter();
        let pairs = Vec::from_iter(columns.filter_map(|(id, column)| Some((*id, get(column)?))));
        (!pairs.is_empty()).then_some(pairs)
    }
}

// A derived implementation would not do: `apache-avro` refuses even a skipped field that the version's schema lacks.
impl Serialize for DataFileRecord<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let file = self.file;
        let details = &file.details;
        let counts = |get: fn(&ColumnMetrics) -> Option<u64>| {
            self.metric(|column| get(column).map(u64::cast_signed))
        };
        let bounds = |get: fn(&ColumnMetrics) -> Option<&[u8]>| {
            self.metric(|column| get(column).map(Bytes::new))
        };

        let mut record = serializer.serialize_struct("r2", 20)?;
        if self.format_version > 1 {
            record.serialize_field("content", &(file.content as i32))?;
        }
        record.serialize_field("file_path", &file.file_path)?;
        record.serialize_field("file_format", self.file_format)?;
        record.serialize_field("partition", &self.partition)?;
        record.serialize_field(
            "record_count",
            &file.record_count.map_or(-1, u64::cast_signed),
        )?;
        record.serialize_field("file_size_in_bytes", &file.file_size_in_bytes.cast_signed())?;
        if self.format_version == 1 {
            record.serialize_field("block_size_in_bytes", &BLOCK_SIZE)?;
        }
        record.serialize_field("column_sizes", &counts(|column| column.column_size))?;
        record.serialize_field("value_counts", &counts(|column| column.value_count))?;
        record.serialize_field(
            "null_value_counts",
            &counts(|column| column.null_value_count),
        )?;
        record.serialize_field("nan_value_counts", &counts(|column| column.nan_value_count))?;
        record.serialize_field(
            "lower_bounds",
            &bounds(|column| column.lower_bound.as_deref()),
        )?;
        record.serialize_field(
            "upper_bounds",
            &bounds(|column| column.upper_bound.as_deref()),
        )?;
        record.serialize_field(
            "key_metadata",
            &details.key_metadata.as_deref().map(Bytes::new),
        )?;
        record.serialize_field("split_offsets", &non_empty(&details.split_offsets))?;
        if self.format_version > 1 {
            record.serialize_field("equality_ids", &non_empty(&details.equality_ids))?;
        }
        record.serialize_field("sort_order_id", &self.sort_order_id)?;
        if self.format_version > 2 {
            record.serialize_field("first_row_id", &details.first_row_id)?;
        }
        if self.format_version > 1 {
            record.serialize_field("referenced_data_file", &details.referenced_data_file)?;
        }
        if self.format_version > 2 {
            record.serialize_field(
                "content_offset",
                &details.content_offset.map(u64::cast_signed),
            )?;
            record.serialize_field(
                "content_size_in_bytes",
                &details.content_size_in_bytes.map(u64::cast_signed),
            )?;
        }
        record.end()
    }
}

fn non_empty<T>(items: &[T]) -> Option<&[T]> {
    (!items.is_empty()).then_some(items)
}

/// A `partition` record, whose values are matched to its fields by position.
pub(super) struct PartitionRecord(pub Vec<Option<PartitionValue>>);

impl Serialize for PartitionRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut record = serializer.serialize_tuple_struct("r102", self.0.len())?;
        for value in &self.0 {
            record.serialize_field(value)?;
        }
        record.end()
    }
}
