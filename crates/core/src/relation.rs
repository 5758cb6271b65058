//! What a scan reads: a table at some version, one of its metadata tables, its row changes, or plain files.

use crate::SnapshotId;
pub use crate::scan_plan::{ReadTotals, ScanFilter, ScanPlan};

pub const CHANGE_TYPE: &str = "_change_type";

pub const CHANGED_COLUMNS: &str = "_changed_columns";

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Relation {
    /// Of the session's table.
    Table {
        version: TableVersionRef,
        part: Option<MetadataTable>,
    },
    /// A file or a folder that belongs to no table.
    Files { location: String },
    /// The same as CSV, under the arguments of `read_csv`, each with its name.
    Csv {
        location: String,
        settings: Vec<(String, String)>,
    },
    /// Net row changes. Both sides are read in the schema of `to`.
    Changes {
        from: ChangesSince,
        to: TableVersionRef,
        pairing: UpdateKey,
    },
    /// The rows that `append` commits added after `from`.
    Appends {
        from: ChangesSince,
        to: TableVersionRef,
    },
    /// The versions of the rows that the plan's filter finds, in this many commits up to `version`.
    Trace {
        version: TableVersionRef,
        commits: u32,
        pairing: UpdateKey,
    },
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum TableVersionRef {
    /// As the page pins: an id, a ref or a time. None is the current state.
    Pinned(Option<String>),
    /// An id or a ref.
    Named(String),
    AsOf(String),
    Exactly {
        snapshot: Option<SnapshotId>,
        schema_id: i32,
    },
}

/// Where a comparison starts.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ChangesSince {
    /// The empty table.
    Start,
    /// Of the snapshot that it ends at.
    Parent,
    /// An id, a ref or a time.
    At(String),
}

/// The key by which a delete and an insert are one update.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum UpdateKey {
    None,
    /// The schema's identifier fields, if it has any.
    Identifiers,
    Named(Vec<String>),
}

#[derive(Debug, Clone, PartialEq, Copy, Eq, serde::Serialize, serde::Deserialize)]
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

impl ChangesSince {
    pub fn typed(text: Option<&str>) -> Self {
        text.map(str::trim)
            .filter(|text| !text.is_empty())
            .map_or(Self::Parent, |text| Self::At(text.to_owned()))
    }
}

impl UpdateKey {
    /// From a list of columns, with commas between them.
    pub fn typed(text: Option<&str>) -> Self {
        let names = text
            .unwrap_or_default()
            .split(',')
            .map(|name| name.trim().trim_matches(['"', '`']).to_owned());
        let names = Vec::from_iter(names.filter(|name| !name.is_empty()));
        if names.is_empty() {
            Self::Identifiers
        } else {
            Self::Named(names)
        }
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
        Self::ALL
            .iter()
            .find(|(known, _)| name.eq_ignore_ascii_case(known))
            .map(|(_, table)| *table)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}
