//! The columns that say how a row has changed.

use icesonde_core::relation::{CHANGE_TYPE, CHANGED_COLUMNS};
use icesonde_reader::row_difference::DifferenceSide;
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
