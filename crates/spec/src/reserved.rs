//! The columns whose field ids the spec reserves.

use crate::schema::{NestedField, PrimitiveType};

pub const FILE: i32 = 2_147_483_646;
pub const POS: i32 = 2_147_483_645;
pub const SPEC_ID: i32 = 2_147_483_643;
pub const ROW_ID: i32 = 2_147_483_540;
pub const LAST_UPDATED_SEQUENCE_NUMBER: i32 = 2_147_483_539;
/// Of a position delete file.
pub const DELETE_FILE_PATH: i32 = 2_147_483_546;
pub const DELETE_POS: i32 = 2_147_483_545;

/// Ours, and never stored: the place of a row's file among those that are scanned.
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

pub fn is_reserved(field_id: i32) -> bool {
    field_id > 2_147_483_447
}

/// What a row of any data file has, besides its values.
pub fn row_place_fields() -> [NestedField; 2] {
    [
        NestedField::optional(FILE, "_file", PrimitiveType::String),
        NestedField::optional(POS, "_pos", PrimitiveType::Long),
    ]
}

/// What a row of a table has, besides its values and its place.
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

/// A row's place, with a number for its file.
pub fn row_index_fields() -> [NestedField; 2] {
    let [_, position] = row_place_fields();
    [
        NestedField::optional(FILE_INDEX, "_file_index", PrimitiveType::Int),
        position,
    ]
}

pub fn lineage_fields() -> [NestedField; 2] {
    let [_, row_id, last_updated] = table_row_fields();
    [row_id, last_updated]
}

pub fn position_delete_fields() -> [NestedField; 2] {
    [
        NestedField::optional(DELETE_FILE_PATH, "file_path", PrimitiveType::String),
        NestedField::optional(DELETE_POS, "pos", PrimitiveType::Long),
    ]
}
