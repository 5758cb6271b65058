//! Describes the tables that a query names, as the planner needs them.

use std::sync::Arc;

use icesonde_functions::SqlType;

use crate::table::ScannedTable;

/// A table or some files that a query names.
pub(crate) struct QueryTable {
    /// The parts of its name, as the query writes them.
    pub name: Vec<String>,
    /// Every name that a column has. A hidden column may have both Trino's and Spark's.
    pub columns: Vec<TableColumn>,
    /// The source of its rows.
    pub scanned: Arc<ScannedTable>,
}

/// A name for a column of [`QueryTable::scanned`].
pub(crate) struct TableColumn {
    /// The name, in the letter case in which the table has it.
    pub name: String,
    /// The column's index in the scanned schema.
    pub index: usize,
    /// The type that the query sees.
    pub data_type: SqlType,
    /// Whether `*` leaves the column out.
    pub is_hidden: bool,
}

impl TableColumn {
    /// Returns the type that the scan gives, in which an interval is still its text.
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
