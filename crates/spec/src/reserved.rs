//! The columns whose field ids the spec reserves.

use crate::schema::{NestedField, PrimitiveType};

/// The id of `_file`, the path of a row's data file.
pub const FILE: i32 = 2_147_483_646;
/// The id of `_pos`, a row's position in its data file, counting from 0.
pub const POS: i32 = 2_147_483_645;
/// The id of `_spec_id`, the partition spec of a row's data file.
pub const SPEC_ID: i32 = 2_147_483_643;
/// The id of `_row_id`, which from version 3 identifies a row through its updates.
pub const ROW_ID: i32 = 2_147_483_540;
/// The id of `_last_updated_sequence_number`, which tells the commit that last changed a row.
pub const LAST_UPDATED_SEQUENCE_NUMBER: i32 = 2_147_483_539;
/// The id of `file_path` in a position delete file.
pub const DELETE_FILE_PATH: i32 = 2_147_483_546;
/// The id of `pos` in a position delete file.
pub const DELETE_POS: i32 = 2_147_483_545;

/// The id of `_file_index`, the index of a row's file among those that are scanned. It is not in
/// the spec, and is never stored.
pub const FILE_INDEX: i32 = 2_147_483_600;

/// Java's readers give every table these columns, and fail on a table that has one of its own.
pub const METADATA_COLUMN_NAMES: [&str; 7] = [
    "_file",
    "_pos",
    "_deleted",
    "_spec_id",
    "_partition",
    "_row_id",
    "_last_updated_sequence_number",
];

/// Whether the id is in the range that the spec keeps for metadata columns.
pub fn is_reserved(field_id: i32) -> bool {
    field_id > 2_147_483_447
}

/// Returns `_file` and `_pos`, which a row of any data file has besides its values.
pub fn row_position_fields() -> [NestedField; 2] {
    [
        NestedField::optional(FILE, "_file", PrimitiveType::String),
        NestedField::optional(POS, "_pos", PrimitiveType::Long),
    ]
}

/// Returns `_spec_id` and the lineage columns, which a row has only as part of a table.
pub fn table_row_fields() -> [NestedField; 3] {
    [
        NestedField::optional(SPEC_ID, "_spec_id", PrimitiveType::Int),
        NestedField::optional(ROW_ID, "_row_id", PrimitiveType::Long),
        NestedField::optional(
            LAST_UPDATED_SEQUENCE_NUMBER,
            "_last_updated_sequence_number",
            PrimitiveType::Long,
        ),
    ]
}

/// Returns `_file_index` and `_pos`, which locate a row with a number in place of its file's path.
pub fn row_index_fields() -> [NestedField; 2] {
    let [_, position] = row_position_fields();
    [
        NestedField::optional(FILE_INDEX, "_file_index", PrimitiveType::Int),
        position,
    ]
}

/// Returns `_row_id` and `_last_updated_sequence_number`.
pub fn lineage_fields() -> [NestedField; 2] {
    let [_, row_id, last_updated] = table_row_fields();
    [row_id, last_updated]
}

/// Returns `file_path` and `pos`, the columns of a position delete file.
pub fn position_delete_fields() -> [NestedField; 2] {
    [
        NestedField::optional(DELETE_FILE_PATH, "file_path", PrimitiveType::String),
        NestedField::optional(DELETE_POS, "pos", PrimitiveType::Long),
    ]
}
