//! The queries that the Columns view offers to run.

use icesonde_core::Problem;

use crate::diagnosis::Control;
use crate::plot::PlotKind;

crate::wire! {
    /// The controls that choose a column and a key, and the queries for them.
    pub struct ColumnQueries {
        /// The choice of the column, and the box for the key columns.
        pub controls: Vec<Control>,
        /// The queries, in the order of their buttons.
        pub queries: Vec<ColumnQuery>,
        /// Why some queries are not offered, if a control names no column.
        pub problem: Option<Problem>,
    }

    /// One query about a column's values.
    pub struct ColumnQuery {
        /// The words on its button.
        pub label: String,
        /// Its text, which reads the open table under the filter.
        pub sql: String,
        /// How its result is charted, if it is.
        pub chart: Option<PlotKind>,
        /// What it means if it gives no rows.
        pub when_empty: String,
    }
}
