//! The columns that say how a row has changed.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListBuilder, RecordBatch, StringBuilder};
use icesonde_core::relation::{CHANGE_TYPE, CHANGED_COLUMNS};
use icesonde_reader::row_difference::{DifferenceSide, row_fingerprints};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

/// The field id that the spec reserves for `_change_type`.
const CHANGE_TYPE_ID: i32 = 2_147_483_543;

/// Returns the field of `_change_type`.
pub(crate) fn change_type_field() -> NestedField {
    NestedField::optional(CHANGE_TYPE_ID, CHANGE_TYPE, PrimitiveType::String)
}

/// Returns the `_change_type` of a row that is not part of an update.
pub(crate) fn change_type(side: DifferenceSide) -> &'static str {
    match side {
        DifferenceSide::Deleted => "DELETE",
        DifferenceSide::Inserted => "INSERT",
    }
}

/// Returns the field of `_changed_columns`, a list of names. Its ids are negative, so that they are
/// no table's.
pub(crate) fn changed_columns_field() -> NestedField {
    let element = NestedField::optional(-2, "element", PrimitiveType::String);
    NestedField::optional(-1, CHANGED_COLUMNS, Type::List(element.into()))
}

/// Makes `_changed_columns`. For each row of `batch`, it names the columns in which the row differs
/// from the one that `partners` gives for it, or is null if that gives none.
pub(crate) fn changed_columns(batch: &RecordBatch, partners: &[Option<usize>]) -> ArrayRef {
    let hashes_by_column: Vec<_> = batch
        .columns()
        .chunks(1)
        .map(|column| row_fingerprints(column, batch.num_rows()))
        .collect();

    let mut lists = ListBuilder::new(StringBuilder::new());
    for (row, partner) in partners.iter().enumerate() {
        let columns = batch.schema_ref().fields().iter().zip(&hashes_by_column);
        let changed_names = |partner: usize| {
            columns
                .filter(move |(_, hashes)| hashes[row] != hashes[partner])
                .map(|(field, _)| Some(field.name()))
        };
        lists.append_option(partner.map(changed_names));
    }
    Arc::new(lists.finish())
}
