//! The order in which the rows of new data files are written.

use icesonde_core::Result;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{SortField, Term};
use icesonde_spec::schema::NestedField;

use super::terms::BoundTerm;

/// One field of a sort order.
#[derive(Clone)]
pub(crate) struct SortKey {
    pub term: Term,
    pub is_descending: bool,
    pub has_nulls_last: bool,
}

/// A sort order or a z-order.
#[derive(Clone)]
pub(crate) struct WriteOrder {
    pub keys: Vec<SortKey>,
    /// Whether it is a z-order. That interleaves the bits of each value's rank, so a narrow range
    /// or a long shared prefix does no harm.
    pub is_z_order: bool,
    /// The id that the new files record, if the order is the table's own.
    pub sort_order_id: Option<i32>,
}

impl SortKey {
    /// Reads a field of a sort order, whose words may be in any letter case.
    pub(crate) fn from_field(field: &SortField) -> Self {
        Self {
            term: field.term.clone(),
            is_descending: field.direction.eq_ignore_ascii_case("desc"),
            has_nulls_last: field.null_order.eq_ignore_ascii_case("nulls-last"),
        }
    }
}

impl WriteOrder {
    /// The table's default sort order, or `None` if the table is unsorted.
    pub(crate) fn of_table(metadata: &TableMetadata) -> Option<Self> {
        let sort_order = metadata.sort_order()?;
        Some(Self {
            keys: sort_order.fields.iter().map(SortKey::from_field).collect(),
            is_z_order: false,
            sort_order_id: Some(sort_order.order_id),
        })
    }

    /// Binds each key to batches with these columns.
    pub(super) fn bind(&self, fields: &[NestedField]) -> Result<Vec<BoundTerm>> {
        self.keys
            .iter()
            .map(|key| BoundTerm::new(&key.term, fields))
            .collect()
    }
}
