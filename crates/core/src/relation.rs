//! What a scan reads: a table at some version, one of its metadata tables, its row changes, or
//! plain files.

use crate::SnapshotId;
pub use crate::scan_plan::{ReadTotals, ScanFilter, ScanOptions, ScanOrder, ScanPlan, ScanShare};

/// The name of the column that says what kind of change a changed row is.
pub const CHANGE_TYPE: &str = "_change_type";

/// The name of the column that lists the columns in which an updated row differs.
pub const CHANGED_COLUMNS: &str = "_changed_columns";

/// A source of rows for a scan.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Relation {
    /// The rows of the session's table, or of one of its metadata tables.
    Table {
        /// The version of the table to read.
        version: TableVersionRef,
        /// The metadata table to read, or `None` for the table's own rows.
        metadata_table: Option<MetadataTable>,
    },
    /// The rows of a file or a folder that belongs to no table.
    Files {
        /// The location of the file or the folder.
        location: String,
    },
    /// The rows of such a file or folder, read as CSV under the arguments of `read_csv`.
    Csv {
        /// The location of the file or the folder.
        location: String,
        /// The name and the value of each argument.
        settings: Vec<(String, String)>,
    },
    /// The net row changes between two versions. Both sides are read in the schema of `to`.
    Changes {
        /// The version before the changes.
        from: ChangesSince,
        /// The version after the changes.
        to: TableVersionRef,
        /// The key by which a delete and an insert count as one update.
        update_key: UpdateKey,
    },
    /// The rows that `append` commits added.
    Appends {
        /// The version after which commits count.
        from: ChangesSince,
        /// The last version whose commit counts.
        to: TableVersionRef,
    },
    /// The versions of the rows that the plan's filter finds, over a number of commits.
    Trace {
        /// The latest version to look at.
        version: TableVersionRef,
        /// How many commits, up to `version`, to look at.
        commits: u32,
        /// The key by which a delete and an insert count as one update.
        update_key: UpdateKey,
    },
}

/// A way to name a version of a table.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum TableVersionRef {
    /// A snapshot id, a ref or a time, as the page pins one. `None` is the current state.
    Pinned(Option<String>),
    /// A snapshot id or a ref.
    Named(String),
    /// A time, which stands for the snapshot that was current then.
    AsOf(String),
    /// A version that is already resolved.
    Exactly {
        /// The snapshot to read, or `None` for a table that has none.
        snapshot: Option<SnapshotId>,
        /// The id of the schema to read it in.
        schema_id: i32,
    },
}

/// Where a comparison starts.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ChangesSince {
    /// It starts at the empty table.
    Start,
    /// It starts at the parent of the snapshot that it ends at.
    Parent,
    /// It starts at this snapshot id, ref or time.
    At(String),
}

/// The key by which a delete and an insert are one update.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum UpdateKey {
    /// There is no key, so deletes and inserts stay apart.
    None,
    /// The key is the schema's identifier fields, if it has any.
    Identifiers,
    /// The key is the columns of these names.
    Named(Vec<String>),
}

/// A table that shows a part of an Iceberg table's metadata as rows.
#[derive(Debug, Clone, PartialEq, Copy, Eq, serde::Serialize, serde::Deserialize)]
pub enum MetadataTable {
    /// It has a row for each snapshot.
    Snapshots,
    /// It has a row for each entry of the snapshot log.
    History,
    /// It has a row for each branch and tag.
    Refs,
    /// It has a row for each manifest of the snapshot.
    Manifests,
    /// It has a row for each live data file and delete file.
    Files,
    /// It has a row for each live data file.
    DataFiles,
    /// It has a row for each live delete file.
    DeleteFiles,
    /// It has a row for each partition.
    Partitions,
    /// It has a row for each manifest entry.
    Entries,
    /// It has a row for each metadata file in the metadata log.
    MetadataLogEntries,
    /// It has a row for each table property.
    Properties,
}

impl ChangesSince {
    /// Reads what the user typed. No text, or a blank one, means [`Self::Parent`].
    pub fn from_input(text: Option<&str>) -> Self {
        match text.map(str::trim) {
            None | Some("") => Self::Parent,
            Some(text) => Self::At(text.to_owned()),
        }
    }
}

impl UpdateKey {
    /// Reads a list of columns with commas between them. An empty list means [`Self::Identifiers`].
    pub fn from_input(text: Option<&str>) -> Self {
        let names: Vec<String> = text
            .unwrap_or_default()
            .split(',')
            .map(|name| name.trim().trim_matches(['"', '`']).to_owned())
            .filter(|name| !name.is_empty())
            .collect();
        if names.is_empty() {
            Self::Identifiers
        } else {
            Self::Named(names)
        }
    }
}

impl MetadataTable {
    /// Every metadata table with its name, in the order of the variants. The names are Spark's, but
    /// for Trino's `properties`.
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

    /// Finds the metadata table of this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(known, _)| name.eq_ignore_ascii_case(known))
            .map(|(_, table)| *table)
    }

    /// Gives the name that a query uses for this metadata table.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}

/// The key of an Arrow field's metadata that holds the SQL type of a result's column.
pub const TYPE_NAME: &str = "icesonde:type";
