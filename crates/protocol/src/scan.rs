//! Scans, as the scanner runs them for the Data view and for the SQL worker.
//!
//! Whoever scans picks a *run* number. All that the scanner holds for a run goes when it is ended.

use icesonde_core::SnapshotId;
use icesonde_core::relation::ReadTotals;
use serde_bytes::ByteBuf;

/// Arrow's IPC stream format: a schema, and any number of batches.
pub type Ipc = ByteBuf;

/// A scan asks first if it may read more than this, unless the user has set another budget.
pub const DEFAULT_BUDGET_BYTES: u64 = 1 << 30;

crate::wire! {





    pub struct RelationDescription {
        /// Names it within its run.
        pub relation: u32,
        pub schema: Ipc,
        /// How many of the last columns, such as `_file`, are left out of `*`.
        pub hidden: u32,
        /// Set for an Iceberg table's own rows.
        pub definition: Option<TableDescription>,
        /// With the fields of structs, each after its parent.
        pub columns: Vec<ColumnName>,
        /// Set if it is not the table's current one.
        pub snapshot: Option<SnapshotId>,
        /// The columns by which row changes are paired as updates.
        pub key: Vec<String>,
        pub notes: Vec<String>,
    }

    pub struct ColumnName {
        pub path: Vec<String>,
        /// As Iceberg writes it.
        pub type_name: String,
        pub is_required: bool,
        pub doc: Option<String>,
    }

    /// What `SHOW CREATE TABLE` says of a table besides its columns.
    pub struct TableDescription {
        pub comment: Option<String>,
        /// Trino's names, each with its value as SQL.
        pub properties: Vec<(String, String)>,
    }




    /// How far a result has come.
    #[derive(Copy, Default)]
    pub struct ResultProgress {
        pub rows: u64,
        pub reads: ReadTotals,
        pub is_done: bool,
    }
}

impl RelationDescription {
    /// The places of the columns of `*`, with this one first.
    pub fn led_by(&self, name: &str) -> Vec<u32> {
        let top = Vec::from_iter(self.columns.iter().filter(|column| column.path.len() == 1));
        let (first, rest): (Vec<_>, Vec<_>) = (0..top.len() as u32 - self.hidden)
            .partition(|place| top[*place as usize].path[0] == name);
        [first, rest].concat()
    }
}
