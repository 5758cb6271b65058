//! The columns that say how a row has changed.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListBuilder, RecordBatch, StringBuilder};
use icesonde_core::relation::{CHANGE_TYPE, CHANGED_COLUMNS};
use icesonde_reader::row_difference::{DifferenceSide, fingerprints};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

/// With the id that the spec reserves for it.
pub(crate) fn type_field() -> NestedField {
    NestedField::optional(2_147_483_543, CHANGE_TYPE, PrimitiveType::String)
}

pub(crate) fn label(side: DifferenceSide) -> &'static str {
    if side == DifferenceSide::Gone {
        "DELETE"
    } else {
        "INSERT"
    }
}

pub(crate) fn changed_field() -> NestedField {
    let name = NestedField::optional(-2, "element", PrimitiveType::String);
    NestedField::optional(-1, CHANGED_COLUMNS, Type::List(name.into()))
}

/// For each row of `batch`, the columns in which it differs from its partner, or null if it has none.
pub(crate) fn changed_columns(batch: &RecordBatch, partners: &[Option<usize>]) -> ArrayRef {
    let values = Vec::from_iter(
        batch
            .columns()
            .chunks(1)
            .map(|column| fingerprints(column, batch.num_rows())),
    );
    let mut lists = ListBuilder::new(StringBuilder::new());
    for (row, partner) in partners.iter().enumerate() {
        let columns = batch.schema_ref().fields().iter().zip(&values);
        let changed = |other: usize| {
            columns
                .filter(move |(_, all)| all[row] != all[other])
                .map(|(one, _)| Some(one.name()))
        };
        lists.append_option(partner.map(changed));
    }
    Arc::new(lists.finish())
}
