//! The ids and names of the fields of a manifest entry, as the spec gives them.

use crate::avro::FieldKey;

// These are the fields of a `manifest_entry` record.
pub(crate) const STATUS: FieldKey = FieldKey(0, "status");
pub(crate) const SNAPSHOT_ID: FieldKey = FieldKey(1, "snapshot_id");
pub(crate) const SEQUENCE_NUMBER: FieldKey = FieldKey(3, "sequence_number");
pub(crate) const FILE_SEQUENCE_NUMBER: FieldKey = FieldKey(4, "file_sequence_number");
pub(crate) const DATA_FILE: FieldKey = FieldKey(2, "data_file");

// These are the fields of its `data_file` record.
pub(crate) const CONTENT: FieldKey = FieldKey(134, "content");
pub(crate) const FILE_PATH: FieldKey = FieldKey(100, "file_path");
pub(crate) const FILE_FORMAT: FieldKey = FieldKey(101, "file_format");
pub(crate) const PARTITION: FieldKey = FieldKey(102, "partition");
pub(crate) const RECORD_COUNT: FieldKey = FieldKey(103, "record_count");
pub(crate) const FILE_SIZE_IN_BYTES: FieldKey = FieldKey(104, "file_size_in_bytes");
#[cfg(feature = "writing")]
pub(crate) const BLOCK_SIZE_IN_BYTES: FieldKey = FieldKey(105, "block_size_in_bytes");
pub(crate) const COLUMN_SIZES: MetricsMap = MetricsMap::new(FieldKey(108, "column_sizes"), 117);
pub(crate) const VALUE_COUNTS: MetricsMap = MetricsMap::new(FieldKey(109, "value_counts"), 119);
pub(crate) const NULL_VALUE_COUNTS: MetricsMap =
    MetricsMap::new(FieldKey(110, "null_value_counts"), 121);
pub(crate) const NAN_VALUE_COUNTS: MetricsMap =
    MetricsMap::new(FieldKey(137, "nan_value_counts"), 138);
pub(crate) const LOWER_BOUNDS: MetricsMap = MetricsMap::new(FieldKey(125, "lower_bounds"), 126);
pub(crate) const UPPER_BOUNDS: MetricsMap = MetricsMap::new(FieldKey(128, "upper_bounds"), 129);
pub(crate) const KEY_METADATA: FieldKey = FieldKey(131, "key_metadata");
pub(crate) const SPLIT_OFFSETS: FieldKey = FieldKey(132, "split_offsets");
pub(crate) const EQUALITY_IDS: FieldKey = FieldKey(135, "equality_ids");
pub(crate) const SORT_ORDER_ID: FieldKey = FieldKey(140, "sort_order_id");
pub(crate) const FIRST_ROW_ID: FieldKey = FieldKey(142, "first_row_id");
pub(crate) const REFERENCED_DATA_FILE: FieldKey = FieldKey(143, "referenced_data_file");
pub(crate) const CONTENT_OFFSET: FieldKey = FieldKey(144, "content_offset");
pub(crate) const CONTENT_SIZE_IN_BYTES: FieldKey = FieldKey(145, "content_size_in_bytes");

/// The maps that pruning needs: three of counts, and then two of bounds.
pub(crate) const PRUNING_MAPS: [MetricsMap; 5] = [
    VALUE_COUNTS,
    NULL_VALUE_COUNTS,
    NAN_VALUE_COUNTS,
    LOWER_BOUNDS,
    UPPER_BOUNDS,
];

/// A map from a column's field id to one of its metrics, which Avro holds as an array of pairs.
#[derive(Clone, Copy)]
pub(crate) struct MetricsMap {
    /// The field of `data_file` that holds the map.
    pub field: FieldKey,
    /// The field id of a pair's key. That of its value is one more.
    pub key_id: i32,
}

impl MetricsMap {
    const fn new(field: FieldKey, key_id: i32) -> Self {
        Self { field, key_id }
    }

    /// Returns the field of a pair that holds the column's id.
    pub(crate) fn key(self) -> FieldKey {
        FieldKey(self.key_id, "key")
    }

    /// Returns the field of a pair that holds the metric.
    pub(crate) fn value(self) -> FieldKey {
        FieldKey(self.key_id + 1, "value")
    }
}
