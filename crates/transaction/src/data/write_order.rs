//! The order in which rows are written.

use icesonde_core::Result;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{SortField, Term};
use icesonde_spec::schema::NestedField;

use super::terms::BoundTerm;

#[derive(Clone)]
pub struct SortKey {
    pub term: Term,
    pub is_descending: bool,
    pub has_nulls_last: bool,
}

#[derive(Clone)]
pub struct WriteOrder {
    pub keys: Vec<SortKey>,
    /// Z-order. It mixes the bits of each value's rank, so a narrow range or a long shared start does no harm.
    pub is_interleaved: bool,
    /// If it is the table's own.
    pub sort_order_id: Option<i32>,
}

impl SortKey {
    pub(crate) fn of(field: &SortField) -> Self {
        Self {
            term: field.term.clone(),
            is_descending: field.direction.eq_ignore_ascii_case("desc"),
            has_nulls_last: field.null_order.eq_ignore_ascii_case("nulls-last"),
        }
    }
}

impl WriteOrder {
    pub(crate) fn of_table(metadata: &TableMetadata) -> Option<Self> {
        let own = metadata.sort_order()?;
        Some(Self {
            keys: own.fields.iter().map(SortKey::of).collect(),
            is_interleaved: false,
            sort_order_id: Some(own.order_id),
        })
    }
}

pub(super) fn bind(order: &WriteOrder, fields: &[NestedField]) -> Result<Vec<BoundTerm>> {
    order
        .keys
        .iter()
        .map(|key| BoundTerm::new(&key.term, fields))
        .collect()
}
