//! Scans, as the scanner runs them for the Data view and for the SQL worker.
//!
//! Whoever scans picks a *run* number. All that the scanner holds for a run goes when it is ended.

use serde_bytes::ByteBuf;

use crate::SnapshotId;
use crate::selection::Selection;

/// Arrow's IPC stream format: a schema, and any number of batches.
pub type Ipc = ByteBuf;

/// A scan asks first if it may read more than this, unless the user has set another budget.
pub const DEFAULT_BUDGET_BYTES: u64 = 1 << 30;

pub const CHANGE_TYPE: &str = "_change_type";
pub const CHANGED_COLUMNS: &str = "_changed_columns";

crate::wire! {
    pub enum Relation {
        /// Of the session's table.
        Table { version: Version, part: Option<MetadataTable> },
        /// A file or a folder that belongs to no table.
        Files { location: String },
        /// The same as CSV, under the arguments of `read_csv`, each with its name.
        Csv { location: String, settings: Vec<(String, String)> },
        /// Net row changes. Both sides are read in the schema of `to`.
        Changes { from: Since, to: Version, pairing: Pairing },
        /// The rows that `append` commits added after `from`.
        Appends { from: Since, to: Version },
        /// The versions of the rows that the plan's filter finds, in this many commits up to `version`.
        Trace { version: Version, commits: u32, pairing: Pairing },
    }

    pub enum Version {
        /// As the page pins: an id, a ref or a time. None is the current state.
        Pinned(Option<String>),
        /// An id or a ref.
        Named(String),
        AsOf(String),
        Exactly { snapshot: Option<SnapshotId>, schema_id: i32 },
    }

    /// Where a comparison starts.
    #[derive(Eq)]
    pub enum Since {
        /// The empty table.
        Start,
        /// Of the snapshot that it ends at.
        Parent,
        /// An id, a ref or a time.
        At(String),
    }

    /// The key by which a delete and an insert are one update.
    pub enum Pairing {
        None,
        /// The schema's identifier fields, if it has any.
        Identifiers,
        Named(Vec<String>),
    }

    #[derive(Copy, Eq)]
    pub enum MetadataTable {
        Snapshots,
        History,
        Refs,
        Manifests,
        Files,
        DataFiles,
        DeleteFiles,
        Partitions,
        Entries,
        MetadataLogEntries,
        Properties,
    }

    pub struct Described {
        /// Names it within its run.
        pub relation: u32,
        pub schema: Ipc,
        /// How many of the last columns, such as `_file`, are left out of `*`.
        pub hidden: u32,
        /// Set for an Iceberg table's own rows.
        pub definition: Option<Definition>,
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
    pub struct Definition {
        pub comment: Option<String>,
        /// Trino's names, each with its value as SQL.
        pub properties: Vec<(String, String)>,
    }

    pub enum Narrowing {
        /// Conditions that the caller tests again. One that does not bind is ignored.
        Hints(Vec<String>),
        /// The page's filter and selection, and perhaps one file by its recorded path.
        Page { filter: Option<String>, selection: Selection, file: Option<String> },
    }

    pub struct ScanPlan {
        /// Names it within its run.
        pub plan: u32,
        /// The most that it reads, delete files included.
        pub reads: Reads,
        /// At most, if known.
        pub rows: Option<u64>,
        pub is_exact: bool,
        /// The parts of the page's filter that only SQL can apply.
        pub unapplied: Vec<String>,
        pub notes: Vec<String>,
    }

    /// Of data and delete files.
    #[derive(Copy, Default)]
    pub struct Reads {
        pub files: u64,
        pub bytes: u64,
    }

    /// How far a result has come.
    #[derive(Copy, Default)]
    pub struct Filled {
        pub rows: u64,
        pub reads: Reads,
        pub is_done: bool,
    }
}

impl Since {
    pub fn typed(text: Option<&str>) -> Self {
        text.map(str::trim).filter(|text| !text.is_empty()).map_or(Self::Parent, |text| Self::At(text.to_owned()))
    }
}

impl Pairing {
    /// From a list of columns, with commas between them.
    pub fn typed(text: Option<&str>) -> Self {
        let names = text.unwrap_or_default().split(',').map(|name| name.trim().trim_matches(['"', '`']).to_owned());
        let names = Vec::from_iter(names.filter(|name| !name.is_empty()));
        if names.is_empty() { Self::Identifiers } else { Self::Named(names) }
    }
}

impl Described {
    /// The places of the columns of `*`, with this one first.
    pub fn led_by(&self, name: &str) -> Vec<u32> {
        let top = Vec::from_iter(self.columns.iter().filter(|column| column.path.len() == 1));
        let (first, rest): (Vec<_>, Vec<_>) =
            (0..top.len() as u32 - self.hidden).partition(|place| top[*place as usize].path[0] == name);
        [first, rest].concat()
    }
}

impl MetadataTable {
    /// Spark's names, and Trino's `properties`.
    pub const ALL: [(&str, Self); 11] = [
        ("snapshots", Self::Snapshots),
        ("history", Self::History),
        ("refs", Self::Refs),
        ("manifests", Self::Manifests),
        ("files", Self::Files),
        ("data_files", Self::DataFiles),
        ("delete_files", Self::DeleteFiles),
        ("partitions", Self::Partitions),
        ("entries", Self::Entries),
        ("metadata_log_entries", Self::MetadataLogEntries),
        ("properties", Self::Properties),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(known, _)| name.eq_ignore_ascii_case(known)).map(|(_, table)| *table)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}

impl std::iter::Sum for Reads {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self { files: a.files + b.files, bytes: a.bytes.saturating_add(b.bytes) })
    }
}
