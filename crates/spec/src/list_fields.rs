//! The ids and names of the fields of a manifest list's row, as the spec gives them.

use crate::avro::FieldKey;

// These are the fields of a `manifest_file` record.
pub(crate) const MANIFEST_PATH: FieldKey = FieldKey(500, "manifest_path");
pub(crate) const MANIFEST_LENGTH: FieldKey = FieldKey(501, "manifest_length");
pub(crate) const PARTITION_SPEC_ID: FieldKey = FieldKey(502, "partition_spec_id");
pub(crate) const CONTENT: FieldKey = FieldKey(517, "content");
pub(crate) const SEQUENCE_NUMBER: FieldKey = FieldKey(515, "sequence_number");
pub(crate) const MIN_SEQUENCE_NUMBER: FieldKey = FieldKey(516, "min_sequence_number");
pub(crate) const ADDED_SNAPSHOT_ID: FieldKey = FieldKey(503, "added_snapshot_id");
pub(crate) const ADDED_FILES_COUNT: FieldKey = FieldKey(504, "added_files_count");
pub(crate) const EXISTING_FILES_COUNT: FieldKey = FieldKey(505, "existing_files_count");
pub(crate) const DELETED_FILES_COUNT: FieldKey = FieldKey(506, "deleted_files_count");
pub(crate) const ADDED_ROWS_COUNT: FieldKey = FieldKey(512, "added_rows_count");
pub(crate) const EXISTING_ROWS_COUNT: FieldKey = FieldKey(513, "existing_rows_count");
pub(crate) const DELETED_ROWS_COUNT: FieldKey = FieldKey(514, "deleted_rows_count");
pub(crate) const PARTITIONS: FieldKey = FieldKey(507, "partitions");
pub(crate) const FIRST_ROW_ID: FieldKey = FieldKey(520, "first_row_id");

// These are the fields of each `field_summary` record in its `partitions`.
pub(crate) const CONTAINS_NULL: FieldKey = FieldKey(509, "contains_null");
pub(crate) const CONTAINS_NAN: FieldKey = FieldKey(518, "contains_nan");
pub(crate) const LOWER_BOUND: FieldKey = FieldKey(510, "lower_bound");
pub(crate) const UPPER_BOUND: FieldKey = FieldKey(511, "upper_bound");
