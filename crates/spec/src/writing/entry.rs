//! The Avro schema of a new manifest's entries, and the records that `apache-avro` encodes by it.

use serde::ser::{SerializeStruct, SerializeTupleStruct};
use serde::{Serialize, Serializer};
use serde_bytes::Bytes;
use serde_json::{Value as Json, json};

use super::ContentFile;
use super::partition::PartitionValue;
use crate::avro::{FieldKey, optional, required};
use crate::entry_fields::{self, MetricsMap};
use crate::manifest::EntryStatus;
use crate::metrics::ColumnMetrics;

/// The `block_size_in_bytes` of every file. Version 1 requires the field, and nothing reads it.
const BLOCK_SIZE: i64 = 64 << 20;

fn map_field(map: MetricsMap, value_type: &str) -> Json {
    let name = format!("k{}_v{}", map.key_id, map.key_id + 1);
    let fields = [
        required(map.key(), "int"),
        required(map.value(), value_type),
    ];
    let pair = json!({ "type": "record", "name": name, "fields": fields });
    let array = json!({ "type": "array", "logicalType": "map", "items": pair });
    optional(map.field, array)
}

fn list_field(key: FieldKey, element_type: &str) -> Json {
    let FieldKey(id, _) = key;
    let array = json!({ "type": "array", "items": element_type, "element-id": id + 1 });
    optional(key, array)
}

/// Returns the schema of an entry whose partition has `partition_fields`.
pub(super) fn entry_schema(format_version: u32, partition_fields: &[Json]) -> Json {
    let mut fields = leading_entry_fields(format_version);
    let data_file = data_file_schema(format_version, partition_fields);
    fields.push(required(entry_fields::DATA_FILE, data_file));
    json!({ "type": "record", "name": "manifest_entry", "fields": fields })
}

/// Returns the fields that come before `data_file` in an entry's schema.
pub(super) fn leading_entry_fields(format_version: u32) -> Vec<Json> {
    let mut fields = vec![required(entry_fields::STATUS, "int")];
    if format_version == 1 {
        fields.push(required(entry_fields::SNAPSHOT_ID, "long"));
    } else {
        fields.push(optional(entry_fields::SNAPSHOT_ID, "long"));
        fields.push(optional(entry_fields::SEQUENCE_NUMBER, "long"));
        fields.push(optional(entry_fields::FILE_SEQUENCE_NUMBER, "long"));
    }
    fields
}

fn data_file_schema(format_version: u32, partition_fields: &[Json]) -> Json {
    let partition = json!({ "type": "record", "name": "r102", "fields": partition_fields });
    let mut fields = Vec::new();
    if format_version > 1 {
        fields.push(required(entry_fields::CONTENT, "int"));
    }
    fields.push(required(entry_fields::FILE_PATH, "string"));
    fields.push(required(entry_fields::FILE_FORMAT, "string"));
    fields.push(required(entry_fields::PARTITION, partition));
    fields.push(required(entry_fields::RECORD_COUNT, "long"));
    fields.push(required(entry_fields::FILE_SIZE_IN_BYTES, "long"));
    if format_version == 1 {
        fields.push(required(entry_fields::BLOCK_SIZE_IN_BYTES, "long"));
    }
    fields.push(map_field(entry_fields::COLUMN_SIZES, "long"));
    fields.push(map_field(entry_fields::VALUE_COUNTS, "long"));
    fields.push(map_field(entry_fields::NULL_VALUE_COUNTS, "long"));
    fields.push(map_field(entry_fields::NAN_VALUE_COUNTS, "long"));
    fields.push(map_field(entry_fields::LOWER_BOUNDS, "bytes"));
    fields.push(map_field(entry_fields::UPPER_BOUNDS, "bytes"));
    fields.push(optional(entry_fields::KEY_METADATA, "bytes"));
    fields.push(list_field(entry_fields::SPLIT_OFFSETS, "long"));
    if format_version > 1 {
        fields.push(list_field(entry_fields::EQUALITY_IDS, "int"));
    }
    fields.push(optional(entry_fields::SORT_ORDER_ID, "int"));
    if format_version > 2 {
        fields.push(optional(entry_fields::FIRST_ROW_ID, "long"));
    }
    if format_version > 1 {
        fields.push(optional(entry_fields::REFERENCED_DATA_FILE, "string"));
    }
    if format_version > 2 {
        fields.push(optional(entry_fields::CONTENT_OFFSET, "long"));
        fields.push(optional(entry_fields::CONTENT_SIZE_IN_BYTES, "long"));
    }
    json!({ "type": "record", "name": "r2", "fields": fields })
}

/// A `manifest_entry` record.
pub(super) struct EntryRecord<'a> {
    pub status: EntryStatus,
    pub snapshot_id: i64,
    /// The data sequence number, or `None` for an entry that inherits its commit's.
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

// A derived implementation would not do: `apache-avro` refuses even a skipped field that the
// version's schema lacks.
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
