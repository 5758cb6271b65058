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
    /// What a relation's columns are, and what else a query needs to know of it.
    pub struct RelationDescription {
        /// The number that names the relation within its run.
        pub relation: u32,
        /// The relation's Arrow schema, as a batch with no rows.
        pub schema: Ipc,
        /// How many of the last columns, such as `_file`, are left out of `*`.
        pub hidden: u32,
        /// The table's definition. It is set only for an Iceberg table's own rows.
        pub definition: Option<TableDescription>,
        /// The columns and the fields of structs, each after its parent.
        pub columns: Vec<ColumnDescription>,
        /// The snapshot that is read, if it is not the table's current one.
        pub snapshot: Option<SnapshotId>,
        /// The columns by which row changes are paired as updates.
        pub key: Vec<String>,
        /// What the user should know about how the relation is read.
        pub notes: Vec<String>,
    }

    /// A column, or a field of a struct.
    pub struct ColumnDescription {
        /// The names that lead to it, ending with its own.
        pub path: Vec<String>,
        /// Its type, as Iceberg writes it.
        pub type_name: String,
        /// Whether it can never be null.
        pub is_required: bool,
        /// Its comment in the schema, if it has one.
        pub doc: Option<String>,
    }

    /// What `SHOW CREATE TABLE` says of a table besides its columns.
    pub struct TableDescription {
        /// The table's comment, if it has one.
        pub comment: Option<String>,
        /// The properties under Trino's names, each with its value as SQL.
        pub properties: Vec<(String, String)>,
    }

    /// How far a result has come.
    #[derive(Copy, Default)]
    pub struct ResultProgress {
        /// How many rows the result has so far.
        pub rows: u64,
        /// What the run has read so far.
        pub reads: ReadTotals,
        /// Whether no more rows will come.
        pub is_done: bool,
    }
}

impl RelationDescription {
    /// Gives the positions of the columns of `*`, with the column of this name first.
    pub fn columns_starting_with(&self, name: &str) -> Vec<u32> {
        let top_level = Vec::from_iter(self.columns.iter().filter(|column| column.path.len() == 1));
        let visible = 0..top_level.len() as u32 - self.hidden;
        let (first, rest): (Vec<_>, Vec<_>) =
            visible.partition(|index| top_level[*index as usize].path[0] == name);
        [first, rest].concat()
    }
}

crate::wire! {
    /// What one step of a scan has given.
    pub struct ScanStep {
        /// The step's rows, or `None` at the end of the scan.
        pub batch: Option<Ipc>,
        /// All the bytes that this scanner has read for the run.
        pub bytes_read: u64,
        /// A hash of each file that it has read, after those that the question said were known. By
        /// these, a file that several scanners read counts once.
        pub new_files: Vec<u64>,
    }
}
