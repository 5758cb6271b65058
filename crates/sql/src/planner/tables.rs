//! The tables that a query names.

use std::sync::Arc;

use icesonde_functions::SqlType;

use crate::table::ScannedTable;

/// A table or some files that a query names.
pub struct QueryTable {
    /// As the query writes it.
    pub name: Vec<String>,
    pub columns: Vec<TableColumn>,
    pub scanned: Arc<ScannedTable>,
}

/// A name for a column of [`QueryTable::scanned`].
pub struct TableColumn {
    pub name: String,
    /// Its place in the scanned schema.
    pub place: usize,
    pub data_type: SqlType,
    /// `*` leaves it out.
    pub is_hidden: bool,
}

impl TableColumn {
    /// The type that the scan gives, in which an interval is still its text.
    pub(crate) fn scanned_type(&self) -> SqlType {
        self.data_type.map_leaves(&|leaf| {
            if *leaf == SqlType::StoredInterval {
                SqlType::Varchar
            } else {
                leaf.clone()
            }
        })
    }
}
