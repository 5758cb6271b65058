//! Describes the tables that a query names, as the planner needs them.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_functions::SqlType;
use icesonde_protocol::sql::ViewColumn;
use sqlparser::ast;

use crate::table::ScannedTable;

/// All that a statement names in `FROM`, by the keys that stand for them in its syntax.
#[derive(Default)]
pub(crate) struct QuerySources {
    /// The tables and the files, with those that the views name.
    pub tables: HashMap<String, QueryTable>,
    /// The catalog's views.
    pub views: HashMap<String, QueryView>,
}

/// A catalog's view that a query names.
pub(crate) struct QueryView {
    /// The parts of its name.
    pub name: Vec<String>,
    /// Its columns, in their order.
    pub columns: Vec<ViewColumn>,
    /// Its own query.
    pub syntax: ast::Query,
}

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
